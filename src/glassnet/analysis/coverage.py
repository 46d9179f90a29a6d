"""Selective prediction: the accuracy that a model gains by answering only when it is confident."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import Array


class Coverage(NamedTuple):
    """For each threshold, how many samples have at least that confidence, and the accuracy on those."""

    thresholds: Array
    answered: Array
    accuracy: Array


def coverage(confidences: Array, is_right: Array, points: int = 200) -> Coverage:
    """The thresholds are quantiles of the confidences, and so suit any model: one may seldom be over 0.9 sure,
    and another mostly over 0.99. The first lets every sample through."""
    order = np.argsort(confidences)
    ranked, right_from = confidences[order], np.cumsum(is_right[order][::-1])[::-1]
    thresholds = np.unique(ranked[np.arange(points) * len(ranked) // points])
    firsts = np.searchsorted(ranked, thresholds)
    answered = len(ranked) - firsts
    return Coverage(thresholds, answered, right_from[firsts] / answered)
