"""Losses. Z is the last layer's output (the logits), Y the probabilities, and T the targets: all (n, classes).

A network that names a class at each position of a sequence has (n, length, classes) instead.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array


def one_hot(targets: Array, Z: Array) -> Array:
    """Class numbers as rows with a 1 at the class. Targets that are shaped like Z already stay as they are."""
    return (targets[..., None] == np.arange(Z.shape[-1])).astype(Z.dtype) if targets.ndim < Z.ndim else targets


def row_sum(A: Array) -> Array:
    return A.sum(axis=-1, keepdims=True)


def shifted(Z: Array) -> Array:
    """Less its maximum, a row has the same softmax, and exp cannot overflow."""
    return Z - Z.max(axis=-1, keepdims=True)


def softmax(Z: Array) -> Array:
    """Yₖ = exp(Zₖ) / Σⱼ exp(Zⱼ)"""
    E = np.exp(shifted(Z))
    return E / row_sum(E)


def log_softmax(Z: Array) -> Array:
    """log Yₖ, which stays finite where Yₖ itself rounds to 0."""
    return shifted(Z) - np.log(row_sum(np.exp(shifted(Z))))


def cross_entropy(log_Y: Array, T: Array) -> Array:
    """−Σₖ Tₖ log Yₖ"""
    return -row_sum(T * log_Y)


class Loss:
    """A frozen dataclass with two equations. The network takes their mean over the batch.

    forward(Z, T)    each sample's loss, (n, 1)
    backward(Z, T)   the gradient of each sample's loss for its own row of Z, (n, classes)
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]

    takes_classes: ClassVar[bool] = True  # Each row of T sums to 1. Otherwise each output has a target of its own.
    equations: ClassVar[tuple[str, str]] = ("", "")  # As for a layer.

    def prediction(self, Z: Array) -> Array:
        """Y, which the loss holds against T."""
        return softmax(Z)


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """Softmax, then cross-entropy. Label smoothing spreads that share of each target evenly over all the classes."""

    smoothing: float = 0.0

    equations = "L = −Σ_{k} t_{k} log p_{k}", "dz_{k} = p_{k} − t_{k}"

    def __post_init__(self) -> None:
        check_number("smoothing", self.smoothing, below=1)

    def smoothed(self, T: Array) -> Array:
        return (1 - self.smoothing) * T + self.smoothing / T.shape[-1] if self.smoothing else T

    def forward(self, Z: Array, T: Array) -> Array:
        return cross_entropy(log_softmax(Z), self.smoothed(T))

    def backward(self, Z: Array, T: Array) -> Array:
        return softmax(Z) - self.smoothed(T)
