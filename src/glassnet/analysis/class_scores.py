"""Precision, recall and F1 for each class."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.tasks.classification import Evaluation


class ClassScores(NamedTuple):
    """Each has an entry for each class. A share of nothing is NaN."""

    counts: Array  # Of samples that truly are of the class.
    precision: Array  # The share of the answers for it that are right.
    recall: Array  # The share of its samples that are found.
    f1: Array  # Their harmonic mean.


def class_scores(evaluation: Evaluation) -> ClassScores:
    true, predicted = evaluation.true, evaluation.predicted
    counts, answers, right = (
        np.bincount(numbers, minlength=len(evaluation.classes))
        for numbers in (true, predicted, true[true == predicted])
    )
    with np.errstate(invalid="ignore"):
        return ClassScores(counts, right / answers, right / counts, 2 * right / (counts + answers))
