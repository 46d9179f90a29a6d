"""Grey-scale morphology on bytes. Doubling the window at each pass is many times quicker than SciPy's filters."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glassnet.compute import Array


def _running(pick: np.ufunc, values: Array, length: int) -> Array:
    """The minimum or maximum over each `length` rows. The result is `length - 1` rows shorter."""
    reach = 1
    while reach < length:
        step = min(reach, length - reach)
        values, reach = pick(values[:-step], values[step:]), reach + step
    return values


def _square(pick: np.ufunc, values: Array, radius: int) -> Array:
    return _running(pick, _running(pick, values, 2 * radius + 1).T, 2 * radius + 1).T


def dilate(values: Array, radius: int) -> Array:
    """The largest value in the square round each pixel."""
    return _square(np.maximum, np.pad(values, radius), radius)


def dilate_vertically(values: Array, radius: int) -> Array:
    """`dilate`, but only upwards and downwards."""
    return _running(np.maximum, np.pad(values, ((radius, radius), (0, 0))), 2 * radius + 1)


def erode(values: Array, radius: int) -> Array:
    """The smallest value in the square round each pixel."""
    return _square(np.minimum, np.pad(values, radius), radius)


def closing(values: Array, radius: int) -> Array:
    """Fills in whatever is dark and narrower than the square. Wide dark areas, and steps between areas, stay."""
    # The picture's edges are continued, so that a shadow that only just reaches into it counts as wide.
    return _square(np.minimum, _square(np.maximum, np.pad(values, 2 * radius, "edge"), radius), radius)


def straight_runs(values: Array, length: int, slopes: Array, least: int) -> Array:
    """A morphological opening by straight lines that are `length` columns long, at whichever slope keeps the most.

    Slopes at which nothing reaches `least` are skipped.
    """
    height, width = values.shape
    margin, columns = int(np.abs(slopes).max() * width) + 1, np.arange(width)
    # Each column slides up or down, which makes the lines of one slope level.
    slid = sliding_window_view(
        np.pad(np.ascontiguousarray(values.T), ((0, 0), (margin, margin))), height + margin, axis=1
    )
    found = np.zeros((width, height), values.dtype)
    for slope in slopes:
        drops = np.rint(slope * columns).astype(int)
        drops -= drops.min()
        lowest = _running(np.minimum, slid[columns, drops], length)
        if lowest.size and lowest.max() >= least:
            runs = _running(np.maximum, np.pad(lowest, ((length - 1, length - 1), (0, 0))), length)
            np.maximum(found, sliding_window_view(runs, height, axis=1)[columns, margin - drops], out=found)
    return found.T
