"""Permutation importance: which of a table's columns a model relies on."""

from typing import NamedTuple

import numpy as np

from glassnet.analysis.attribution import output_gradients
from glassnet.analysis.responses import network_inputs, slice_size
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.seeds import stream

MOST_COLUMNS, SHUFFLES = 60, 5
ROWS = (100, 2000)  # Within these bounds, as many rows are used
WORK = 10**10  # as take about this many multiply-adds in all.
_CELL_WORK = 100  # Copying and standardising a cell takes about as long as this many.


class Importance(NamedTuple):
    """The columns that were measured, the most important first."""

    names: list[str]
    drops: Array  # By how much the accuracy, or R², falls when the column is shuffled: the mean over the shuffles,
    spreads: Array  # and the standard deviation.
    rows: int  # How many were used.


def column_importance(model: Model, split: Split) -> Importance:
    """Permutation importance. Of a wide table, it measures the columns to which the output is most sensitive.

    Columns that say the same can stand in for each other, and then each alone seems to matter little.
    """
    if not model.encoder.has_columns:
        raise InputError("Only a table has columns. For images, use integrated_gradients.")
    columns = model.encoder.column_names(model.network.input_size)
    trials = min(len(columns), MOST_COLUMNS) * SHUFFLES
    row_work = model.network.multiply_adds + _CELL_WORK * len(columns)
    split = split.some(int(np.clip(WORK // (trials * row_work), *ROWS)))
    stored = model.stored(split.inputs)
    cells, rng = np.array(stored), stream(0, "importance")
    shuffled = Split(stored.with_cells(cells) if isinstance(stored, Table) else cells, split.labels)  # Shares `cells`.

    def score() -> float:
        return float(model.evaluate(shuffled).sample_scores.mean())

    whole, places = score(), _candidates(model, split)
    drops = np.empty((len(places), SHUFFLES))
    for number, place in enumerate(places):
        column = cells[:, place].copy()
        for shuffle in range(SHUFFLES):
            cells[:, place] = rng.permutation(column)
            drops[number, shuffle] = whole - score()
        cells[:, place] = column
    order = np.argsort(-drops.mean(axis=1).round(12), kind="stable")
    names = [columns[place] for place in places[order]]
    return Importance(names, drops[order].mean(axis=1), drops[order].std(axis=1, ddof=1), len(split))


def _candidates(model: Model, split: Split) -> Array:
    """The columns' places, by the mean size of gradient × input. That order also settles ties."""
    split = split.some(slice_size(model.network.input_size))
    rows = network_inputs(model, split.inputs)
    if model.task.has_class_logits:
        targets = model.targets(split.labels)
    else:  # The outputs take turns.
        targets = np.arange(len(split)) % model.network.output_size
    sensitivity = np.abs(output_gradients(model.network, rows, targets) * rows).mean(axis=0)
    return np.argsort(-model.encoder.by_column(sensitivity), kind="stable")[:MOST_COLUMNS]
