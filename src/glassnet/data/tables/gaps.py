"""Values that stand for an empty cell: those that the user declares, and markers such as −9999."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.tables.grid import Grid, as_words

_MARKER = re.compile(r"-?9{2,}(\.9+)?|-9{2,}8|-32768")
_FAR = 3  # A positive marker is further from the other values than this many times their range.


def without(grid: Grid, missing: Collection[str]) -> Grid:
    """A copy in which the cells that hold one of these values are empty. −9999 also matches −9999.0."""
    if not missing:
        return grid
    numbers, emptied = _as_numbers(pl.Series(list(missing))).drop_nulls().to_list(), []
    for column in grid.cells:
        if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical):
            words = as_words(column)
            is_gap = words.is_in(list(missing)) | _as_numbers(words).is_in(numbers).fill_null(False)
            if is_gap.any():
                emptied.append(pl.select(pl.when(~is_gap).then(column).alias(column.name)).to_series())
    return replace(grid, cells=grid.cells.with_columns(emptied))


def _as_numbers(words: pl.Series) -> pl.Series:
    return words.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)


def gap_marker(values: Array) -> float | None:
    """The lowest or the highest value, if it is all nines and lies far outside the others."""
    for marker in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        if not _MARKER.fullmatch(f"{marker:.12g}"):
            continue
        others = values[values != marker]
        low, high = np.fmin.reduce(others, initial=np.inf), np.fmax.reduce(others, initial=-np.inf)
        if not low < high:
            continue
        if marker < min(low, 0) and (low >= 0 or low - marker > high - low):
            return marker
        if marker > 0 and marker - high > _FAR * (high - low):
            return marker
    return None


def blank_of_ticks(values: Array) -> float | None:
    """In a column of one number and blanks, the number that a blank stands for. The mean would make the two alike."""
    tick = np.fmin.reduce(values)
    if tick != np.fmax.reduce(values) or not np.isnan(values).any():
        return None
    return float(tick == 0)
