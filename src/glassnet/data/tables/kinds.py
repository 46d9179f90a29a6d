"""What each of a training table's columns is: a number, a category, a date, free text, or of no use."""

from collections import defaultdict

import polars as pl

from glassnet.data.labels import FEW
from glassnet.data.samples import Request
from glassnet.data.schema import CATEGORY, DATE, DROP, ID, INPUT_KINDS, NUMBER, TEXT
from glassnet.data.tables.dates import may_hold_dates, read_dates
from glassnet.data.tables.grid import Grid
from glassnet.data.tables.ids import is_id, is_running_number
from glassnet.data.tables.label import column_called
from glassnet.data.tables.numbers import NumberReader, has_codes, has_only_words
from glassnet.display import listed
from glassnet.errors import InputError

MOST_CATEGORIES = 10_000
_GLANCE = 100  # Rows, which is enough to see that most columns vary.
_FEWEST_WORDS = 3  # In a cell of free text, on average.
_MOST_PHRASES = 500  # With more different ones, cells of several words are free text even if they repeat.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2,3}|\p{L}[\p{L}\p{M}'’]*(?:[\s\p{P}]*\s|\p{P}*$)"


def asked_kinds(grid: Grid, request: Request) -> dict[str, str]:
    """The kinds that --column gives. A later table need not have the columns that were dropped."""
    asked = request.options.columns.items()
    kept = {name: kind for name, kind in asked if kind.startswith((NUMBER, DATE)) or not request.schema}
    return {column_called(name, grid.names, "--column"): kind for name, kind in kept.items()}


def find_kinds(grid: Grid, given: dict[str, str], request: Request, numbers: NumberReader) -> dict[str, str]:
    """`given` are the kinds that are already known, such as the label's."""
    asked, kinds, dropped = asked_kinds(grid, request), {}, defaultdict(list)
    for name in grid.names:
        kind, reason = (given[name], "") if name in given else _kind(grid, name, asked.get(name), request, numbers)
        kinds[name] = kind
        if reason:
            dropped[reason].append(name)
    request.notes += [f"Dropped {listed(names)}: {reason}." for reason, names in dropped.items()]
    return kinds


def check_has_inputs(grid: Grid, kinds: dict[str, str], request: Request) -> None:
    if not set(INPUT_KINDS) & set(kinds.values()):
        raise InputError(
            f"{grid.name} has no column to learn from. {' '.join(request.notes)} "
            "--column NAME=category keeps one, as does =text."
        )


def _kind(grid: Grid, name: str, asked: str | None, request: Request, numbers: NumberReader) -> tuple[str, str]:
    """The kind, and the reason if it is not used."""
    column, is_current = grid.cells[name], request.read_version > 2
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return DROP, "neither numbers nor text"
    if asked and asked != CATEGORY:
        return asked.partition("-")[0], "as asked" if asked == DROP else ""
    if not asked:
        if is_current and is_running_number(grid, name) and not _holds_dates(grid, name):
            return (
                ID,
                f'an id, as it is a running number. If it is a measurement, keep it with --column "{name}=number"',
            )
        if is_id(grid, name):
            return ID, "an id"
        if _is_constant(column):
            return DROP, "the same in every row" if column.count() else "empty"
        if is_current and _holds_dates(grid, name):
            return DATE, ""
        if _holds_numbers(grid, name, numbers):
            return NUMBER, ""
    distinct = grid.spellings.get(name, column).n_unique()
    seldom_repeats = distinct > max(FEW, column.count() / 2) or distinct == len(column)
    if not asked and is_current and (seldom_repeats or distinct > _MOST_PHRASES) and _holds_prose(column):
        return TEXT, ""
    if not asked and seldom_repeats:
        return DROP, "text that seldom repeats, such as names or codes"
    if distinct > MOST_CATEGORIES:
        raise InputError(
            f"The column {name!r} has {distinct:,} categories, and the limit is {MOST_CATEGORIES:,}. "
            f'Leave it out with --column "{name}=drop".'
        )
    return CATEGORY, ""


def _is_constant(column: pl.Series) -> bool:
    return column.head(_GLANCE).n_unique() == 1 and column.n_unique() == 1


def _holds_dates(grid: Grid, name: str) -> bool:
    return may_hold_dates(grid.cells[name]) and read_dates(grid, name).fill_the_column


def _holds_prose(column: pl.Series) -> bool:
    """Whether its cells have several words. In scripts with no blanks, a few characters count as a word."""
    cells = column.drop_nulls().cast(pl.String)
    counts = cells.gather_every(1 + len(cells) // 1000).str.count_matches(_WORD)
    return counts.sum() >= _FEWEST_WORDS * max(1, len(counts))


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
