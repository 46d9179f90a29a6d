"""A table's cells as they were written, under their columns' names."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import tidy
from glassnet.data.samples import MOST_BYTES, MOST_COLUMNS
from glassnet.data.table import numbered
from glassnet.errors import InputError

MOST_CELLS = MOST_BYTES // 8
_NO_CELLS = pl.Series(dtype=pl.String)


def check_size(name: str, columns: int, rows: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if columns * rows > MOST_CELLS:
        raise InputError(f"{name} has {rows:,} rows of {columns:,} columns, and the limit is {MOST_CELLS:,} cells.")


def column_names(header: list[str]) -> list[str]:
    return [tidy(cell) or number for cell, number in zip(header, numbered(len(header)), strict=True)]


def check_different(names: list[str], name: str, other_cure: str = "") -> None:
    if repeated := [each for each, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has several columns called {repeated[0]!r}. Give each its own name{other_cure}.")


def is_unnamed(name: str) -> bool:
    return name.startswith("column ") and name[7:].isdigit()


def renamed(cells: pl.DataFrame, names: list[str] | tuple[str, ...]) -> pl.DataFrame:
    cells = cells.clone()
    cells.columns = names
    return cells


def as_words(column: pl.Series) -> pl.Series:
    """A column as text, spelt the same whether a file or a data frame held it."""
    if column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    words = column.cast(pl.String)
    return words.fill_null("") if words.has_nulls() else words


def factorized(words: pl.Series) -> tuple[list[str], Array]:
    """The different words, as they first come, and each cell's place among them."""
    found = words.unique(maintain_order=True)
    return found.to_list(), words.cast(pl.Enum(found)).to_physical().to_numpy()


@dataclass(frozen=True)
class Grid:
    """A table's raw cells, of which an empty one is null. `rows` are the rows' numbers as the user sees them."""

    cells: pl.DataFrame
    rows: Array
    name: str
    has_header: bool = True
    separator: str = ""  # If it was text.

    def __post_init__(self) -> None:
        if not self.cells.height or not self.cells.width:
            raise InputError(f"{self.name} has no rows of data.")

    @classmethod
    def typed(cls, cells: pl.DataFrame, name: str, has_header: bool = True, first_row: int = 1) -> "Grid":
        """From a data frame, or a format that has types and no layout."""
        check_size(name, cells.width, cells.height)
        check_different(names := column_names(cells.columns), name)
        cells = renamed(cells, names)
        return cls(cells, first_row + np.arange(cells.height), name, has_header).stripped()

    @cached_property
    def names(self) -> list[str]:
        return self.cells.columns

    @cached_property
    def empty_cells(self) -> dict[str, int]:
        """The number of empty cells in each column."""
        return self.cells.null_count().row(0, named=True)

    @cached_property
    def spellings(self) -> dict[str, pl.Series]:
        """For each column of text, enough of its cells to show every spelling. Where they repeat, that is far fewer."""
        found = {}
        for name, dtype in zip(self.names, self.cells.dtypes, strict=True):
            if isinstance(dtype, pl.String):
                column = self.cells[name]
                repeats = len(column) > 1000 and column.head(2000).n_unique() < 1000
                found[name] = column.unique() if repeats else column
        return found

    @cached_property
    def parsed_dates(self) -> dict[tuple[str, str], Any]:
        """A cache for `read_dates`, by column and order."""
        return {}

    def matching(self, name: str, pattern: str) -> pl.Series:
        """Cells of this column that are text with this pattern in it: at least one of each spelling."""
        if name not in self.spellings:
            return _NO_CELLS
        return self.spellings[name].filter(self.spellings[name].str.contains(pattern))

    def stripped(self) -> "Grid":
        """A copy without blanks round its text."""
        untidy = [name for name in self.spellings if len(self.matching(name, r"^\s|\s$|^$"))]
        texts = [self.cells[name].str.strip_chars().replace("", None) for name in untidy]
        return replace(self, cells=self.cells.with_columns(texts)) if texts else self

    def where(self, is_kept: Array) -> "Grid":
        return self if is_kept.all() else replace(self, cells=self.cells.filter(is_kept), rows=self.rows[is_kept])

    @cached_property
    def used(self) -> range:
        """The places of its columns, less the nameless, empty ones at either side."""
        gaps, height = self.empty_cells, self.cells.height
        places = [place for place, name in enumerate(self.names) if gaps[name] < height or not is_unnamed(name)] or [0]
        return range(places[0], places[-1] + 1)

    def trimmed(self) -> "Grid":
        """A copy with only the `used` columns."""
        if len(self.used) == self.cells.width:
            return self
        cells = self.cells[:, self.used]
        return replace(self, cells=cells if self.has_header else renamed(cells, numbered(cells.width)))

    def fault(self, column: str, row: int | np.integer, problem: str) -> InputError:
        value = self.cells[int(row), column]
        held = "is empty" if value is None else f"holds {value!r:.60}"
        where = column if is_unnamed(column) else f"column {column!r}"
        return InputError(f"In {self.name}, row {self.rows[row]:,} of {where} {held}{problem}")
