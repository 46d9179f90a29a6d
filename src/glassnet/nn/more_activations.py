"""Later relatives of ReLU, whose gradient does not vanish below 0, and two activations for special uses."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array
from glassnet.nn.activations import Activation, Sigmoid


@dataclass(frozen=True)
class LeakyReLU(Activation):
    """A ReLU with a small slope below 0, so that no unit stops learning altogether."""

    slope: float = 0.01

    equations = "y = x if x > 0, else slope · x", "dx = dy if y > 0, else slope · dy"

    def __post_init__(self) -> None:
        check_number("slope", self.slope)

    def forward(self, X: Array) -> Array:
        return np.where(X > 0, X, self.slope * X)

    def backward(self, Y: Array, dY: Array) -> Array:
        """A negative unit passes only a little gradient back."""
        return np.where(Y > 0, dY, self.slope * dY)


@dataclass(frozen=True)
class ELU(Activation):
    """Passes positive numbers, and bends the rest smoothly towards −1 (Clevert and others, 2016)."""

    equations = "y = x if x > 0, else exp(x) − 1", "dx = dy if y > 0, else dy · (y + 1)"

    def forward(self, X: Array) -> Array:
        return np.where(X > 0, X, np.exp(np.minimum(X, 0)) - 1)

    def backward(self, Y: Array, dY: Array) -> Array:
        return np.where(Y > 0, dY, dY * (Y + 1))


@dataclass(frozen=True)
class Softplus(Activation):
    """log(1 + eˣ): a ReLU with its corner rounded. Its slope is the sigmoid."""

    equations = "y = log(1 + exp(x))", "dx = dy · sigmoid(x)"

    def forward(self, X: Array) -> Array:
        return np.maximum(X, 0) + np.log(1 + np.exp(-np.abs(X)))  # The same, with no overflow.

    def backward(self, X: Array, dY: Array) -> Array:
        return dY * Sigmoid().forward(X)


@dataclass(frozen=True)
class SiLU(Activation):
    """Each number times its own sigmoid, which acts as a soft gate. It is also called swish."""

    equations = "y = x · sigmoid(x)", "dx = dy · (y + sigmoid(x) · (1 − y))"

    def forward(self, X: Array) -> Array:
        return X * Sigmoid().forward(X)

    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        return dY * (Y + Sigmoid().forward(X) * (1 - Y))


@dataclass(frozen=True)
class GELU(Activation):
    """x · Φ(x), with the normal distribution's Φ(x) taken as σ(ax + bx³). This is the usual tanh approximation."""

    equations = "y = x · Φ(x)", "dx = dy · (Φ(x) + x · Φ′(x))"

    a = math.sqrt(8 / math.pi)
    b = 0.044715 * a

    def gate(self, X: Array) -> Array:
        return Sigmoid().forward(X * (self.a + self.b * X**2))

    def forward(self, X: Array) -> Array:
        return X * self.gate(X)

    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        gate = self.gate(X)
        return dY * (gate + Y * (1 - gate) * (self.a + 3 * self.b * X**2))


@dataclass(frozen=True)
class Exp(Activation):
    """eˣ, which is always positive. It ends a network that learnt counts under the Poisson loss."""

    equations = "y = exp(x)", "dx = dy · y"

    def forward(self, X: Array) -> Array:
        return np.exp(X)

    def backward(self, Y: Array, dY: Array) -> Array:
        return dY * Y


@dataclass(frozen=True)
class Identity(Activation):
    """No activation: dense layers joined by it are together only one linear map."""

    equations = "y = x", "dx = dy"

    def forward(self, X: Array) -> Array:
        return X

    def backward(self, dY: Array) -> Array:
        return dY
