"""The tables on a run's page: each class's scores, and the rows that went worst."""

from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.attribution import by_column, integrated_gradients
from glassnet.analysis.class_scores import ClassScores, class_scores
from glassnet.analysis.worst import worst_samples
from glassnet.compute import Array
from glassnet.data.table import Table
from glassnet.data.tabular import TabularEncoder
from glassnet.report.subject import Subject
from glassnet.report.wording import LONGEST_LABEL, answer, short
from glassnet.tasks.classification import Evaluation
from glassnet.training.weighting import sample_weights

WORST_ROWS, TELLING_CELLS = 10, 3


class Classes(NamedTuple):
    names: list[Any]
    scores: ClassScores
    weights: list[float]  # In the training loss. There are none if all classes weigh the same.

    @property
    def means(self) -> list[float]:
        """Of precision, recall and F1, over the classes that have one."""
        return [float(np.nanmean(values)) for values in self.scores[1:]]


class Row(NamedTuple):
    position: int
    true: str
    predicted: str
    cells: list[tuple[str, str]]  # The names and values of those that spoke most for the wrong answer.


def classes(subject: Subject) -> Classes | None:
    if subject.model.is_regression or not isinstance(evaluation := subject.evaluation, Evaluation):
        return None
    return Classes(evaluation.classes.tolist(), class_scores(evaluation), _class_weights(subject))


def _class_weights(subject: Subject) -> list[float]:
    model, setting = subject.model, subject.run.recipe.class_weights
    if setting == "none" or subject.missing:
        return []
    true, weights = model.targets(subject.learnt_from.labels), np.zeros(len(model.classes))
    weights[true] = sample_weights(setting, model.classes, true)
    return weights.tolist()


def worst_rows(subject: Subject) -> list[Row]:
    model = subject.model
    if not isinstance(model.scaling, TabularEncoder) or subject.missing:
        return []
    inputs, evaluation, rows = subject.test.inputs, subject.evaluation, []
    for position in worst_samples(model, inputs, evaluation, WORST_ROWS).tolist():
        row = inputs[position : position + 1]
        true, predicted = evaluation.true[position], evaluation.predicted[position]
        if model.is_regression:
            shares = integrated_gradients(model, row).values * np.sign(predicted - true)
            texts = answer(true), answer(predicted)
        else:
            shares = integrated_gradients(model, row, predicted).values - integrated_gradients(model, row, true).values
            names = [short(name, LONGEST_LABEL) for name in model.classes[[true, predicted]].tolist()]
            texts = names[0], f"{names[1]} ({model.probabilities(row).max():.0%})"
        rows.append(Row(position, *texts, _telling_cells(Table.of(row), by_column(model.scaling, shares))))
    return rows


def _telling_cells(row: Table, shares: Array) -> list[tuple[str, str]]:
    names = [row.names[place] for place in np.argsort(-shares, kind="stable")[:TELLING_CELLS] if shares[place] > 0]
    return [(short(name, LONGEST_LABEL), _cell(row.column(name).tolist()[0])) for name in names]


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return short(value, LONGEST_LABEL) or "(empty)"
    return "(empty)" if np.isnan(value) else f"{value:.7g}"
