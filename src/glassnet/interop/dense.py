"""A plain network: dense layers with one kind of activation between them, whose arrays are W1, b1, W2, b2 and so on."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glassnet.checks import as_numbers, check_finite
from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.nn.dense import Dense
from glassnet.nn.dropout import Dropout
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.layer import Layer
from glassnet.nn.more_activations import Identity
from glassnet.nn.network import Network
from glassnet.nn.user_code import is_built_in

Pairs = list[tuple[Array, Array]]  # Each layer's W and b.


def dense_layers(widths: Sequence[int], activation: Layer, dropout: float = 0.0) -> list[Layer]:
    between = [activation, Dropout(dropout)] if dropout else [activation]
    return [*(layer for width in widths[:-1] for layer in (Dense(width), *between)), Dense(widths[-1])]


def is_activation(layer: Layer) -> bool:
    return layer.kind == "activation" and is_built_in(layer)


def activation_of(network: Network) -> Layer:
    """The one activation of a plain network. Any other network is refused."""
    if any(type(bound.layer) is Ensemble for bound in network.bound_layers):
        raise InputError(
            "This model is an ensemble, and plain arrays hold one network. Export to ONNX instead, or train one "
            "network, with --hidden 128,128 or --recipe mlp."
        )
    gaps: list[list[Layer]] = [[]]  # The layers before, between and after the dense ones.
    seen = set()
    numbered = enumerate(network.bound_layers, start=1)
    for position, bound in sorted(numbered, key=lambda each: not each[1].children):  # Any container is named first.
        layer = bound.layer
        if bound.children:
            raise _not_plain(f"The container {type(layer).__name__}")
        if not is_built_in(layer):
            raise _not_plain(f"Layer {position}, {layer},")
        if layer.kind == "dense":
            if (name := bound.parameters["W"]) in seen:
                raise _not_plain(f"A second use of the shared weights {name}")
            seen.add(name)
            gaps.append([])
        elif not bound.is_identity:
            if not is_activation(layer) or len(gaps) == 1 or gaps[-1]:
                raise _not_plain(f"Layer {position}, {layer},")
            gaps[-1].append(layer)
    if len(gaps) == 1 or gaps[-1]:
        raise _not_plain(f"The last layer, {(gaps[-1] or [layer])[-1]},")
    found = list(dict.fromkeys(gap[0] if gap else Identity() for gap in gaps[1:-1]))
    if len(found) > 1:
        raise _not_plain(f"A mixture of {found[0]} and {found[1]}")
    return found[0] if found else Identity()


def _not_plain(what: str) -> InputError:
    return InputError(
        f"{what} has no place in plain arrays, which are dense layers with one kind of activation between them. "
        "Export to ONNX instead."
    )


def named(pairs: Pairs) -> dict[str, Array]:
    numbered = enumerate(pairs, start=1)
    return {f"{letter}{number}": array for number, pair in numbered for letter, array in zip("Wb", pair, strict=True)}


def paired(arrays: Mapping[str, Any]) -> Pairs:
    """Checked copies, in float64, of W1, b1, W2, b2 and so on, or of a PyTorch `Sequential`'s state dict."""
    if any(str(name).endswith("weight") for name in arrays):
        arrays = _from_pytorch(arrays)
    numbers = range(1, max(1, (len(arrays) + 1) // 2) + 1)
    if set(arrays) != {f"{letter}{number}" for number in numbers for letter in "Wb"}:
        raise InputError(
            f"Expected only arrays named W1, b1, W2, b2 and so on, or PyTorch's 0.weight, 0.bias, 2.weight and so on, "
            f"but found {list(arrays)[:20]}."
        )
    pairs: Pairs = []
    for number in numbers:
        W, b = (_numbers(arrays, f"{letter}{number}") for letter in "Wb")
        is_layer = W.ndim == 2 and W.size and b.shape in (W.shape[1:], (1, W.shape[1]), (W.shape[1], 1))
        if not is_layer or (pairs and len(W) != len(pairs[-1][1])):
            below = f", after a layer of {len(pairs[-1][1])} units" if pairs else ""
            raise InputError(
                f"W{number} has the shape {W.shape} and b{number} {b.shape}{below}. They must be (inputs, units) and "
                "(units,), as in X @ W + b. PyTorch keeps W the other way round: transpose it, or keep the "
                "state dict's own names."
            )
        pairs.append((W, b.ravel()))
    return pairs


def _from_pytorch(state: Mapping[str, Any]) -> dict[str, Array]:
    """PyTorch numbers a `Sequential`'s layers, activations included, and keeps each matrix as (units, inputs)."""
    keys = {name: re.fullmatch(r"(.*\.|)(\d+)\.(weight|bias)", str(name)) for name in state}
    prefix = next((key[1] for key in keys.values() if key), "")
    for name, key in keys.items():
        is_dense = key and key[1] == prefix and np.ndim(state.get(f"{prefix}{key[2]}.weight", 0)) == 2
        if not is_dense:
            raise InputError(
                f"{name} is not from a Linear layer of one Sequential, whose arrays are named 0.weight, 0.bias, "
                "2.weight and so on. Only such dense layers can be imported from plain arrays."
            )
    pairs = []
    for number in sorted({key[2] for key in keys.values() if key}, key=int):
        W, bias = _numbers(state, f"{prefix}{number}.weight").T, f"{prefix}{number}.bias"
        pairs.append((W, _numbers(state, bias) if bias in state else np.zeros(W.shape[1])))
    return named(pairs)


def _numbers(arrays: Mapping[str, Any], name: str) -> Array:
    array = as_numbers(arrays[name], f"weights in {name}").astype(np.float64)
    check_finite(np.atleast_2d(array), f"weights in {name}")
    return array


def rescaled(pairs: Pairs, factor: Any, shift: Any) -> Pairs:
    """Weights that answer X as these answer X · factor + shift."""
    (W, b), *rest = pairs
    factor, shift = (np.broadcast_to(each, len(W)) for each in (factor, shift))
    return [(factor[:, None] * W, shift @ W + b), *rest]
