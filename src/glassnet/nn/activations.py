"""The classic activations. Each applies f to every number, so dX = dY · f′(X), which is easiest to write with Y."""

from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array
from glassnet.nn.intervals import increasing
from glassnet.nn.layer import Layer


class Activation(Layer):
    kind = "activation"


@dataclass(frozen=True)
class ReLU(Activation):
    """Passes positive numbers, and makes the rest 0."""

    equations = "y = max(0, x)", "dx = dy if y > 0, else 0"

    def forward(self, X: Array) -> Array:
        return np.maximum(X, 0)

    bounds = increasing

    def backward(self, Y: Array, dY: Array) -> Array:
        """A unit that was silent passes no gradient back."""
        return np.where(Y > 0, dY, 0)


@dataclass(frozen=True)
class Sigmoid(Activation):
    """Squashes each number into (0, 1)."""

    equations = "y = 1 / (1 + exp(−x))", "dx = dy · y · (1 − y)"

    def forward(self, X: Array) -> Array:
        with np.errstate(over="ignore"):  # 1 / ∞ is rightly 0.
            return 1 / (1 + np.exp(-X))

    bounds = increasing

    def backward(self, Y: Array, dY: Array) -> Array:
        """At most a quarter of the gradient gets through."""
        return dY * Y * (1 - Y)


@dataclass(frozen=True)
class Tanh(Activation):
    """Squashes each number into (−1, 1)."""

    equations = "y = tanh(x)", "dx = dy · (1 − y²)"

    def forward(self, X: Array) -> Array:
        return np.tanh(X)

    bounds = increasing

    def backward(self, Y: Array, dY: Array) -> Array:
        """A unit near −1 or 1 passes almost no gradient back."""
        return dY * (1 - Y**2)
