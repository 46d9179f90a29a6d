"""Activations. Each applies f to every number, so dX = dY · f′(X), and f′ is easiest to write with Y = f(X)."""

import math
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
class ELU(Layer):
    """Passes positive numbers, and bends the rest smoothly towards −1 (Clevert and others, 2016)."""

    @compiled
    def forward(self, X: Array) -> Array:
        return np.where(X > 0, X, np.exp(np.minimum(X, 0)) - 1)

    @compiled
    def backward(self, Y: Array, dY: Array) -> Array:
        return np.where(Y > 0, dY, dY * (Y + 1))


@dataclass(frozen=True)
class Softplus(Layer):
    """log(1 + eˣ): a ReLU with its corner rounded. Its slope is the sigmoid."""

    @compiled
    def forward(self, X: Array) -> Array:
        return np.maximum(X, 0) + np.log(1 + np.exp(-np.abs(X)))  # The same, with no overflow.

    @compiled
    def backward(self, X: Array, dY: Array) -> Array:
        return dY * Sigmoid().forward(X)


@dataclass(frozen=True)
class SiLU(Layer):
    """Each number times its own sigmoid, which acts as a soft gate. It is also called swish."""

    @compiled
    def forward(self, X: Array) -> Array:
        return X * Sigmoid().forward(X)

    @compiled
    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        return dY * (Y + Sigmoid().forward(X) * (1 - Y))


@dataclass(frozen=True)
class GELU(Layer):
    """x · Φ(x), with the normal distribution's Φ(x) taken as σ(ax + bx³). This is the usual tanh approximation."""

    a = math.sqrt(8 / math.pi)
    b = 0.044715 * a

    def gate(self, X: Array) -> Array:
        return Sigmoid().forward(X * (self.a + self.b * X**2))

    @compiled
    def forward(self, X: Array) -> Array:
        return X * self.gate(X)

    @compiled
    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        gate = self.gate(X)
        return dY * (gate + Y * (1 - gate) * (self.a + 3 * self.b * X**2))


@dataclass(frozen=True)
class Exp(Layer):
    """eˣ, which is always positive. It ends a network that learnt counts under the Poisson loss."""

    @compiled
    def forward(self, X: Array) -> Array:
        return np.exp(X)

    @compiled
    def backward(self, Y: Array, dY: Array) -> Array:
        return dY * Y


@dataclass(frozen=True)
class Identity(Layer):
    """No activation: dense layers joined by it are together only one linear map."""

    @compiled
    def forward(self, X: Array) -> Array:
        return X

    @compiled
    def backward(self, dY: Array) -> Array:
        return dY
