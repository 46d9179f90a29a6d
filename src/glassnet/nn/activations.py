"""Activations. Each applies f to every number, so dX = dY · f′(X), and f′ is easiest to write with Y = f(X)."""

from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array, compiled
from glassnet.nn.layer import Layer


@dataclass(frozen=True)
class ReLU(Layer):
    """Passes positive numbers, and makes the rest 0."""

    @compiled
    def forward(self, X: Array) -> Array:
        return np.maximum(X, 0)

    @compiled
    def backward(self, Y: Array, dY: Array) -> Array:
        return np.where(Y > 0, dY, 0)


@dataclass(frozen=True)
class LeakyReLU(Layer):
    """A ReLU with a small slope below 0, so that no unit stops learning altogether."""

    slope: float = 0.01

    def __post_init__(self) -> None:
        check_number("slope", self.slope)

    @compiled
    def forward(self, X: Array) -> Array:
        return np.where(X > 0, X, self.slope * X)

    @compiled
    def backward(self, Y: Array, dY: Array) -> Array:
        return np.where(Y > 0, dY, self.slope * dY)


@dataclass(frozen=True)
class Sigmoid(Layer):
    """Squashes each number into (0, 1)."""

    @compiled
    def forward(self, X: Array) -> Array:
        with np.errstate(over="ignore"):  # 1 / ∞ is rightly 0.
            return 1 / (1 + np.exp(-X))

    @compiled
    def backward(self, Y: Array, dY: Array) -> Array:
        return dY * Y * (1 - Y)


@dataclass(frozen=True)
class Tanh(Layer):
    """Squashes each number into (−1, 1)."""

    @compiled
    def forward(self, X: Array) -> Array:
        return np.tanh(X)

    @compiled
    def backward(self, Y: Array, dY: Array) -> Array:
        return dY * (1 - Y**2)


@dataclass(frozen=True)
class Identity(Layer):
    """No activation: dense layers joined by it are together only one linear map."""

    @compiled
    def forward(self, X: Array) -> Array:
        return X

    @compiled
    def backward(self, dY: Array) -> Array:
        return dY
