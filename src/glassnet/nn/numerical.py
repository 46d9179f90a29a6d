"""Gradients without calculus: nudge each number up and down, and see how the loss moves."""

from collections.abc import Callable

import numpy as np

from glassnet.compute import Array, Batch
from glassnet.nn import inference
from glassnet.nn.binding import BoundNetwork

H = 1e-6


def slopes(f: Callable[[], float], x: Array, h: float = H) -> tuple[Array, Array]:
    """The slope of f to the left and to the right of each number in x. f reads x, which is changed and put back."""
    left, right, here = np.zeros(x.shape), np.zeros(x.shape), f()
    for index in np.ndindex(x.shape):
        value = x[index]
        x[index] = value - h
        left[index] = (here - f()) / h
        x[index] = value + h
        right[index] = (f() - here) / h
        x[index] = value
    return left, right


def central_differences(f: Callable[[], float], x: Array, h: float = H) -> Array:
    """(f(x + h) − f(x − h)) / 2h for each number in x, which is the mean of the two slopes."""
    left, right = slopes(f, x, h)
    return (left + right) / 2


def loss_on(network: BoundNetwork, batch: Batch, key: int | None) -> Callable[[], float]:
    """The batch's loss as a function of the network's present parameters, with any random numbers held fixed."""
    return lambda: inference.run_unchecked(network, inference.mean_loss, batch, key)[0]


def numerical_gradients(network: BoundNetwork, batch: Batch, key: int | None) -> dict[str, Array]:
    precise = network.copy(np.float64)  # In float32, rounding would swamp so small a nudge.
    loss = loss_on(precise, batch, key)
    return {name: central_differences(loss, array) for name, array in precise.parameters.items()}
