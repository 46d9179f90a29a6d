"""Interval bound propagation (Gowal and others, 2018): from an interval of inputs to the worst logits it can give."""

from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.nn.backpropagation import LayerContext, apply
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.containers import Sequential
from glassnet.nn.dense import Dense
from glassnet.nn.intervals import Interval
from glassnet.nn.layer import BoundLayer, arguments_of, describes


def check_has_bounds(network: BoundNetwork) -> None:
    for bound in network.bound_layers:
        if not describes(bound.layer, "bounds", "forward"):
            raise InputError(
                f"The layer {bound.title} has no bounds, so nothing can be proved about its outputs. "
                "Use a network without it, or if it is your own, give it a `bounds` equation."
            )


class BoundsContext(LayerContext):
    """A layer at work on an `Interval` of batches. So a container's equations pass intervals to its children."""

    def forward(self, X: Any) -> Any:
        bound = self.bound
        self.X = X.map(bound.as_taken)
        self.scope = self.arguments(self.X.lower.shape)
        shape = (len(X.lower), *bound.output_shape)

        def forward(X: Array) -> Array:
            return apply(bound.layer, "forward", self.scope | {"X": X}, shape)

        scope = self.scope | self.children | {"X": self.X, "forward": forward}
        self.Y = bound.layer.bounds(**{name: scope[name] for name in arguments_of(bound.layer.bounds) if name in scope})
        if not (isinstance(self.Y, Interval) and np.shape(self.Y.lower) == np.shape(self.Y.upper) == shape):
            raise InputError(f"{type(bound.layer).__name__}.bounds must return an Interval of the shape {shape}.")
        self.tape.scopes[bound] = self.scope | {"X": self.X.centre}  # Running statistics follow the centres.
        return self.Y


def in_a_row(bound: BoundLayer) -> list[BoundLayer]:
    """The layers that follow one another, with any `Sequential` among them opened."""
    if type(bound.layer).forward is not Sequential.forward:
        return [bound]
    return [each for child in bound.children["layers"] for each in in_a_row(child)]


def split_at_logits(network: BoundNetwork) -> tuple[list[BoundLayer], BoundLayer | None]:
    """The layers to propagate through, and the dense layer that ends the network, if one does."""
    *body, last = in_a_row(network.root)
    return (body, last) if type(last.layer) is Dense else ([*body, last], None)


def worst_logits(X: Interval, T: Array, W: Array, b: Array) -> Array:
    """For the last dense layer, the most by which each logit can exceed the true class's. That class itself has 0.

    The difference of two logits is one linear function of X, whose bound is tighter than their two bounds would give.
    Shapes: X (n, inputs), T and the result (n, classes).
    """
    Z = X.centre @ W + b
    return Z - (T * Z).sum(axis=-1, keepdims=True) + (X.radius[:, None] * np.abs(differences(T, W))).sum(axis=-1)


def differences(T: Array, W: Array) -> Array:
    """Each class's weights less those of the sample's true class: (n, classes, inputs)."""
    return W.T[None] - (T @ W.T)[:, None]


def worst_of(Z: Interval, T: Array) -> Array:
    """`worst_logits` for a network that ends in any other layer."""
    return np.where(T > 0, 0, Z.upper - (T * Z.lower).sum(axis=-1, keepdims=True))
