"""Intervals, which a layer's `bounds` takes and gives: for each number of a batch, the least and the most it can be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.compute import Array


@dataclass(frozen=True)
class Interval:
    """`lower` and `upper` have the same shape. So have `centre` and `radius`, which say the same in another way."""

    lower: Array
    upper: Array

    @classmethod
    def around(cls, centre: Array, radius: Array) -> "Interval":
        return cls(centre - radius, centre + radius)

    @property
    def centre(self) -> Array:
        return 0.5 * (self.upper + self.lower)

    @property
    def radius(self) -> Array:
        return 0.5 * (self.upper - self.lower)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(self.lower + other.lower, self.upper + other.upper)

    def map(self, function: Callable[[Array], Array]) -> "Interval":
        """The function of each end."""
        return Interval(function(self.lower), function(self.upper))


def within_reach(X: Array, epsilon: Any, black: Any, white: Any) -> Interval:
    """Pixels that have moved by at most ε, and stay in their range. One that is outside it goes no further out."""
    return Interval(np.maximum(X - epsilon, np.minimum(X, black)), np.minimum(X + epsilon, np.maximum(X, white)))


def increasing(layer: Any, X: Interval, forward: Callable[[Array], Array]) -> Interval:
    """The `bounds` of a layer in which no output falls when an input rises: the lower end gives the lower end."""
    return X.map(forward)


def one_valley(layer: Any, X: Interval, forward: Callable[[Array], Array]) -> Interval:
    """The `bounds` of an activation that falls until x = `layer.lowest_at`, and rises from there on."""
    return Interval(forward(np.clip(layer.lowest_at, X.lower, X.upper)), np.maximum(forward(X.lower), forward(X.upper)))
