"""What would flatter a table's score: a copy of the label, rows that belong together, and rows in the order of time."""

import re

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.groups import Groups
from glassnet.data.samples import Request
from glassnet.data.schema import CATEGORY, DATE, DROP, ID, NUMBER
from glassnet.data.tables.dates import may_hold_dates, read_dates
from glassnet.data.tables.grid import Grid, as_words, factorized
from glassnet.data.tables.ids import ID_NAME
from glassnet.data.tables.label import column_called
from glassnet.data.tables.numbers import NumberReader
from glassnet.errors import InputError

_FEWEST_ROWS = 50  # For a column to match the classes by more than chance,
_FEWEST_RARE_ROWS = 10  # with this many outside the commonest class.
_FEWEST_CODES = 20
_MOST_ROWS_PER_CODE = 30  # On average, unless the column is named for its groups. With more, it is a category.
_MOST_DISAGREEMENT = 0.1  # Of labels within a code, as a share of that between any two rows.
_GROUP_NAME = re.compile(r"(?i).*(patient|subject|participant|person|speaker|user|customer)[ _.]?(id|no|nr|number)?")
_GLANCE = 2000  # Rows, which is enough to rule out most columns.
_FEWEST_DATES = 5
_IN_ORDER = 0.95  # The share of the changes of date that go one way. A panel goes back at each new series.


def check_no_copy(grid: Grid, kinds: dict[str, str], classes: Array) -> None:
    """Refuses a column that is the classes under other names. `classes` numbers each row's class."""
    counts = np.bincount(classes)
    if len(classes) < max(_FEWEST_ROWS, 2 * len(counts)) or len(classes) - counts.max() < _FEWEST_RARE_ROWS:
        return
    firsts = np.unique(classes, return_index=True)[1][classes]  # The first row of each row's class.
    for name, kind in kinds.items():
        if kind not in (NUMBER, CATEGORY):
            continue
        column = grid.cells[name]
        is_alike = all(column[row] == column[int(firsts[row])] for row in range(_FEWEST_ROWS))  # A quick look first.
        if is_alike and column.equals(column.gather(firsts)) and column.n_unique() == len(counts):
            raise InputError(
                f"In {grid.name}, the column {name!r} is the classes under other names, so it gives the answer away. "
                f'Leave it out with --column "{name}=drop", or if it is known in advance, keep it with ={kind}.'
            )


def group_column(grid: Grid, kinds: dict[str, str], numbers: NumberReader, labels: Array, are_classes: bool) -> str:
    """The column of many codes, each on a few rows that share one label. Of several, the one with the fewest codes.

    `labels` numbers each row's label.
    """
    found: dict[str, int] = {}
    for name, kind in kinds.items():
        column, is_named = grid.cells[name], is_named_for_groups(name)
        is_plain = column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical)
        if kind not in (NUMBER, CATEGORY, DROP, ID) or not is_plain:
            continue
        may_be_measured = kind == NUMBER or (kind == DROP and _is_all_numbers(column))
        if may_be_measured:
            codes = numbers[name].values if kind == NUMBER else column.cast(pl.Float64).to_numpy()
            if not (is_named or are_classes) or (np.floor(codes[:_GLANCE]) < codes[:_GLANCE]).any():
                continue
        else:
            codes = np.where(column.is_null(), np.nan, column.hash().to_numpy() >> 11)
        if count := _count_of_groups(codes, labels, are_classes, is_named, may_be_measured):
            found[name] = count
    return min(found, key=lambda name: (found[name], not is_named_for_groups(name)), default="")


def _is_all_numbers(column: pl.Series) -> bool:
    return column.dtype != pl.Categorical and column.cast(pl.Float64, strict=False).count() == column.count()


def is_named_for_groups(name: str) -> bool:
    return bool(ID_NAME.fullmatch(name) or _GROUP_NAME.fullmatch(name))


