"""Calibration: whether a model that is 90% sure is right 90% of the time, and the temperature that makes it so."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.nn.losses import softmax

BINS = 15
TEMPERATURES = (0.05, 20.0)  # The range that is searched.
USUAL_TEMPERATURES = (0.87, 1.0, 1.1, 1.25, 1.43, 1.67)


class Reliability(NamedTuple):
    """The samples in equal bins of confidence, from 0 to 1. Bins that hold no sample are left out."""

    bins: Array  # Each bin's number, from 0.
    counts: Array
    confidence: Array  # The mean probability of the answer that was given.
    accuracy: Array

    @property
    def ece(self) -> float:
        """The expected calibration error: the gap between confidence and accuracy, averaged over the samples."""
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.counts))


def reliability(confidences: Array, is_right: Array) -> Reliability:
    """From each sample's largest probability, and whether that answer is right."""
    places = np.clip(np.ceil(confidences * BINS) - 1, 0, BINS - 1).astype(np.intp)
    bins, members, counts = np.unique(places, return_inverse=True, return_counts=True)
    return Reliability(
        bins, counts, np.bincount(members, confidences) / counts, np.bincount(members, is_right) / counts
    )


def tempered_loss(logits: Array, true: Array) -> float:
    """The lowest cross-entropy at a few usual temperatures, which is far quicker to find than `fit_temperature`."""
    Z = np.ascontiguousarray(logits.T)  # NumPy sums long rows faster than short ones.
    Z = Z - Z.max(axis=0)
    of_true = Z[true, np.arange(len(true))].mean(dtype=float)
    return min(float(np.log(np.exp(Z / T).sum(axis=0)).mean(dtype=float) - of_true / T) for T in USUAL_TEMPERATURES)


def fit_temperature(logits: Array, true: Array) -> float:
    """The T for which softmax(logits / T) has the lowest cross-entropy (Guo and others, 2017).

    The targets are smoothed by one sample's worth. Otherwise samples that are all right would drive T to 0.
    """
    Z, smoothing = logits.astype(float), 1 / (len(true) + 1)
    target_logits = (1 - smoothing) * Z[np.arange(len(Z)), true] + smoothing * Z.mean(axis=1)
    low, high = TEMPERATURES
    for _ in range(20):  # The loss is convex in 1 / T, so bisection finds where its slope is 0.
        middle = (low * high) ** 0.5
        expected_logits = (softmax(Z / middle) * Z).sum(axis=1)
        if expected_logits.mean() > target_logits.mean():  # Too confident.
            low = middle
        else:
            high = middle
    return float(f"{middle:.4g}")
