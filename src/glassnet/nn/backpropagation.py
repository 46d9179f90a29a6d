"""The chain rule's bookkeeping: what each layer keeps from its forward pass, and where its gradients go."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

import numpy as np

from glassnet.compute import Array, uniform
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
        self.arrays, self.dtype = {**network.parameters, **network.statistics}, network.dtype
        self.key, self.wanted, self.streams = key, wanted, count()
        self.needs_dX = "X" in wanted  # No gradient need go further back than the first thing that is wanted.
        self.scopes: dict[BoundLayer, dict[str, Any]] = {}  # Each layer's X, Y, W and so on.
        self.gradients: dict[str, Array] = {}

    def sequence_arguments(self, bound: BoundLayer) -> dict[str, Any]:
        """A sequence starts at position 0, with nothing before it. Only `generation.py` goes on from earlier ones."""
        return {"positions": np.arange(bound.input_shape[0]), "remember": lambda A: A}

    def statistics(self, t: Any) -> dict[str, Array]:
        """The running statistics' new values, after the batch numbered t."""
        found: dict[str, Array] = {}
        for bound, scope in self.scopes.items():
            if bound.statistics:
                found |= _for_each(bound.layer, "statistics", scope | {"t": t}, bound.statistics)
        return found


class LayerContext:
    """A layer at work on one batch. A container's equations are given their children as these."""

    def __init__(self, bound: BoundLayer, tape: Tape) -> None:
        self.bound, self.tape = bound, tape
        self.children = bound.map_children(lambda child: LayerContext(child, tape))
        self._calls: list[tuple[dict[str, Any], bool]] = []  # A container may call a child more than once.

    def forward(self, X: Array) -> Array:
        bound, tape = self.bound, self.tape
        self.X = bound.as_taken(X)
        # The layer's equations use its own names for its arrays: W, where the network says W2.
        scope = {own: tape.arrays[name] for own, name in (bound.parameters | bound.statistics).items()}
        scope |= {"X": self.X, "training": tape.key is not None, **tape.sequence_arguments(bound)}
        if bound.is_random:
            scope["random"] = self._random(self.X.shape)
        self._calls.append((scope, tape.needs_dX))
        tape.needs_dX |= any(name in tape.wanted for name in bound.parameters.values())
        self.Y = scope["Y"] = apply(bound.layer, "forward", scope | self.children, (len(X), *bound.output_shape))
        tape.scopes[bound] = scope
        return self.Y

    def backward(self, dY: Array) -> Array:
        bound, gradients = self.bound, self.tape.gradients
        scope, needs_dX = self._calls.pop()
        scope["dY"] = dY.reshape(scope["Y"].shape)
        if needs_dX or self.children:
            scope["dX"] = apply(bound.layer, "backward", scope | self.children, scope["X"].shape)
        if any(name in self.tape.wanted for name in bound.parameters.values()):
            for name, dW in _for_each(bound.layer, "gradients", scope | self.children, bound.parameters).items():
                if name in self.tape.wanted:  # A parameter that is used twice gets the sum of both gradients.
                    gradients[name] = gradients[name] + dW if name in gradients else dW
        return scope.get("dX", np.zeros_like(scope["X"])).reshape(-1, *bound.given_shape)

    def _random(self, shape: tuple[int, ...]) -> Array:
        tape = self.tape
        return (
            np.broadcast_to(0.5, shape)
            if tape.key is None
            else uniform(tape.key, next(tape.streams), shape, tape.dtype)
        )


def _for_each(layer: Any, equation: str, scope: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Array]:
    """An equation that gives a value for each of a layer's arrays. They come back under the network's names."""
    values = apply(layer, equation, scope, {own: scope[own].shape for own in names})
    return {name: values[own] for own, name in names.items()}
