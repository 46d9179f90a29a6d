"""scikit-learn's variants of the update rules. Their settings are hyperparameters of each step, so that a search over
them needs only one compiled program.
"""

import numpy as np

from glassnet.compute import Array
from glassnet.nn.optimizers import Optimizer


class Momentum(Optimizer):
    """The rate is inside the velocity, so a new rate takes effect gradually."""

    moments = ("v",)

    def update(self, W: Array, dW: Array, v: Array, lr: float, momentum: float) -> tuple[Array, Array]:
        v = momentum * v - lr * dW
        return W + v, v


class Nesterov(Optimizer):
    moments = ("v",)

    def update(self, W: Array, dW: Array, v: Array, lr: float, momentum: float) -> tuple[Array, Array]:
        downhill = -lr * dW
        v = momentum * v + downhill
        return W + (momentum * v + downhill), v


class Adam(Optimizer):
    """The corrections for the means' start at 0 are in the rate, so epsilon is added to the uncorrected root.

    `m_share` is 1 − beta_1, and `v_share` is 1 − beta_2.
    """

    moments = ("m", "v")

    def update(
        self, W: Array, dW: Array, m: Array, v: Array, lr: float, m_share: float, v_share: float, epsilon: float
    ) -> tuple[Array, Array, Array]:
        m = m + m_share * (dW - m)
        v = v + v_share * (dW**2 - v)
        return W - lr * m / (np.sqrt(v) + epsilon), m, v


class Accumulate(Optimizer):
    """Moves nothing, but adds up the batches' gradients, each times `lr`. L-BFGS needs that of all the samples."""

    moments = ("total",)

    def update(self, W: Array, dW: Array, total: Array, lr: float) -> tuple[Array, Array]:
        return W, total + lr * dW
