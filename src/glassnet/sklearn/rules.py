"""scikit-learn's variants of the update rules. Every setting is an argument, so no new value needs a new program."""

import numpy as np

from glassnet.compute import Array, compiled
from glassnet.nn.optimizers import Optimizer

SETTINGS = ("penalty", "momentum", "m_share", "v_share", "epsilon")


def penalised(W: Array, dW: Array, penalty: float) -> Array:
    """The gradient with that of ½ · penalty · ΣW², where penalty = alpha / the batch's size. Biases are left out."""
    return dW + penalty * W if W.ndim > 1 else dW


class Momentum(Optimizer):
    """The rate is inside the velocity, so a new rate takes effect gradually."""

    moments = ("v",)

    @compiled
    def update(self, W: Array, dW: Array, v: Array, lr: float, penalty: float, momentum: float) -> tuple[Array, Array]:
        v = momentum * v - lr * penalised(W, dW, penalty)
        return W + v, v


class Nesterov(Optimizer):
    moments = ("v",)

    @compiled
    def update(self, W: Array, dW: Array, v: Array, lr: float, penalty: float, momentum: float) -> tuple[Array, Array]:
        downhill = -lr * penalised(W, dW, penalty)
        v = momentum * v + downhill
        return W + (momentum * v + downhill), v


class Adam(Optimizer):
    """The corrections for the means' start at 0 are in the rate, so epsilon is added to the uncorrected root.

    `m_share` is 1 − beta_1, and `v_share` is 1 − beta_2.
    """

    moments = ("m", "v")

    @compiled
    def update(
        self,
        W: Array,
        dW: Array,
        m: Array,
        v: Array,
        lr: float,
        penalty: float,
        m_share: float,
        v_share: float,
        epsilon: float,
    ) -> tuple[Array, Array, Array]:
        dW = penalised(W, dW, penalty)
        m = m + m_share * (dW - m)
        v = v + v_share * (dW**2 - v)
        return W - lr * m / (np.sqrt(v) + epsilon), m, v


class Summing(Optimizer):
    """Moves nothing, but adds up the batches' gradients, each times `lr`. L-BFGS needs that of all the samples."""

    moments = ("total",)

    @compiled
    def update(self, W: Array, dW: Array, total: Array, lr: float, penalty: float) -> tuple[Array, Array]:
        return W, total + lr * penalised(W, dW, penalty)
