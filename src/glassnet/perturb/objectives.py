"""What attacks raise. Each takes the logits Z and one-hot true classes T, and gives a column of values and their dZ."""

import numpy as np

from glassnet.compute import Array
from glassnet.nn.losses import log_softmax, one_hot, row_sum, softmax


def _without(Z: Array, chosen: Array) -> Array:
    return np.where(chosen > 0, -1e30, Z)


def margin(Z: Array, T: Array) -> Array:
    """How far the best other class's logit is above the true one's. Square needs no gradient of it."""
    return _without(Z, T).max(axis=-1, keepdims=True) - row_sum(T * Z)


def soft_margin(Z: Array, T: Array) -> tuple[Array, Array]:
    """log Σ exp(the other classes' logits) − the true class's logit. Cross-entropy is log(1 + exp of this).

    So the two rise together, and their gradients point the same way. But cross-entropy's rounds to 0 when the network
    is confident, and an attack on it would then not move at all.
    """
    rivals = _without(Z, T)
    return margin(Z, T) - log_softmax(rivals).max(axis=-1, keepdims=True), softmax(rivals) - T


def targeted_dlr(Z: Array, T: Array, target: Array) -> tuple[Array, Array]:
    """The difference of logits ratio, (z_target − z_true) / (z₁ − (z₃ + z₄) / 2), where z₁ is the largest logit.

    With fewer than four classes it is the difference alone. `target` is one-hot, like T.
    """
    difference = row_sum((target - T) * Z)
    if Z.shape[-1] < 4:
        return difference, target - T
    ranked, rest = [], Z
    for _ in range(4):
        ranked.append(one_hot(rest.argmax(axis=-1), Z))
        rest = _without(rest, ranked[-1])
    d_spread = ranked[0] - 0.5 * (ranked[2] + ranked[3])
    spread = row_sum(d_spread * Z) + 1e-12
    ratio = difference / spread
    return ratio, (target - T - ratio * d_spread) / spread
