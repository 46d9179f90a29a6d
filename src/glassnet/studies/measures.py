"""What a model is scored by, and how such a score is written: accuracy for classes, and R² for a quantity."""

from typing import NamedTuple

from glassnet.compute import Array
from glassnet.studies.statistics import Estimate, estimate, share


class Measure(NamedTuple):
    key: str  # As in results, histories and files.
    name: str
    is_share: bool  # A share is written in percent, and a change of it in points.

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    @property
    def prefix(self) -> str:
        """What goes before a score that would otherwise be a bare number."""
        return "" if self.is_share else f"{self.name} "

    @property
    def unit(self) -> str:
        """What follows the number of a change."""
        return " points" if self.is_share else " in R²"

    @property
    def unit_of_size(self) -> str:
        """The same, in a sentence that has already named the measure."""
        return " points" if self.is_share else ""

    def number(self, value: float, digits: int = 2, sign: str = "") -> str:
        """With no unit. `digits` are those after the point of a percentage."""
        return f"{100 * value:{sign}z.{digits}f}" if self.is_share else f"{value:{sign}z.{max(3, digits + 1)}f}"

    def text(self, value: float, digits: int = 2) -> str:
        return self.number(value, digits) + ("%" if self.is_share else "")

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


ACCURACY, R2 = Measure("accuracy", "accuracy", True), Measure("r2", "R²", False)
MEASURES = {measure.key: measure for measure in (ACCURACY, R2)}
