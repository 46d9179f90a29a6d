"""Calls a layer's equations with the arguments that they name."""

import inspect
from collections.abc import Callable, Mapping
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


class Visit:
    """A batch at one layer. `scope` is all that its equations may ask for, under the layer's own names: W, not W2."""

    def __init__(self, program: Program, link: Link, arrays: Mapping[str, Expression], key: Array | None) -> None:
        self.program, self.link, self.key = program, link, key
        self.scope: dict[str, Any] = {own: arrays[name] for own, name in (link.names | link.statistics).items()}

    def forward(self, X: Expression) -> Expression:
        X = X.reshape(len(X), *self.link.input_shape)
        self.scope |= {"X": X, "training": self.key is not None}
        if "random" in inspect.signature(_equation(self.link.layer, "forward")).parameters:
            self.scope["random"] = (
                np.full(X.shape, 0.5) if self.key is None else self.program.uniform(X.shape, self.key)
            )
        self.scope["Y"] = self.program.computed(self._apply("forward", (len(X), *self.link.output_shape)))
        return self.scope["Y"]

    def receive(self, dY: Expression) -> None:
        self.scope["dY"] = dY.reshape(self.scope["Y"].shape)

    def backward(self) -> Expression:
        return self.program.computed(self._apply("backward", self.scope["X"].shape))

    def gradients(self) -> dict[str, Expression]:
        return self._for_each("gradients", self.link.names)

    def statistics(self, t: Expression) -> dict[str, Expression]:
        found = self._for_each("statistics", self.link.statistics, t=t) if self.link.statistics else {}
        return {name: self.program.computed(value) for name, value in found.items()}

    def _for_each(self, equation: str, names: Mapping[str, str], **more: Any) -> dict[str, Expression]:
        """An equation that gives a value for each of these arrays, which comes back under the network's name for it."""
        values = self._apply(equation, {own: self.scope[own].shape for own in names}, **more)
        return {names[own]: value for own, value in values.items()}

    def _apply(self, equation: str, shapes: Any, **more: Any) -> Any:
        return apply_equation(self.program, self.link.layer, equation, self.scope | more, shapes)
