"""What each of a training table's columns is: a number, a category, a pixel, or of no use."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from glassnet.data.labels import FEW
from glassnet.data.samples import Request
from glassnet.data.schema import CATEGORY, DROP, ID, LABEL, NUMBER
from glassnet.data.tables.grid import Grid, as_words
from glassnet.data.tables.label import column_called
from glassnet.data.tables.numbers import NumberReader, has_codes, has_only_words
from glassnet.display import listed
from glassnet.errors import InputError

MOST_CATEGORIES = 10_000
_GLANCE = 100  # Rows, which is enough to see that most columns vary.
_FRACTION = r"^-?[0-9]*[.,][0-9]+$"
_ID_NAME = re.compile(r"(?i:(.*[ _.])?id|id[ _.].*|index|row|#|no\.?|unnamed: 0|__index_level_0__)|.*[a-z](Id|ID)")


def is_id(grid: Grid, name: str) -> bool:
    """Whether each row has its own value, and the column is named as an id, or counts the rows."""
    column = grid.cells[name]
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical)):
        return False
    if _ID_NAME.fullmatch(name) or (grid.has_header and name == grid.names[0] == "column 1"):
        return column.n_unique() >= 0.9 * len(column) and not as_words(column).str.contains(_FRACTION).any()
    if len(column) <= FEW or grid.cells.width <= 2:
        return False
    if [str(column[row]).removesuffix(".0") for row in range(3)] not in (["0", "1", "2"], ["1", "2", "3"]):
        return False
    numbers = as_words(column).cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    return bool((np.diff(numbers) == 1).all())


def asked_kinds(grid: Grid, request: Request) -> dict[str, str]:
    """The kinds that --column gives. A later table need not have the columns that were dropped."""
    asked = {name: kind for name, kind in request.reading.columns.items() if kind == NUMBER or not request.schema}
    return {column_called(name, grid.names, "--column"): kind for name, kind in asked.items()}


def find_kinds(grid: Grid, label: str, request: Request, numbers: NumberReader) -> dict[str, str]:
    asked, kinds, dropped = asked_kinds(grid, request), {}, defaultdict(list)
    for name in grid.names:
        kind, reason = (LABEL, "") if name == label else _kind(grid, name, asked.get(name), numbers)
        kinds[name] = kind
        if reason:
            dropped[reason].append(name)
    request.notes += [f"Dropped {listed(names)}: {reason}." for reason, names in dropped.items()]
    if not {NUMBER, CATEGORY} & set(kinds.values()):
        raise InputError(
            f"{grid.name} has no column to learn from. {' '.join(request.notes)} --column NAME=number keeps one."
        )
    return kinds


def _kind(grid: Grid, name: str, asked: str | None, numbers: NumberReader) -> tuple[str, str]:
    """The kind, and the reason if it is not used."""
    column = grid.cells[name]
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return DROP, "neither numbers nor text"
    if asked in (NUMBER, DROP):
        return asked, "as asked" if asked == DROP else ""
    if not asked and is_id(grid, name):
        return ID, "an id"
    if not asked and _is_constant(column):
        return DROP, "the same in every row" if column.count() else "empty"
    if not asked and _holds_numbers(grid, name, numbers):
        return NUMBER, ""
    distinct = grid.spellings.get(name, column).n_unique()
    if not asked and (distinct > max(FEW, column.count() / 2) or distinct == len(column)):
        return DROP, "text that seldom repeats, such as names, codes or dates"
    if distinct > MOST_CATEGORIES:
        raise InputError(
            f"The column {name!r} has {distinct:,} categories, and the limit is {MOST_CATEGORIES:,}. "
            f'Leave it out with --column "{name}=drop".'
        )
    return CATEGORY, ""


def _is_constant(column: pl.Series) -> bool:
    return column.head(_GLANCE).n_unique() == 1 and column.n_unique() == 1


def _holds_numbers(grid: Grid, name: str, numbers: NumberReader) -> bool:
    column = grid.cells[name]
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    if has_only_words(grid, name) or has_codes(grid, name):
        return False
    strays = numbers[name].strays
    if numbers[name].has_slips:
        raise grid.fault(
            name,
            strays[0],
            f', among numbers. Mend it, or give --column "{name}=number" to take such cells as empty, '
            "or =category, or =drop.",
        )
    return len(numbers[name].found) > 0 and not len(strays)
