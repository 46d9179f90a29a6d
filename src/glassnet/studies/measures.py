"""The tasks' measures, with the confidence intervals that suit each."""

from dataclasses import astuple

from glassnet import tasks
from glassnet.compute import Array
from glassnet.studies.statistics import Estimate, estimate, share


class Measure(tasks.Measure):
    def mean(self, outcomes: Array) -> Estimate:
        """From (seeds, samples) scores. R² is at most 1, but has no floor."""
        if self.is_share:
            return share(outcomes)
        found = estimate(outcomes)
        return found._replace(high=min(found.high, 1.0))

    def difference(self, changes: Array, order: int = 1) -> Estimate:
        """From (seeds, samples) differences of scores, or with `order` 2, differences of such differences.

        Two shares differ by at most 1, so an interval ends there.
        """
        found = estimate(changes)
        if not self.is_share or not found.seeds:
            return found
        return found._replace(low=max(found.low, -float(order)), high=min(found.high, float(order)))


MEASURES = {task.measure.key: Measure(*astuple(task.measure)) for task in tasks.TASKS.values()}
ACCURACY = MEASURES["accuracy"]
