"""Numbers as people write them: 1,234.5 or 1.234,5, with a unit, a currency or a percent sign, or left out as NA."""

from typing import NamedTuple

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import FEW
from glassnet.data.samples import Request
from glassnet.data.tables.grid import Grid

# These count as empty only among numbers. Among words, NA is Namibia.
MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "#div/0!", "--", *"?-–—."}
_UNIT = r"^[-+−]?(?:[\d.,]+\s+|\d+[.,]\d+)([\p{L}°][\p{L}/²³]*)$"  # Not the A of 12A, which may be a code.
_PLAIN = r"^[-+]?(\d+|\d*\.\d+|\d+\.)([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"


class Numbers(NamedTuple):
    values: Array  # NaN where a cell is empty or is no number.
    strays: Array  # The rows whose cell is no number.

    @property
    def found(self) -> Array:
        return self.values[~np.isnan(self.values)]

    @property
    def are_whole(self) -> bool:
        return bool((self.found == self.found.round()).all())

    @property
    def has_slips(self) -> bool:
        """Whether the strays seem to be faults among measurements, and not categories such as 0, 1, 2 and 3+."""
        if self.are_whole:
            return 0 < len(self.strays) <= max(1, len(self.found) / 10) and len(np.unique(self.found)) > FEW
        return 0 < len(self.strays) <= len(self.found)


def has_codes(grid: Grid, name: str) -> bool:
    """Whether it has digits that would be lost as a number: 007, or more than float64 holds."""
    return len(grid.matching(name, r"^(0[0-9]+|[0-9]{16,})$")) > 0


def _bare(cells: pl.Series) -> pl.Series:
    units = cells.str.extract(_UNIT)
    if units.drop_nulls().n_unique() == 1 and units.count() > cells.count() / 2:
        cells = cells.str.strip_suffix(units.drop_nulls()[0]).str.strip_chars()
    cells = cells.str.replace_all(r"\s*[$€£¥%]\s*", "").str.replace("−", "-").str.replace(r"^\((.*)\)$", "-$1")
    return cells.str.replace_all(r"[\s'’](\d{3})\b", "$1")


def _parsed(bare: pl.Series, mark: str) -> pl.Series:
    other = "," if mark == "." else "."
    is_grouped = bare.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{other}]\d{{2,3}})*[{other}]\d{{3}}([{mark}]\d*)?$")
    is_fit = is_grouped | ~bare.str.contains(other, literal=True)
    plain = bare.str.replace_all(other, "", literal=True).str.replace(mark, ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set((~(is_fit & plain.str.contains(_PLAIN))).fill_null(True), None)


class NumberReader:
    """Reads a grid's columns as numbers, each once. What one column shows of the decimal mark settles the others."""

    def __init__(self, grid: Grid, request: Request) -> None:
        self._grid, self._request = grid, request
        self._found: dict[str, Numbers] = {}
        self._marks = {name: mark for name in grid.texts if (mark := self._own_mark(name))}
        shown = set(self._marks.values())
        self.decimal = request.reading.decimal or (shown.pop() if len(shown) == 1 else "")

    def _own_mark(self, name: str) -> str:
        """The mark under which more of the column's cells are numbers."""
        marked = self._grid.matching(name, "[.,][0-9]").head(2000)
        if marked.is_empty():
            return ""
        with_point, with_comma = (_parsed(_bare(marked), mark).count() for mark in ".,")
        if with_point == with_comma or 2 * max(with_point, with_comma) < len(marked):
            return ""
        return "." if with_point > with_comma else ","

    def __getitem__(self, name: str) -> Numbers:
        if name not in self._found:
            self._found[name] = self._read(self._grid.cells[name])
        return self._found[name]

    def _read(self, column: pl.Series) -> Numbers:
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return Numbers(
                (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy(), np.zeros(0, int)
            )
        column = column.cast(pl.String)
        mark, values = self._mark(column), column.cast(pl.Float64, strict=False)
        if values.null_count() == column.null_count() and mark == ".":
            return Numbers(values.to_numpy(), np.zeros(0, int))
        if self._grid.cells[column.name].dtype == pl.String and self._grid.matching(column.name, "[0-9]").is_empty():
            return self._with_strays(column, values)
        divisors = 1 + 99 * column.str.contains("%", literal=True).cast(pl.Int8)
        return self._with_strays(column, _parsed(_bare(column), mark) / divisors)

    @staticmethod
    def _with_strays(column: pl.Series, values: pl.Series) -> Numbers:
        words = [word for word in column.filter(values.is_null()).drop_nulls().unique() if word.lower() in MISSING]
        is_stray = values.is_null() & ~column.is_in(pl.Series(words, dtype=pl.String).implode()).fill_null(True)
        return Numbers(values.to_numpy(), is_stray.arg_true().to_numpy())

    def _mark(self, column: pl.Series) -> str:
        known = self._request.schema.decimal if self._request.schema else ""
        if mark := self._request.reading.decimal or self._marks.get(column.name) or self.decimal:
            return mark
        doubtful = self._grid.matching(column.name, "^[^0-9]{0,2}[1-9][0-9]{0,2},[0-9]{3}[^0-9]{0,2}$")
        if doubtful.is_empty():
            return known or "."
        if self._grid.prefers_comma or known:
            return "," if self._grid.prefers_comma else known
        if any(each.dtype.is_float() for each in self._grid.cells):
            return "."
        row = column.is_in(doubtful.implode()).arg_true()[0]
        raise self._grid.fault(
            column.name, row, ". Is that comma a decimal mark? If so, give --decimal , and if not, --decimal ."
        )
