"""Columns that only say which row this is."""

import re

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import FEW
from glassnet.data.tables.grid import Grid, as_words, is_unnamed

_FRACTION = r"^-?[0-9]*[.,][0-9]+$"
_ROW_NUMBER_NAME = re.compile(r"(?i)index|row|#|no\.?|unnamed: 0|__index_level_0__")
ID_NAME = re.compile(r"(?i:(.*[ _.])?id|id[ _.].*)|.*[a-z](Id|ID)")
_REGULAR = 0.9  # The share of a running number's steps that are equal. Rows may have been deleted.


def is_id(grid: Grid, name: str) -> bool:
    """Whether each row has its own value, and the column is named as an id, or counts the rows from 0 or 1."""
    column = grid.cells[name]
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical)):
        return False
    is_named = ID_NAME.fullmatch(name) or _ROW_NUMBER_NAME.fullmatch(name)
    if is_named or (grid.has_header and name == grid.names[0] == "column 1"):
        return column.n_unique() >= 0.9 * len(column) and not as_words(column).str.contains(_FRACTION).any()
    return str(column[0]).removesuffix(".0") in ("0", "1") and set(_steps(grid, name).tolist()) == {1}


def is_running_number(grid: Grid, name: str) -> bool:
    """Whether it holds whole numbers that rise, or fall, by one constant step."""
    steps = _steps(grid, name)
    return len(steps) > 0 and bool(np.mean(steps == np.median(steps)) >= _REGULAR)


def _steps(grid: Grid, name: str) -> Array:
    """The steps of whole numbers that only rise or only fall. Otherwise none, as also for a table's only input."""
    column, none = grid.cells[name], np.zeros(0, int)
    if len(column) <= FEW or grid.cells.width <= 2 or not (column.dtype.is_numeric() or column.dtype == pl.String):
        return none
    first = [str(cell).removesuffix(".0") for cell in column.head(FEW).to_list()]  # They rule out nearly every column.
    if not all(re.fullmatch("[-+]?[0-9]{1,18}", cell) for cell in first) or not _one_way(np.diff([*map(int, first)])):
        return none
    numbers = as_words(column).cast(pl.Int64, strict=False)
    steps = none if numbers.has_nulls() else np.diff(numbers.to_numpy())
    return steps if _one_way(steps) else none


def _one_way(steps: Array) -> bool:
    return bool((steps > 0).all() or (steps < 0).all())


def identities(grid: Grid, unused: list[str], is_training: bool) -> dict[str, Array]:
    """A hash of each cell of the unused columns that tell one row from another, such as names and ticket numbers.

    Row numbers do not. Nor does a running id of a later file, which may begin again.
    """
    found = {}
    for name in unused:
        column = grid.cells[name]
        is_readable = column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical)
        if not is_readable or _ROW_NUMBER_NAME.fullmatch(name) or (is_unnamed(name) and is_id(grid, name)):
            continue
        if is_training or not is_running_number(grid, name):
            words = as_words(column)
            found[name] = words.cast(pl.Float64, strict=False).cast(pl.String).fill_null(words).hash().to_numpy()
    return found
