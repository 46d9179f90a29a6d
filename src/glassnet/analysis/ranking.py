"""How well probabilities rank the samples of a class above the others, at every threshold."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.model import Model

MOST_NUMBERS = 2_000_000  # Probabilities. Beyond them, only some of the samples are ranked.


class Ranking(NamedTuple):
    """From the highest threshold down: how many positives and how many negatives have at least that probability."""

    thresholds: Array
    hits: Array
    false_alarms: Array

    @property
    def recall(self) -> Array:
        return self.hits / self.hits[-1]

    @property
    def precision(self) -> Array:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def false_positive_rate(self) -> Array:
        return self.false_alarms / self.false_alarms[-1]

    @property
    def auc(self) -> float:
        """The area under the ROC curve: the chance that a random positive ranks above a random negative."""
        recall = np.append(0, self.recall)
        return float(np.diff(self.false_positive_rate, prepend=0) @ (recall[1:] + recall[:-1]) / 2)

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)


def ranking(probabilities: Array, is_positive: Array) -> Ranking:
    order = np.argsort(-probabilities)
    ordered = probabilities[order]
    lasts = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))  # Equal probabilities pass together.
    hits = np.cumsum(is_positive[order])[lasts]
    return Ranking(ordered[lasts], hits, lasts + 1 - hits)


def rankings(model: Model, split: Split) -> dict[str, Ranking]:
    """For each class against the rest, or each yes/no label, that some samples have and some lack.

    Of two classes it gives only the positive one.
    """
    task, names = model.task, model.task.probability_names
    split = split.some(max(100, MOST_NUMBERS // len(names)))
    probabilities, true = model.probabilities(split.inputs), model.targets(split.labels).reshape(len(split), -1)
    is_positive = true == np.arange(len(names)) if task.has_classes else true > 0
    return {
        str(names[place]): ranking(probabilities[:, place], is_positive[:, place])
        for place in task.positives
        if 0 < is_positive[:, place].sum() < len(split)
    }


def mean_auc(found: dict[str, Ranking]) -> float:
    return float(np.mean([each.auc for each in found.values()]))
