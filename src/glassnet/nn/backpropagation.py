"""The chain rule's bookkeeping: what each layer keeps from its forward pass, and where its gradients go."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

import numpy as np

from glassnet.compute import Array, Shape, uniform
from glassnet.nn import user_code
from glassnet.nn.layer import BoundLayer, arguments_of


def apply(part: Any, equation: str, scope: Mapping[str, Any], shapes: Any) -> Any:
    """Calls an equation of a layer, loss or optimizer, such as `Dense.forward`, with the arguments that it names."""
    if not user_code.is_built_in(part):
        return user_code.apply(part, equation, scope, shapes)  # The same, with checks, such as of the result's shapes.
    method = getattr(part, equation)
    result = method(**{name: scope[name] for name in arguments_of(method) if name in scope})
    return [result] if isinstance(shapes, list) and not isinstance(result, tuple) else result


class Tape:
    """The record of one batch's pass. With no `key` it is a prediction. `wanted` names the gradients to find."""

    def __init__(self, network: Any, key: int | None = None, wanted: Collection[str] = ()) -> None:
        self.network, self.key, self.wanted, self.streams = network, key, wanted, count()
        self.needs_dX = "X" in wanted  # No gradient need go further back than the first thing that is wanted.
        self.scopes: dict[BoundLayer, dict[str, Any]] = {}  # Each layer's X, Y, W and so on.
        self.gradients: dict[str, Array] = {}

    def sequence_arguments(self, bound: BoundLayer) -> dict[str, Any]:
        """A sequence starts at position 0, with nothing before it. Only `generation.py` goes on from earlier ones."""
        return {"positions": np.arange(bound.input_shape[0]), "remember": lambda A: A}

    def add_gradients(self, found: Mapping[str, Array]) -> None:
        """A parameter that is used twice gets the sum of both gradients."""
        for name, dW in found.items():
            if name in self.wanted:
                self.gradients[name] = self.gradients[name] + dW if name in self.gradients else dW

    def statistics(self, t: Any) -> dict[str, Array]:
        """The running statistics' new values, after the batch numbered t."""
        found: dict[str, Array] = {}
        for bound, scope in self.scopes.items():
            if bound.statistics:
                found |= for_each_array(bound.layer, "statistics", scope | {"t": t}, bound.statistics)
        return found


class LayerContext:
    """A layer at work on one batch. A container's equations are given their children as these."""

    def __init__(self, bound: BoundLayer, tape: Tape) -> None:
        self.bound, self.tape = bound, tape
        self.children = bound.map_children(lambda child: type(self)(child, tape))
        self._calls: list[tuple[dict[str, Any], bool]] = []  # A container may call a child more than once.

    def forward(self, X: Array) -> Array:
        bound, tape = self.bound, self.tape
        self.X = bound.as_taken(X)
        scope = self.arguments(self.X.shape) | {"X": self.X}
        self._calls.append((scope, tape.needs_dX))
        tape.needs_dX |= any(name in tape.wanted for name in bound.parameters.values())
        self.Y = scope["Y"] = apply(bound.layer, "forward", scope | self.children, (len(X), *bound.output_shape))
        tape.scopes[bound] = scope
        return self.Y

    def backward(self, dY: Array) -> Array:
        bound, tape = self.bound, self.tape
        scope, needs_dX = self._calls.pop()
        scope["dY"] = dY.reshape(scope["Y"].shape)
        if needs_dX or self.children:
            scope["dX"] = apply(bound.layer, "backward", scope | self.children, scope["X"].shape)
        if any(name in tape.wanted for name in bound.parameters.values()):
            tape.add_gradients(for_each_array(bound.layer, "gradients", scope | self.children, bound.parameters))
        dX = scope["dX"] if "dX" in scope else np.zeros_like(scope["X"])
        return dX.reshape(-1, *bound.given_shape)

    def arguments(self, shape: Shape) -> dict[str, Any]:
        """What an equation may ask for beside an X of this shape, such as W and b."""
        bound, tape = self.bound, self.tape
        found = {**bound.own_arrays(tape.network), "training": tape.key is not None, **tape.sequence_arguments(bound)}
        return found | {"random": self._random(shape)} if bound.is_random else found

    def _random(self, shape: Shape) -> Array:
        tape = self.tape
        if tape.key is None:
            return np.broadcast_to(0.5, shape)
        return uniform(tape.key, next(tape.streams), shape, tape.network.dtype)


def for_each_array(layer: Any, equation: str, scope: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Array]:
    """An equation that gives a value for each of a layer's arrays. They come back under the network's names."""
    values = apply(layer, equation, scope, {own: scope[own].shape for own in names})
    return {name: values[own] for own, name in names.items()}
