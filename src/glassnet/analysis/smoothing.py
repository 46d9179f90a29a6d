"""Smooths a long, noisy series into a short one, by the means of its blocks."""

import math
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array


class Smoothed(NamedTuple):
    """An entry for each block of `length` neighbouring steps. The last block may be shorter."""

    length: int
    steps: Array
    mean: Array
    low: Array
    high: Array


def smooth(steps: Array, values: Array, most_blocks: int) -> Smoothed:
    length = math.ceil(len(values) / most_blocks)
    firsts = np.arange(0, len(values), length)
    sizes = np.diff(firsts, append=len(values))
    middles, means = (np.add.reduceat(series, firsts) / sizes for series in (steps, values))
    return Smoothed(length, middles, means, np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts))
