"""Later relatives of ReLU, whose gradient does not vanish below 0, and two activations for special uses."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array
from glassnet.nn.activations import Activation, Sigmoid
from glassnet.nn.intervals import increasing, one_valley


@dataclass(frozen=True)
class LeakyReLU(Activation):
    """A ReLU with a small slope below 0, so that no unit stops learning altogether."""

    slope: float = 0.01

    equations = "y = x if x > 0, else slope · x", "dx = dy if y > 0, else slope · dy"

    def __post_init__(self) -> None:
        check_number("slope", self.slope)

    def forward(self, X: Array) -> Array:
        return np.where(X > 0, X, self.slope * X)

    bounds = increasing

    def backward(self, Y: Array, dY: Array) -> Array:
        """A negative unit passes only a little gradient back."""
        return np.where(Y > 0, dY, self.slope * dY)


@dataclass(frozen=True)
class ELU(Activation):
    """Passes positive numbers, and bends the rest smoothly towards −1 (Clevert and others, 2016)."""

    equations = "y = x if x > 0, else exp(x) − 1", "dx = dy if y > 0, else dy · (y + 1)"

    def forward(self, X: Array) -> Array:
        return np.where(X > 0, X, np.exp(np.minimum(X, 0)) - 1)

    bounds = increasing

    def backward(self, Y: Array, dY: Array) -> Array:
        return np.where(Y > 0, dY, dY * (Y + 1))


@dataclass(frozen=True)
class Softplus(Activation):
    """log(1 + eˣ): a ReLU with its corner rounded. Its slope is the sigmoid."""

    equations = "y = log(1 + exp(x))", "dx = dy · sigmoid(x)"

    def forward(self, X: Array) -> Array:
        return np.maximum(X, 0) + np.log(1 + np.exp(-np.abs(X)))  # The same, with no overflow.

    bounds = increasing

    def backward(self, X: Array, dY: Array) -> Array:
        return dY * Sigmoid().forward(X)


@dataclass(frozen=True)
class SiLU(Activation):
    """Each number times its own sigmoid, which acts as a soft gate. It is also called swish."""

    equations = "y = x · sigmoid(x)", "dx = dy · (y + sigmoid(x) · (1 − y))"

    def forward(self, X: Array) -> Array:
        return X * Sigmoid().forward(X)

    bounds, lowest_at = one_valley, -1.278464543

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

    bounds, lowest_at = one_valley, -0.752461422

    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        gate = self.gate(X)
        return dY * (gate + Y * (1 - gate) * (self.a + 3 * self.b * X**2))


@dataclass(frozen=True)
class SoftStep(Activation):
    """A steep sigmoid round the threshold `at`. As a first layer, it makes nearly every pixel black or white.

    An attack then gains nothing from pixels that it cannot move near the threshold, and their bounds stay tight.
    """

    at: float = 0.5
    steepness: float = 40.0

    equations = "y = sigmoid(steepness · (x − at))", "dx = dy · steepness · y · (1 − y)"

    def __post_init__(self) -> None:
        check_number("The threshold (at)", self.at)
        check_number("steepness", self.steepness, zero=False)

    def forward(self, X: Array) -> Array:
        return Sigmoid().forward(self.steepness * (X - self.at))

    bounds = increasing

    def backward(self, X: Array, dY: Array) -> Array:
        """With y · (1 − y) as it stands, a white pixel's gradient would round to 0, and hide from an attack."""
        E = np.exp(-self.steepness * np.abs(X - self.at))
        return dY * self.steepness * E / (1 + E) ** 2


@dataclass(frozen=True)
class Exp(Activation):
    """eˣ, which is always positive. It ends a network that learnt counts under the Poisson loss."""

    equations = "y = exp(x)", "dx = dy · y"

    def forward(self, X: Array) -> Array:
        return np.exp(X)

    bounds = increasing

    def backward(self, Y: Array, dY: Array) -> Array:
        return dY * Y


@dataclass(frozen=True)
class Identity(Activation):
    """No activation: dense layers joined by it are together only one linear map."""

    equations = "y = x", "dx = dy"

    def forward(self, X: Array) -> Array:
        return X

    bounds = increasing

    def backward(self, dY: Array) -> Array:
        return dY
