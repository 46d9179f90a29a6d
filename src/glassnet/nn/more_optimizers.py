"""Adam's forerunner, and a successor that treats a layer's weights as a matrix."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array
from glassnet.nn.images import rows
from glassnet.nn.optimizers import AdamW, Optimizer


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """Divides the gradient by the root of its running mean square v (Tieleman and Hinton, 2012)."""

    lr: float = 0.001
    beta: float = 0.99
    epsilon: float = 1e-8

    moments = ("v",)
    usual_rates = (1e-5, 0.03)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("beta", self.beta, below=1)
        check_number("epsilon", self.epsilon, zero=False)

    def update(self, W: Array, dW: Array, v: Array, lr: float) -> tuple[Array, Array]:
        v = self.beta * v + (1 - self.beta) * dW**2
        return W - lr * dW / (np.sqrt(v) + self.epsilon), v


@dataclass(frozen=True)
class Muon(AdamW):
    """Nesterov's momentum, with each hidden layer's step made equally long in all its directions (Jordan, 2024).

    A gradient is mostly a few strong directions, which would drown out the rest. The other parameters get AdamW. The
    step is scaled to the size of AdamW's, so that one rate serves both (Liu and others, 2025).
    """

    lr: float = 0.005
    momentum: float = 0.95

    usual_rates = (1e-4, 0.1)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("momentum", self.momentum, below=1)

    def update(
        self, W: Array, dW: Array, m: Array, v: Array, lr: float, t: int, is_hidden: bool = False
    ) -> tuple[Array, Array, Array]:
        if not is_hidden:
            return super().update(W, dW, m, v, lr, t)
        m = self.momentum * m + dW
        step = orthogonalise(rows(dW + self.momentum * m))
        return W - lr * 0.2 * math.sqrt(max(step.shape)) * step.reshape(W.shape), m, v


def orthogonalise(G: Array) -> Array:
    """For G = U S Vᵀ, roughly U Vᵀ. Each Newton–Schulz step maps every singular value s to as + bs³ + cs⁵."""
    if G.shape[0] < G.shape[1]:
        return orthogonalise(G.T).T  # Then GᵀG is the smaller square.
    a, b, c = 3.4445, -4.7750, 2.0315  # Five steps of these take any s from 0.003 to 1 into about 0.7 to 1.2.
    G = G / (np.sqrt((G**2).sum()) + 1e-7)
    for _ in range(5):
        square = G.T @ G
        G = G @ (a * np.eye(len(square), dtype=G.dtype) + b * square + c * (square @ square))
    return G
