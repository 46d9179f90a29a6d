"""The chain rule: forward through the layers to the loss, then back through them in reverse.

This runs once, to write a batch's computation into a `Program`, which then runs at every step.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from glassnet.compute import Array, Expression, Program
from glassnet.errors import InputError, unknown
from glassnet.nn.links import Link


def _equation(part: object, name: str) -> Callable[..., Any]:
    if not hasattr(part, name):
        raise InputError(f"{type(part).__name__} has no {name} method.")
    return getattr(part, name)


def apply_equation(program: Program, part: object, name: str, scope: Mapping[str, Any], shapes: Any) -> Any:
    """Adds an equation of a layer, loss or optimizer to the program, with the arguments that it asks for by name."""
    equation = _equation(part, name)
    wanted = inspect.signature(equation).parameters
    if strangers := [argument for argument in wanted if argument not in scope]:
        raise unknown(f"argument of {type(part).__name__}.{name}:", strangers[0], scope)
    return program.apply(equation, {argument: scope[argument] for argument in wanted}, shapes)


class Chain:
    """One batch's way through the layers. `key` decides the random numbers; without one, this is a prediction."""

    def __init__(self, program: Program, links: Sequence[Link], arrays: Mapping[str, Array], key: Array | None):
        self.program, self.links, self.key = program, links, key
        self.arrays = {name: program.wrap(array) for name, array in arrays.items()}
        self.scopes: list[dict[str, Any]] = []  # For each layer, all that its equations may ask for.

    def forward(self, X: Expression) -> list[Expression]:
        """Every layer's output."""
        for link in self.links:
            X = X.reshape(len(X), *link.input_shape)
            scope = {"X": X, "training": self.key is not None}
            scope |= {own: self.arrays[name] for own, name in (link.names | link.statistics).items()}
            if "random" in inspect.signature(_equation(link.layer, "forward")).parameters:
                scope["random"] = np.full(X.shape, 0.5) if self.key is None else self.program.uniform(X.shape, self.key)
            X = scope["Y"] = self.program.computed(self._apply(link, "forward", scope, (len(X), *link.output_shape)))
            self.scopes.append(scope)
        return [scope["Y"] for scope in self.scopes]

    def backward(self, dY: Expression, to_input: bool = False) -> Iterator[dict[str, Expression]]:
        """Each layer's gradients, last layer first. The caller may change a layer's parameters as soon as it has them.

        With `to_input`, it gives only the gradient for the network's input, under the name "X".
        """
        first = 0 if to_input else next((i for i, link in enumerate(self.links) if link.names), len(self.links))
        for index in range(len(self.links) - 1, first - 1, -1):
            link, scope = self.links[index], self.scopes[index]
            scope["dY"] = dY.reshape(scope["Y"].shape)
            if index > first or to_input:  # Below the first parameters, nothing needs dX.
                dY = self.program.computed(self._apply(link, "backward", scope, scope["X"].shape))
            if link.names and not to_input:
                gradients = self._apply(link, "gradients", scope, {own: scope[own].shape for own in link.names})
                yield {link.names[own]: gradient for own, gradient in gradients.items()}
        if to_input:
            yield {"X": dY}

    def statistics(self, t: Expression) -> dict[str, Expression]:
        """The running statistics' new values, after the batch numbered t."""
        found: dict[str, Expression] = {}
        for link, scope in zip(self.links, self.scopes, strict=True):
            if link.statistics:
                values = self._apply(
                    link, "statistics", scope | {"t": t}, {own: scope[own].shape for own in link.statistics}
                )
                found |= {link.statistics[own]: self.program.computed(values[own]) for own in link.statistics}
        return found

    def _apply(self, link: Link, name: str, scope: dict[str, Any], shapes: Any) -> Any:
        return apply_equation(self.program, link.layer, name, scope, shapes)
