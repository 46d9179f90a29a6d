"""Normalisation keeps the numbers between layers at a steady size: over the batch, or within each sample."""

from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array, Shape
from glassnet.nn.images import rows
from glassnet.nn.intervals import Interval
from glassnet.nn.layer import Layer


def average(A: Array) -> Array:
    """Each unit's mean over the batch. For images, each channel's mean over the batch and all its pixels."""
    return rows(A).mean(axis=0)


def moments(X: Array) -> tuple[Array, Array]:
    mean = average(X)
    return mean, average((X - mean) ** 2)


@dataclass(frozen=True)
class BatchNorm(Layer):
    """Gives each unit or channel mean 0 and variance 1, and then a learnt scale gamma and shift beta.

    This is from Ioffe and Szegedy (2015).
    Training uses the batch's own mean and variance. Prediction uses `mean` and `variance`, which are running
    averages of those, and which `settle` measures afresh before the network is scored.
    Shapes: X and Y (n, units) or (n, height, width, channels); all the others (units,) or (channels,).
    """

    epsilon: float = 1e-5

    kind = "normalisation"
    equations = "y = γ · (x − μ) / σ + β", "dx = dy · γ / σ"  # In prediction.

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon, zero=False)

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"gamma": np.ones(input_shape[-1]), "beta": np.zeros(input_shape[-1])}

    def initial_statistics(self, input_shape: Shape) -> dict[str, Array]:
        return {"mean": np.zeros(input_shape[-1]), "variance": np.ones(input_shape[-1])}

    def normalised(self, X: Array, mean: Array, variance: Array, training: bool) -> tuple[Array, Array]:
        """X̂ = (X − μ) / σ, and σ."""
        if training:
            mean, variance = moments(X)
        sigma = np.sqrt(variance + self.epsilon)
        return (X - mean) / sigma, sigma

    def forward(self, X: Array, gamma: Array, beta: Array, mean: Array, variance: Array, training: bool) -> Array:
        X_hat, _ = self.normalised(X, mean, variance, training)
        return gamma * X_hat + beta

    def bounds(self, X: Interval, gamma: Array, beta: Array, mean: Array, variance: Array, training: bool) -> Interval:
        """It only scales and shifts each unit. In training, μ and σ are those of the batch's centres."""
        X_hat, sigma = self.normalised(X.centre, mean, variance, training)
        return Interval.around(gamma * X_hat + beta, np.abs(gamma) / sigma * X.radius)

    def backward(self, X: Array, dY: Array, gamma: Array, mean: Array, variance: Array, training: bool) -> Array:
        """The gradient is scaled as the signal was."""
        X_hat, sigma = self.normalised(X, mean, variance, training)
        if training:  # Each input also moves the batch's μ and σ, and through them every output.
            dY = dY - average(dY) - X_hat * average(dY * X_hat)
        return gamma / sigma * dY

    def gradients(self, X: Array, dY: Array, mean: Array, variance: Array, training: bool) -> dict[str, Array]:
        X_hat, _ = self.normalised(X, mean, variance, training)
        return {"gamma": rows(dY * X_hat).sum(axis=0), "beta": rows(dY).sum(axis=0)}

    def statistics(self, X: Array, mean: Array, variance: Array, t: int) -> dict[str, Array]:
        """A plain average of the first ten batches, and a moving one after them."""
        share = np.maximum(1 / t, 0.1)
        batch_mean, batch_variance = moments(X)
        return {
            "mean": (1 - share) * mean + share * batch_mean,
            "variance": (1 - share) * variance + share * batch_variance,
        }


def row_mean(A: Array) -> Array:
    return A.mean(axis=-1, keepdims=True)


@dataclass(frozen=True)
class RMSNorm(Layer):
    """Divides each row by its root mean square σ, and gives each unit a learnt scale gamma (Zhang and Sennrich, 2019).

    A row is a sample, or one position of a sequence, so training and prediction are the same.
    Shapes: X and Y (n, width) or (n, length, width); gamma (width,).
    """

    epsilon: float = 1e-5

    kind = "normalisation"
    equations = "y = γ · x / σ", "dx = (γ · dy − x̂ · mean(γ · dy · x̂)) / σ"

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon, zero=False)

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"gamma": np.ones(input_shape[-1])}

    def centred(self, A: Array) -> Array:
        return A

    def normalised(self, X: Array) -> tuple[Array, Array]:
        """X̂, and σ."""
        sigma = np.sqrt(row_mean(self.centred(X) ** 2) + self.epsilon)
        return self.centred(X) / sigma, sigma

    def forward(self, X: Array, gamma: Array, beta: Array | int = 0) -> Array:
        X_hat, _ = self.normalised(X)
        return gamma * X_hat + beta

    def backward(self, X: Array, dY: Array, gamma: Array) -> Array:
        """Each input also moves its row's σ and any mean, and through them the row's other outputs."""
        X_hat, sigma = self.normalised(X)
        dX_hat = gamma * dY
        return (self.centred(dX_hat) - X_hat * row_mean(dX_hat * X_hat)) / sigma

    def gradients(self, X: Array, dY: Array) -> dict[str, Array]:
        X_hat, _ = self.normalised(X)
        return {"gamma": rows(dY * X_hat).sum(axis=0), "beta": rows(dY).sum(axis=0)}


class LayerNorm(RMSNorm):
    """`RMSNorm` of each row less its mean μ, with a learnt shift beta as well (Ba and others, 2016)."""

    equations = "y = γ · (x − μ) / σ + β", "dx = (γ · dy − mean(γ · dy) − x̂ · mean(γ · dy · x̂)) / σ"

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return super().initial_parameters(input_shape, rng) | {"beta": np.zeros(input_shape[-1])}

    def centred(self, A: Array) -> Array:
        return A - row_mean(A)
