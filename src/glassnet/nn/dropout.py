"""Dropout."""

from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array
from glassnet.nn.intervals import increasing
from glassnet.nn.layer import Layer


@dataclass(frozen=True)
class Dropout(Layer):
    """In training, silences a random share of the inputs, and enlarges the rest so that the mean stays the same."""

    rate: float = 0.5

    kind = "dropout"
    equations = "y = x", "dx = dy"  # In prediction.

    def __post_init__(self) -> None:
        check_number("The dropout rate", self.rate, below=1)

    def forward(self, X: Array, random: Array, training: bool) -> Array:
        return np.where(random >= self.rate, X / (1 - self.rate), 0) if training else X

    bounds = increasing

    def backward(self, dY: Array, random: Array, training: bool) -> Array:
        """The gradient passes through the same gates as the signal did."""
        return self.forward(dY, random, training)
