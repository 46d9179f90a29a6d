"""Losses beside cross-entropy: for quantities, and for outputs that each answer their own yes or no."""

from dataclasses import dataclass

from glassnet.compute import Array
from glassnet.nn.activations import Sigmoid
from glassnet.nn.losses import Loss, row_sum, softmax
from glassnet.nn.more_activations import Softplus


def squared_error(Y: Array, T: Array) -> Array:
    """½ Σₖ (Yₖ − Tₖ)²"""
    return 0.5 * row_sum((Y - T) ** 2)


@dataclass(frozen=True)
class SquaredError(Loss):
    """Softmax, then squared error."""

    equations = "L = ½ Σ_{k} (p_{k} − t_{k})²", "dz_{k} = p_{k} (p_{k} − t_{k} − Σ_{j} (p_{j} − t_{j}) p_{j})"

    def forward(self, Z: Array, T: Array) -> Array:
        return squared_error(softmax(Z), T)

    def backward(self, Z: Array, T: Array) -> Array:
        Y = softmax(Z)
        dY = Y - T
        return Y * (dY - row_sum(dY * Y))


@dataclass(frozen=True)
class MeanSquaredError(Loss):
    """For regression: squared error on the outputs as they are."""

    takes_classes = False
    equations = "L = ½ (z − t)²", "dz = z − t"

    def prediction(self, Z: Array) -> Array:
        return Z

    def forward(self, Z: Array, T: Array) -> Array:
        return squared_error(Z, T)

    def backward(self, Z: Array, T: Array) -> Array:
        return Z - T


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """A sigmoid on each output, which answers its own yes or no: −Σₖ [Tₖ log Yₖ + (1 − Tₖ) log(1 − Yₖ)]."""

    takes_classes = False
    equations = "L = −Σ_{k} (t_{k} log p_{k} + (1 − t_{k}) log(1 − p_{k}))", "dz_{k} = p_{k} − t_{k}"

    def prediction(self, Z: Array) -> Array:
        return Sigmoid().forward(Z)

    def forward(self, Z: Array, T: Array) -> Array:
        return row_sum(Softplus().forward(Z) - T * Z)  # The same, as log(1 + exp Z) − T Z.

    def backward(self, Z: Array, T: Array) -> Array:
        return self.prediction(Z) - T
