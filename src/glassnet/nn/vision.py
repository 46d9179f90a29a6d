"""The further layers that pretrained networks for photographs are made of."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.errors import InputError
from glassnet.nn.activations import Activation, Sigmoid
from glassnet.nn.images import rows
from glassnet.nn.intervals import Interval, one_valley
from glassnet.nn.layer import Layer


@dataclass(frozen=True)
class Scale(Layer):
    """Multiplies each unit or channel by its own gamma, and adds its own beta.

    It standardises a photograph's colours, it is a transformer's LayerScale (Touvron and others, 2021), and it is what
    batch normalisation comes to once its statistics are fixed. Shapes: gamma and beta have the length of X's last axis.
    """

    bias: bool = True

    kind = "normalisation"
    equations = "y = γ · x + β", "dx = dy · γ"

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        gamma = np.ones(input_shape[-1])
        return {"gamma": gamma, "beta": np.zeros_like(gamma)} if self.bias else {"gamma": gamma}

    def forward(self, X: Array, gamma: Array, beta: Array | int = 0) -> Array:
        return gamma * X + beta

    def bounds(self, X: Interval, gamma: Array, beta: Array | int = 0) -> Interval:
        return Interval.around(self.forward(X.centre, gamma, beta), np.abs(gamma) * X.radius)

    def backward(self, dY: Array, gamma: Array) -> Array:
        return dY * gamma

    def gradients(self, X: Array, dY: Array) -> dict[str, Array]:
        return {"gamma": rows(dY * X).sum(axis=0), "beta": rows(dY).sum(axis=0)}


@dataclass(frozen=True)
class ExactGELU(Activation):
    """x · Φ(x), to within 10⁻⁷. NumPy has no Φ, so it is taken as σ(x · p(x²)), where `GELU`'s p has only two terms."""

    equations = "y = x · Φ(x)", "dx = dy · (Φ(x) + x · Φ′(x))"

    # A minimax fit for |x| up to 6, from the lowest power up. Beyond that, Φ rounds to 0 or 1.
    p = 1.59576899, 0.0726678218, -6.59086724e-5, -1.10556164e-4, 7.9462666e-6, -2.67296284e-7, 3.61878451e-9
    slope = tuple((2 * k + 1) * each for k, each in enumerate(p))  # The derivative of x · p(x²).

    def polynomial(self, coefficients: tuple[float, ...], X: Array) -> Array:
        """In x², by Horner's rule."""
        squares = np.minimum(X**2, 36)
        return reduce(lambda total, each: total * squares + each, reversed(coefficients))

    def gate(self, X: Array) -> Array:
        return Sigmoid().forward(X * self.polynomial(self.p, X))

    def forward(self, X: Array) -> Array:
        return X * self.gate(X)

    bounds, lowest_at = one_valley, -0.751791525

    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        gate = self.gate(X)
        return dY * (gate + Y * (1 - gate) * self.polynomial(self.slope, X))


@dataclass(frozen=True)
class ClassToken(Layer):
    """Puts a learnt vector before a sequence. Attention then gathers a summary of the whole sequence into its place.

    Shapes: X (n, length, width), token (width,), Y (n, 1 + length, width).
    """

    takes = "sequences"
    kind = "embedding"
    equations = "y = token, then x", "dx = dy, without its first position"

    def output_shape(self, input_shape: Shape) -> Shape:
        return 1 + input_shape[0], input_shape[1]

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"token": 0.02 * rng.standard_normal(input_shape[-1])}

    def forward(self, X: Array, token: Array) -> Array:
        return np.concatenate([np.broadcast_to(token, (len(X), 1, len(token))), X], axis=1)

    def backward(self, dY: Array) -> Array:
        return dY[:, 1:]

    def gradients(self, dY: Array) -> dict[str, Array]:
        return {"token": dY[:, 0].sum(axis=0)}


@dataclass(frozen=True)
class TokenPool(Layer):
    """Keeps the class token of a sequence, and beside it any of these summaries of the other positions.

    The `mean` tells what a photo is mostly of. The `extremes`, each unit's highest and lowest value, tell whether
    something is anywhere in it, however small. Shapes: X (n, length, width); Y (n, width), times 1 to 4.
    """

    mean: bool = False
    extremes: bool = False

    takes = "sequences"
    kind = "pooling"
    equations = "y = x_{0}, and any summaries of the others", "dx = dy, shared among the x that made y"

    def output_shape(self, input_shape: Shape) -> Shape:
        if input_shape[0] < 2:
            raise InputError("It takes a class token and at least one more position.")
        return (input_shape[1] * (1 + self.mean + 2 * self.extremes),)

    def forward(self, X: Array) -> Array:
        others = X[:, 1:]
        means = [others.mean(axis=1)] if self.mean else []
        extremes = [others.max(axis=1), others.min(axis=1)] if self.extremes else []
        return np.concatenate([X[:, 0], *means, *extremes], axis=1)

    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        others = X[:, 1:]
        Y, dY = (each.reshape(len(X), -1, X.shape[2]) for each in (Y, dY))  # A row for each summary.
        d_others = 0 * others + (dY[:, 1:2] / others.shape[1] if self.mean else 0)
        for row in range(1 + self.mean, Y.shape[1]):
            is_extreme = np.where(others == Y[:, row, None], 1.0, 0.0)
            d_others = d_others + is_extreme * dY[:, row, None] / is_extreme.sum(axis=1, keepdims=True)
        return np.concatenate([dY[:, :1], d_others], axis=1)
