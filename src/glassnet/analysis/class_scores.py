"""How each class does: its precision, recall and F1, and the classes with which it is confused."""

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


class ConfusedPair(NamedTuple):
    """`true` and `predicted` are positions in the classes, and `samples` positions in what was evaluated."""

    true: int
    predicted: int
    samples: Array


def confused_pairs(evaluation: Evaluation, count: int) -> list[ConfusedPair]:
    """The commonest kinds of mistake, commonest first. Taking a 4 for a 9 is another kind than a 9 for a 4."""
    size = len(evaluation.classes)
    wrong = np.flatnonzero(evaluation.true != evaluation.predicted)
    cells = evaluation.true[wrong] * size + evaluation.predicted[wrong]
    kinds, totals = np.unique(cells, return_counts=True)
    commonest = kinds[np.argsort(-totals, kind="stable")[:count]].tolist()
    return [ConfusedPair(cell // size, cell % size, wrong[cells == cell]) for cell in commonest]


def most_confused_classes(evaluation: Evaluation, count: int) -> Array:
    """The positions, in order, of the classes that are on either side of the most mistakes."""
    wrong = evaluation.true != evaluation.predicted
    involved = np.concatenate([evaluation.true[wrong], evaluation.predicted[wrong]])
    totals = np.bincount(involved, minlength=len(evaluation.classes))
    return np.sort(np.argsort(-totals, kind="stable")[:count])
