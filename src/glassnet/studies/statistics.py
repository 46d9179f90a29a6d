"""Means with 95% intervals that account for both the seeds and the test set's size."""

import math
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from glassnet import tasks
from glassnet.compute import Array
from glassnet.tasks import task

METHOD = (
    "Intervals are 95%. Their variance is that of the mean over seeds plus that of the mean over test samples, "
    "with Student's t at Welch–Satterthwaite degrees of freedom. Differences are paired by seed and by test sample."
)
_NOTES = {
    "r2": " R² is the mean of each sample's 1 − error² / variance, with the test values' variance taken as known.",
    "loss": " The loss is in nats for each token, and lower is better. The intervals take the tokens as independent.",
}


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    seeds: int

    @property
    def is_clear(self) -> bool:
        """For a difference: whether its interval leaves out 0. One seed says nothing of the next, so it never is."""
        return self.seeds > 1 and (self.low > 0 or self.high < 0)


def estimate(values: Array, comparisons: int = 1) -> Estimate:
    """From (seeds, samples) values. A seed with any NaN, from a trial that diverged, is left out.

    Give one column for a measure that has no test samples. With one seed, only the samples' variance is known.
    If this is one picked from several `comparisons`, the interval is widened to hold for them all (Bonferroni).
    """
    from scipy.special import stdtrit

    values = values[~np.isnan(values).any(axis=1)].astype(np.float64)
    if not len(values):
        return Estimate(math.nan, math.nan, math.nan, 0)
    means = [each for each in (values.mean(axis=1), values.mean(axis=0)) if len(each) > 1]
    variances = [float(each.var(ddof=1)) / len(each) for each in means]
    mean, half = float(values.mean()), 0.0
    if sum(variances):
        freedom = sum(variances) ** 2 / sum(v**2 / (len(each) - 1) for v, each in zip(variances, means, strict=True))
        half = float(stdtrit(freedom, 1 - 0.025 / comparisons)) * math.sqrt(sum(variances))
    return Estimate(mean, mean - half, mean + half, len(values))


def share(outcomes: Array) -> Estimate:
    """`estimate` for something that lies between 0 and 1."""
    found = estimate(outcomes)
    # With every sample right, or none, the variance is 0. The exact binomial bound then says what is still possible.
    doubt = 1 - 0.025 ** (1 / outcomes.shape[1]) if outcomes.shape[1] > 1 else 0.0
    return found._replace(low=max(min(found.low, 1 - doubt), 0.0), high=min(max(found.high, doubt), 1.0))


class Measure(tasks.Measure):
    @property
    def note(self) -> str:
        """What a caption says of it, after the method."""
        return _NOTES.get(self.key, "")

    def mean(self, outcomes: Array) -> Estimate:
        """From (seeds, samples) scores. R² is at most 1, but has no floor, and a loss is at least 0."""
        if self.is_share:
            return share(outcomes)
        found = estimate(outcomes)
        return found._replace(low=max(found.low, 0.0)) if self.is_loss else found._replace(high=min(found.high, 1.0))

    def difference(self, changes: Array, order: int = 1) -> Estimate:
        """From (seeds, samples) differences of scores, or with `order` 2, differences of such differences.

        Two shares differ by at most 1, so an interval ends there.
        """
        found = estimate(changes)
        if not self.is_share or not found.seeds:
            return found
        return found._replace(low=max(found.low, -float(order)), high=min(found.high, float(order)))


MEASURES = {each.key: Measure(*astuple(each)) for each in (task.LOSS, *(kind.measure for kind in tasks.TASKS.values()))}
ACCURACY, LOSS = MEASURES["accuracy"], MEASURES["loss"]