def _count_of_groups(codes: Array, labels: Array, are_classes: bool, is_named: bool, may_be_measured: bool) -> int:
    """The number of different codes, or 0 if they are not groups. An empty cell's code is NaN."""
    early = _disagreements(codes[:_GLANCE], labels[:_GLANCE])
    if early.sum() > 3 + 2 * _MOST_DISAGREEMENT * len(early):
        return 0
    differs, filled = _disagreements(codes, labels), np.count_nonzero(~np.isnan(codes))
    count = int(filled) - len(differs)
    by_chance = len(differs) * (1 - np.sum((np.bincount(labels) / len(labels)) ** 2))
    # Enough rows must repeat a code, for it to matter and to be more than chance.
    if differs.sum() > _MOST_DISAGREEMENT * by_chance or len(differs) < len(codes) / 5 or by_chance < _FEWEST_RARE_ROWS:
        return 0
    if count < _FEWEST_CODES // (1 + is_named) or (filled > _MOST_ROWS_PER_CODE * count and not is_named):
        return 0
    of_codes = labels[np.unique(codes, return_index=True)[1][:count]]  # In the order of the codes.
    if are_classes and np.mean(np.bincount(of_codes, minlength=labels.max() + 1)[labels] > 1) < 0.5:
        return 0  # Most classes have one code, so they would be either never learnt or never tested.
    # A measurement can decide the label too, but then neighbouring values agree.
    is_erratic = np.mean(of_codes[1:] != of_codes[:-1]) >= by_chance / len(differs) / 2
    return count if is_named or not may_be_measured or (is_erratic and not differs.any()) else 0


def _disagreements(codes: Array, labels: Array) -> Array:
    """For each row whose code has come before, whether its label differs from that of the code's first row."""
    _, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True, equal_nan=False)
    return np.delete(labels != labels[firsts[numbers]], firsts)


def _numbered(column: pl.Series) -> Array:
    """A number from 0 for each row's code. Each empty cell has one of its own."""
    words, places = factorized(as_words(column))
    codes = np.where(column.is_null(), len(words) + np.arange(len(column)), places)
    return np.unique(codes, return_inverse=True)[1]


def asked_group(grid: Grid, request: Request) -> str:
    asked = request.options.group
    return column_called(asked, grid.names, "--group") if asked not in ("", "none") else ""


def find_groups(
    grid: Grid, group: str, kinds: dict[str, str], orders: dict[str, str], request: Request
) -> Groups | None:
    """How every split is to be made, which the notes then say. `orders` are those of the columns of dates."""
    codes = _numbered(grid.cells[group]) if group else None
    name, times = _times(grid, kinds, orders, request)
    if codes is not None:
        request.notes.append(
            f"Each of the {codes.max() + 1:,} codes in {group} stays on one side of every split. "
            "--group none splits by rows."
        )
        if times is not None:  # A group counts as being of the time of its first row.
            starts = np.full(codes.max() + 1, np.inf)
            np.minimum.at(starts, codes, times)
            is_spread = np.mean(starts[codes] > starts.min()) >= 0.5
            times = starts[codes] if is_spread or request.options.split else None
    if times is None:
        return None if codes is None else Groups(codes)
    reason = "" if request.options.split else "The rows are in the order of time. "
    request.notes.append(f"{reason}Every split holds out the latest rows, by {name}. --split random shuffles them.")
    return Groups(times, in_time=True)


def _times(grid: Grid, kinds: dict[str, str], orders: dict[str, str], request: Request) -> tuple[str, Array | None]:
    """The column that a split in time goes by, and each row's time. A row with no date counts as the earliest."""
    split, found = request.options.split, {}
    if split == "random":
        return "", None
    for name, kind in kinds.items():
        if kind == DATE or (kind == DROP and may_hold_dates(grid.cells[name])):
            dates = read_dates(grid, name, orders.get(name, ""))
            if dates.fill_the_column and dates.doubt is None:
                found[name] = dates.values
    chosen = [name for name, values in found.items() if _is_in_order(values)] or (list(found) if split else [])
    if chosen:
        values = found[chosen[0]]
        return chosen[0], np.where(np.isnan(values), np.nanmin(values), values)
    if found:
        request.notes.append(f"The rows are not in the order of {next(iter(found))}. To forecast, give --split time.")
    return "their order in the file", np.arange(len(grid.rows), dtype=float) if split else None


def _is_in_order(times: Array) -> bool:
    steps = np.diff(times[~np.isnan(times)])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    is_filled = len(steps) >= len(times) / 2
    return is_filled and rises + falls + 1 >= _FEWEST_DATES and max(rises, falls) >= _IN_ORDER * (rises + falls)
