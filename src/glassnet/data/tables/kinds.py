"""What each of a training table's columns is: a number, a category, a pixel, or of no use."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from glassnet.data.labels import FEW
from glassnet.data.pixels import FEWEST_PIXELS
from glassnet.data.samples import Request, listed
from glassnet.data.schema import CATEGORY, DROP, ID, LABEL, NUMBER
from glassnet.data.tables.grid import Grid, as_words
from glassnet.data.tables.label import column_called
from glassnet.data.tables.numbers import NumberReader, has_codes
from glassnet.errors import InputError

MOST_CATEGORIES = 10_000
_ID_NAME = re.compile(r"(?i:(.*[ _.])?id|id[ _.].*|index|row|#|no\.?|unnamed: 0|__index_level_0__)|.*[a-z](Id|ID)")
_PIXEL_NAME = re.compile(r"(?i:pixel|pix|px|p)[ _.-]?\d+([_x.-]\d+)*|\d+x\d+")


def pixel_names(names: list[str]) -> list[str]:
    """Columns named such as pixel7 or 3x12, in the order of their numbers, if there are enough for an image."""
    found = [name for name in names if _PIXEL_NAME.fullmatch(name)]
    return sorted(found, key=lambda name: [*map(int, re.findall(r"\d+", name))]) if len(found) >= FEWEST_PIXELS else []


def is_id(grid: Grid, name: str) -> bool:
    """Whether each row has its own value, and the column is named as an id, or counts the rows."""
    column, is_first = grid.cells[name], name == grid.cells.columns[0]
    is_named = _ID_NAME.fullmatch(name) or (is_first and grid.has_header and name == "column 1")
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical)):
        return False
    if not is_named and [str(cell).removesuffix(".0") for cell in column.head(3)] not in (
        ["0", "1", "2"],
        ["1", "2", "3"],
    ):
        return False
    words = as_words(column)
    if is_named:
        return column.n_unique() >= 0.9 * len(column) and not words.str.contains(r"^-?\d*[.,]\d+$").any()
    numbers = words.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    return bool(len(numbers) > FEW and grid.cells.width > 2 and (np.diff(numbers) == 1).all())


def asked_kinds(grid: Grid, request: Request) -> dict[str, str]:
    """What --column says. A later table need not have the columns that were dropped."""
    asked = {name: kind for name, kind in request.reading.columns.items() if kind == NUMBER or not request.schema}
    return {column_called(name, grid.cells.columns, "--column"): kind for name, kind in asked.items()}


def find_kinds(grid: Grid, label: str, request: Request, numbers: NumberReader) -> dict[str, str]:
    names, asked = grid.cells.columns, asked_kinds(grid, request)
    kinds, dropped = {}, defaultdict(list)
    for name in names:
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
    if not asked and column.eq_missing(column[:1]).all():
        return DROP, "the same in every row" if column.count() else "empty"
    if not asked and _holds_numbers(grid, name, numbers):
        return NUMBER, ""
    distinct = column.n_unique()
    if not asked and (distinct > max(FEW, column.count() / 2) or distinct == len(column)):
        return DROP, "text that seldom repeats, such as names, codes or dates"
    if distinct > MOST_CATEGORIES:
        raise InputError(
            f"The column {name!r} has {distinct:,} categories, and the limit is {MOST_CATEGORIES:,}. "
            f'Leave it out with --column "{name}=drop".'
        )
    return CATEGORY, ""


def _holds_numbers(grid: Grid, name: str, numbers: NumberReader) -> bool:
    column = grid.cells[name]
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    if has_codes(grid, name) or grid.matching(name, "[0-9]").is_empty():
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
