"""The losses as scikit-learn reports them. The gradient of each is prediction − target."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array
from glassnet.nn.losses import CrossEntropy, Loss, cross_entropy, log_softmax, row_sum
from glassnet.nn.more_activations import Softplus
from glassnet.nn.more_losses import BinaryCrossEntropy, MeanSquaredError, squared_error


def clipped(log_Y: Array) -> Array:
    """As if each probability were kept between ε and 1 − ε."""
    epsilon = float(np.finfo(log_Y.dtype).eps)
    return np.minimum(np.maximum(log_Y, math.log(epsilon)), math.log1p(-epsilon))


class ClippedCrossEntropy(CrossEntropy):
    def forward(self, Z: Array, T: Array) -> Array:
        return cross_entropy(clipped(log_softmax(Z)), T)


class ClippedBinaryCrossEntropy(BinaryCrossEntropy):
    def forward(self, Z: Array, T: Array) -> Array:
        """Each target is 0 or 1, and the right answer's probability is σ(Z) for 1 and σ(−Z) for 0."""
        return -row_sum(clipped(-Softplus().forward(np.where(T > 0, -Z, Z))))


class SquaredErrorPerOutput(MeanSquaredError):
    """scikit-learn divides the loss by the number of outputs, though not its gradient."""

    def forward(self, Z: Array, T: Array) -> Array:
        return squared_error(Z, T) / Z.shape[1]


@dataclass(frozen=True)
class PoissonDeviance(Loss):
    """Σₖ Tₖ log(Tₖ / Yₖ) − Tₖ + Yₖ, with Y = exp(Z)."""

    takes_classes = False

    def prediction(self, Z: Array) -> Array:
        return np.exp(Z)

    def forward(self, Z: Array, T: Array) -> Array:
        log_T = np.log(np.where(T > 0, T, 1))  # 0 · log 0 counts as 0.
        return row_sum(T * (log_T - Z) - T + self.prediction(Z))

    def backward(self, Z: Array, T: Array) -> Array:
        return self.prediction(Z) - T


LOSSES: dict[str, Loss] = {  # By `out_activation_`.
    "softmax": ClippedCrossEntropy(),
    "logistic": ClippedBinaryCrossEntropy(),
    "identity": SquaredErrorPerOutput(),
    "exp": PoissonDeviance(),
}
