"""Optimizers: rules that move each parameter array W against its gradient dW."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array


@dataclass(frozen=True)
class Optimizer:
    """A frozen dataclass with an equation, `update`, that returns the new W and then each new moment.

    It lists what it needs as its arguments, by these names:

        W, dW     a parameter array and its gradient
        m, ...    its `moments`: arrays shaped like W, which start at 0 and are kept from step to step
        lr        this step's learning rate: `self.lr` times the schedule's factor
        is_hidden True for the weights of a dense or convolutional layer that neither begins nor ends the network
        t         this step's number, from 1, and likewise any other hyperparameter given to `TrainState.step`

    Weight decay adds ½ · weight_decay · ΣW² to the loss, and so weight_decay · W to dW. Biases are left out.
    """

    lr: float = 0.1
    weight_decay: float = field(default=0.0, kw_only=True)

    moments: ClassVar[tuple[str, ...]] = ()
    usual_rates: ClassVar[tuple[float, float]] = (0.0, np.inf)  # Outside these, a run says that the rate looks wrong.
    update: ClassVar[Callable[..., Any]]

    def __post_init__(self) -> None:
        check_number("The learning rate (lr)", self.lr, zero=False)
        check_number("weight_decay", self.weight_decay)

    def decay(self, W: Array, dW: Array, lr: float) -> tuple[Array, Array]:
        return W, dW + self.weight_decay * W


@dataclass(frozen=True)
class SGD(Optimizer):
    """Stochastic gradient descent: a step straight downhill."""

    usual_rates = (0.003, 3.0)

    def update(self, W: Array, dW: Array, lr: float) -> Array:
        return W - lr * dW


@dataclass(frozen=True)
class Momentum(Optimizer):
    """Steps along a velocity v that remembers earlier gradients. The rate stays outside v, as in PyTorch."""

    lr: float = 0.03
    momentum: float = 0.9

    moments = ("v",)
    usual_rates = (0.0003, 0.5)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("momentum", self.momentum, below=1)

    def update(self, W: Array, dW: Array, v: Array, lr: float) -> tuple[Array, Array]:
        v = self.momentum * v + dW
        return W - lr * v, v


@dataclass(frozen=True)
class Nesterov(Momentum):
    """Momentum that looks one step ahead."""

    def update(self, W: Array, dW: Array, v: Array, lr: float) -> tuple[Array, Array]:
        v = self.momentum * v + dW
        return W - lr * (dW + self.momentum * v), v


@dataclass(frozen=True)
class Adam(Optimizer):
    """Divides the gradient's running mean m by the root of its running mean square v (Kingma and Ba, 2015)."""

    lr: float = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    moments = ("m", "v")
    usual_rates = (1e-5, 0.03)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("beta1", self.beta1, below=1)
        check_number("beta2", self.beta2, below=1)
        check_number("epsilon", self.epsilon, zero=False)

    def update(self, W: Array, dW: Array, m: Array, v: Array, lr: float, t: int) -> tuple[Array, Array, Array]:
        m = self.beta1 * m + (1 - self.beta1) * dW
        v = self.beta2 * v + (1 - self.beta2) * dW**2
        # Both means start at 0, and so are too small at first by these factors.
        m_hat = m / (1 - self.beta1**t)
        v_hat = v / (1 - self.beta2**t)
        return W - lr * m_hat / (np.sqrt(v_hat) + self.epsilon), m, v


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam whose decay shrinks the weights directly, and stays out of the moments (Loshchilov and Hutter, 2019)."""

    weight_decay: float = field(default=0.01, kw_only=True)

    def decay(self, W: Array, dW: Array, lr: float) -> tuple[Array, Array]:
        return W * (1 - lr * self.weight_decay), dW
