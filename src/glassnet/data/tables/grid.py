"""A table's cells as they were written, under their columns' names."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import tidy
from glassnet.data.samples import MOST_BYTES, MOST_COLUMNS, Request, counted
from glassnet.data.schema import CATEGORY
from glassnet.data.table import numbered
from glassnet.errors import InputError

if TYPE_CHECKING:
    from glassnet.data.tables.layout import Layout

MOST_CELLS = MOST_BYTES // 8
_FOOT_ROWS = 20
_NO_CELLS = pl.Series(dtype=pl.String)
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def check_size(name: str, columns: int, rows: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if columns * rows > MOST_CELLS:
        raise InputError(f"{name} has {rows:,} rows of {columns:,} columns, and the limit is {MOST_CELLS:,} cells.")


def column_names(header: list[str], name: str) -> list[str]:
    names = [tidy(cell) or number for cell, number in zip(header, numbered(len(header)), strict=True)]
    if repeated := [each for each, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has several columns called {repeated[0]!r}. Give each its own name.")
    return names


def as_words(column: pl.Series) -> pl.Series:
    """A column as text, spelt the same whether a file or a data frame held it."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null("")
    return column.cast(pl.String).fill_null("")


def _spellings(column: pl.Series) -> pl.Series:
    """Enough of its cells to show every way that one is spelt. Where they repeat, that is far fewer to search."""
    return column.unique() if len(column) > 1000 and column.head(2000).n_unique() < 1000 else column


def _stripped(cells: pl.DataFrame) -> pl.DataFrame:
    is_untidy = r"^\s|\s$|^$"
    texts = [
        each.str.strip_chars().replace("", None)
        for each in cells
        if each.dtype == pl.String and _spellings(each).str.contains(is_untidy).any()
    ]
    return cells.with_columns(texts) if texts else cells


@dataclass(frozen=True)
class Grid:
    """An empty cell is null. `rows` are the rows' numbers as the user sees them."""

    cells: pl.DataFrame
    rows: Array
    name: str
    has_header: bool = True
    separator: str = ""  # If it was text.
    _spelt: dict[str, pl.Series] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not self.cells.height or not self.cells.width:
            raise InputError(f"{self.name} has no rows of data.")

    @classmethod
    def of(cls, cells: pl.DataFrame, layout: "Layout", name: str, request: Request, separator: str = "") -> "Grid":
        """From a file's rows, less those that are empty, repeat the header, or are notes at the foot."""
        cells = _stripped(cells)
        cells.columns = layout.names
        gaps = np.zeros(cells.height, int)
        for column in cells:
            gaps += column.is_null().to_numpy() if column.has_nulls() else 0
        is_kept = gaps < cells.width
        texts = [column for column in cells if column.dtype == pl.String and not _is_unnamed(column.name)]
        if layout.has_header and texts:
            is_kept &= ~np.all([column.eq_missing(column.name).to_numpy() for column in texts[:5]], axis=0)
        grid = cls(cells, layout.start + 1 + np.arange(cells.height), name, layout.has_header, separator)
        is_kept &= ~grid._notes(gaps, request)
        if not request.needs_labels and (inside := np.trim_zeros(is_kept)).size > inside.sum():
            request.notes.append(f"{name} has empty rows among the others. They get no answer and no number.")
        return grid.where(is_kept)

    @classmethod
    def typed(cls, cells: pl.DataFrame, name: str, has_header: bool = True, first_row: int = 1) -> "Grid":
        """From a data frame, or a format that has types and no layout."""
        check_size(name, cells.width, cells.height)
        cells = _stripped(cells.clone())
        cells.columns = column_names(cells.columns, name)
        return cls(cells, first_row + np.arange(cells.height), name, has_header)

    def _notes(self, gaps: Array, request: Request) -> Array:
        """Comments anywhere, and at the foot any totals, and rows with words in their first cell alone."""
        first = next((column for column in self.cells if column.null_count() < len(column)), self.cells[:, 0])
        if first.dtype != pl.String or self.cells.width - gaps[len(gaps) // 2] < 2:
            return np.zeros(len(gaps), bool)
        may_be_data = request.schema is not None and request.schema.kinds.get(first.name) == CATEGORY
        suspects = np.flatnonzero((gaps >= self.cells.width - 1) | (np.arange(len(gaps)) >= len(gaps) - _FOOT_ROWS))
        is_note, is_comment = np.zeros((2, len(gaps)), bool)
        for row, cell in zip(suspects, first.gather(suspects).fill_null(""), strict=True):
            is_words = gaps[row] == self.cells.width - 1 and re.search(
                "^[#`]" if may_be_data else r"[^\W\d]|^[#`]", cell
            )
            is_note[row] = bool(is_words or (_TOTAL.fullmatch(cell) and (first == cell).sum() == 1))
            is_comment[row] = cell.startswith("#")
        is_at_foot = np.logical_and.accumulate((is_note | (gaps == self.cells.width))[::-1])[::-1]
        found = is_note & (is_at_foot | is_comment)
        if found.any():
            request.notes.append(f"Skipped {counted(found.sum(), 'row')} of notes, from row {self.rows[found][0]:,}.")
        return found

    @property
    def texts(self) -> list[str]:
        return [name for name, kind in self.cells.schema.items() if kind == pl.String]

    def matching(self, name: str, pattern: str) -> pl.Series:
        """Cells of this column that are text with this pattern in it: at least one of each spelling."""
        if name not in self._spelt:
            column = self.cells[name]
            self._spelt[name] = _spellings(column) if column.dtype == pl.String else _NO_CELLS
        cells = self._spelt[name]
        return cells.filter(cells.str.contains(pattern)) if len(cells) else cells

    def where(self, is_kept: Array) -> "Grid":
        return self if is_kept.all() else replace(self, cells=self.cells.filter(is_kept), rows=self.rows[is_kept])

    @property
    def _used(self) -> list[int]:
        height = self.cells.height
        return [
            place for place, each in enumerate(self.cells) if each.null_count() < height or not _is_unnamed(each.name)
        ]

    @property
    def needed_cells(self) -> int:
        """In a row of the file, up to the last column that is in use."""
        return max(self._used, default=0) + 1

    def trimmed(self) -> "Grid":
        """Without the nameless, empty columns at either side."""
        cells = self.cells[:, min(self._used, default=0) : self.needed_cells]
        if not self.has_header:
            cells.columns = list(numbered(cells.width))
        return replace(self, cells=cells)

    def fault(self, column: str, row: int | np.integer, problem: str) -> InputError:
        value = self.cells[int(row), column]
        held = "is empty" if value is None else f"holds {value!r:.60}"
        where = column if _is_unnamed(column) else f"column {column!r}"
        return InputError(f"In {self.name}, row {self.rows[row]:,} of {where} {held}{problem}")


def _is_unnamed(name: str) -> bool:
    return name.startswith("column ") and name[7:].isdigit()
