"""Partial dependence: how a model's mean answer changes with one of a table's columns."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.errors import InputError, unknown
from glassnet.model.model import Model

ROWS, POINTS, MOST_CATEGORIES = 200, 25, 8


class Dependence(NamedTuple):
    cells: Array  # The values that the column was given.
    texts: list[str]  # The same, as a person would write them.
    means: Array  # (cells, outputs): the mean probabilities, or the mean of each quantity.


def partial_dependence(model: Model, split: Split, column: str) -> Dependence:
    """Gives some rows each value in turn: quantiles of a number or a date, or the commonest categories or texts."""
    if not model.encoder.has_columns:
        raise InputError("Only a table has columns. For images, use integrated_gradients.")
    stored, names = model.stored(split.inputs), model.encoder.column_names(model.network.input_size)
    table = stored if isinstance(stored, Table) else Table(tuple(names), stored)
    if column not in names:
        raise unknown("column", column, names)
    values, rows = _values(table, column), table.cells[:: 1 + len(table) // ROWS].astype(float)
    answer = model.probabilities if model.task.has_probabilities else model.predict
    means = []
    for value in values:
        rows[:, names.index(column)] = value
        means.append(answer(table.with_cells(rows)).reshape(len(rows), -1).mean(axis=0))
    return Dependence(values, [table.text(column, value, model.schema.units) for value in values], np.array(means))


def _values(table: Table, column: str) -> Array:
    cells = table.cells[:, table.names.index(column)]
    if column in table.words or column in table.texts:
        values, counts = np.unique(cells, return_counts=True)
        return values[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
    if not len(filled := cells[~np.isnan(cells)]):
        return filled
    return np.unique(np.quantile(filled, np.linspace(0.01, 0.99, POINTS), method="nearest"))
