"""The two landmarks of double descent: the peak in test error, and the width that fits every training label."""

import math
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.studies.statistics import Estimate, estimate


class Peak(NamedTuple):
    """Places in the list of widths: the peak's, and that of the lowest error on each side of it."""

    before: int
    top: int
    after: int
    rise: Estimate
    fall: Estimate

    @property
    def is_clear(self) -> bool:
        return self.rise.is_clear and self.fall.is_clear


def highest_peak(errors: list[Array]) -> Peak | None:
    """From each width's (seeds, samples) errors, the one that stands furthest above the lowest on both of its sides.

    The three widths are picked by looking, so the intervals are widened for all the pairs that could have been.
    """
    means = np.array([estimate(each).mean for each in errors])
    known = np.flatnonzero(~np.isnan(means)).tolist()
    found, tallest = None, 0.0
    for place, top in enumerate(known[1:-1], 1):
        before, after = (min(side, key=means.__getitem__) for side in (known[:place], known[place + 1 :]))
        if (height := means[top] - max(means[before], means[after])) > tallest:
            rise, fall = (estimate(errors[top] - errors[low], math.comb(len(known), 2)) for low in (before, after))
            found, tallest = Peak(before, top, after, rise, fall), height
    return found


def interpolation_threshold(train_accuracies: list[Array]) -> int | None:
    """The place of the first width at which every seed gets every training label right."""
    return next((place for place, each in enumerate(train_accuracies) if (each == 1).all()), None)
