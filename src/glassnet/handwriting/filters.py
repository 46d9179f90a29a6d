"""Running minima and maxima of bytes. Doubling the reach at each pass is many times quicker than SciPy's filters."""

import numpy as np

from glassnet.compute import Array


def _running(pick: np.ufunc, values: Array, length: int) -> Array:
    """Over `length` rows. The result is `length - 1` rows shorter."""
    reach = 1
    while reach < length:
        step = min(reach, length - reach)
        values, reach = pick(values[:-step], values[step:]), reach + step
    return values


def _square(pick: np.ufunc, values: Array, radius: int) -> Array:
    return _running(pick, _running(pick, values, 2 * radius + 1).T, 2 * radius + 1).T


def grown(values: Array, radius: int) -> Array:
    """The largest value in the square round each pixel."""
    return _square(np.maximum, np.pad(values, radius), radius)


def shrunk(values: Array, radius: int) -> Array:
    return _square(np.minimum, np.pad(values, radius), radius)


def closed(values: Array, radius: int) -> Array:
    """Fills in whatever is dark and narrower than the square. Wide dark areas, and steps between areas, stay."""
    # The picture's edges are continued, so that a shadow that only just reaches into it counts as wide.
    return _square(np.minimum, _square(np.maximum, np.pad(values, 2 * radius, "edge"), radius), radius)


def straight_runs(values: Array, length: int, slopes: Array, least: int) -> Array:
    """For each pixel, the most that stays unbroken along a line through it that is `length` columns long.

    Slopes at which nothing reaches `least` are skipped.
    """
    height, width = values.shape
    margin = int(np.abs(slopes).max() * length) + 2
    # Flattened, a move along a line is one offset. The zeros round the picture keep lines from wrapping.
    stride = width + length
    flat = np.pad(values, ((margin, margin), (0, length))).ravel()
    found = np.zeros_like(flat)
    reaches = np.unique(np.minimum(2 ** np.arange(length.bit_length() + 1), length)) - 1
    for slope in slopes:
        moves = np.diff(reaches + stride * np.rint(slope * reaches).astype(int))
        runs = flat
        for move in np.abs(moves):
            runs = np.minimum(runs[:-move], runs[move:])
        if runs.max() >= least:
            runs = np.pad(runs, (0, len(flat) - len(runs)))
            for move in np.abs(moves):
                np.maximum(runs[move:], runs[:-move].copy(), out=runs[move:])
            np.maximum(found, runs, out=found)
    return found.reshape(-1, stride)[margin : margin + height, :width]
