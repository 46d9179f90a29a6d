"""The tables on a run's page: each class's scores, and the rows that went worst."""

from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.attribution import integrated_gradients
from glassnet.analysis.class_scores import ClassScores, class_scores
from glassnet.analysis.worst import worst_samples
from glassnet.compute import Array
from glassnet.data.table import Table
from glassnet.report.context import RunContext
from glassnet.report.wording import LONGEST_LABEL, origins, short
from glassnet.tasks.classification import Evaluation, class_numbers
from glassnet.training.batches import sample_weights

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
    heading: str  # What its name is: "row", an id column, or "" for its position in the split.
    name: str
    true: str
    predicted: str
    output: str  # The one that was most wrong, if a sample has several labels.
    cells: list[tuple[str, str]]  # The names and values of those that spoke most for the wrong answer.


def classes(context: RunContext) -> Classes | None:
    has_scores = not context.missing or "test_loss" in context.results  # A pretrained model has no data.
    if not (context.model.task.has_classes and has_scores) or not isinstance(
        evaluation := context.evaluation, Evaluation
    ):
        return None
    return Classes(evaluation.classes.tolist(), class_scores(evaluation), _class_weights(context))


def _class_weights(context: RunContext) -> list[float]:
    model, setting = context.model, context.run.recipe.class_weights
    if setting == "none" or context.missing:
        return []
    labels, weights = context.learnt_from.labels, np.zeros(len(model.classes))
    weights[class_numbers(labels, model.classes)] = sample_weights(setting, model.classes, labels)
    return weights.tolist()


def worst_rows(context: RunContext) -> list[Row]:
    model = context.model
    if not model.encoder.has_columns or context.missing:
        return []
    worst = worst_samples(model, context.test.inputs, context.evaluation, WORST_ROWS)
    return [_worst_row(context, position) for position in worst.tolist()]


def _worst_row(context: RunContext, position: int) -> Row:
    model, label = context.model, context.test.labels[position]
    row, signs = context.test.inputs[position : position + 1], context.evaluation.error_signs(position)
    shares = np.sum([sign * integrated_gradients(model, row, output).values for output, sign in signs.items()], axis=0)
    answers, confidences = model.predict_with_confidence(row)
    true, predicted = (short(model.answer_text(each), LONGEST_LABEL) for each in (label, answers[0]))
    if confidences is not None:
        predicted += f" ({confidences[0]:.0%})"
    output = short(model.task.output_names[next(iter(signs))]) if np.ndim(label) else ""
    cells = _telling_cells(Table.of(row), model.encoder.by_column(shares), model.schema.units)
    heading, (name,) = origins(context.test, np.array([position]))
    return Row(short(heading), short(name, LONGEST_LABEL), true, predicted, output, cells)


def _telling_cells(row: Table, shares: Array, units: dict[str, str]) -> list[tuple[str, str]]:
    names = [row.names[place] for place in np.argsort(-shares, kind="stable")[:TELLING_CELLS] if shares[place] > 0]
    texts = [row.text(name, row.cells[0, row.names.index(name)], units) or "(empty)" for name in names]
    return [(short(name, LONGEST_LABEL), short(text, LONGEST_LABEL)) for name, text in zip(names, texts, strict=True)]
