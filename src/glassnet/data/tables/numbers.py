"""Numbers as people write them: 1,234.5 or 1.234,5, with a unit, a currency or a percent sign, or left out as NA."""

from typing import NamedTuple

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import FEW, distinct
from glassnet.data.samples import Request
from glassnet.data.tables.grid import Grid

# These count as empty only among numbers. Among words, NA is Namibia.
MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "#div/0!", "--", *"?-–—."}
_UNIT = r"^[-+−]?(?:[\d.,]+\s+|\d+[.,]\d+)([\p{L}°][\p{L}/²³]*)$"  # Not the A of 12A, which may be a code.
_PLAIN = r"^[-+]?(\d+|\d*\.\d+|\d+\.)([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"


class Numbers(NamedTuple):
    values: Array  # NaN where a cell is empty or is no number.
    strays: Array  # The rows whose cell is no number.
    unit: str = ""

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
            return 0 < len(self.strays) <= max(1, len(self.found) / 10) and len(distinct(self.found)) > FEW
        return 0 < len(self.strays) <= len(self.found)


def has_codes(grid: Grid, name: str) -> bool:
    """Whether it has digits that would be lost as a number: 007, or more than float64 holds.

    A stray 05 among many numbers of other lengths is only a number.
    """
    found = grid.matching(name, r"^(0[0-9]+|[0-9]{16,})$")
    if found.is_empty():
        return False
    column = grid.cells[name].drop_nulls()
    is_long = found.str.len_bytes().to_numpy().max() >= 16
    return bool(
        is_long
        or column.n_unique() <= FEW
        or column.str.len_bytes().n_unique() == 1
        or 10 * found.n_unique() > column.n_unique()
    )


def _unit(cells: pl.Series) -> str:
    """The one that most of the cells end in."""
    units = cells.str.extract(_UNIT).drop_nulls()
    if units.n_unique() == 1 and len(units) > cells.count() / 2:
        return units[0]
    return "%" if 2 * cells.str.ends_with("%").sum() > cells.count() else ""


def _bare(cells: pl.Series, unit: str) -> pl.Series:
    cells = cells.str.strip_suffix(unit).str.strip_chars().str.replace_all(r"\s*[$€£¥]\s*", "")
    cells = cells.str.replace("−", "-").str.replace(r"^\((.*)\)$", "-$1")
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
        with_point, with_comma = (_parsed(_bare(marked, _unit(marked)), mark).count() for mark in ".,")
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
        unit = _unit(column)
        values = _parsed(_bare(column, unit), mark) / (100 if unit == "%" else 1)  # As a spreadsheet holds it.
        return self._with_strays(column, values)._replace(unit=unit)

    @staticmethod
    def _with_strays(column: pl.Series, values: pl.Series) -> Numbers:
        words = [word for word in column.filter(values.is_null()).drop_nulls().unique() if word.lower() in MISSING]
        is_stray = values.is_null() & ~column.is_in(pl.Series(words, dtype=pl.String).implode()).fill_null(True)
        return Numbers(values.to_numpy(), is_stray.arg_true().to_numpy())

    def _mark(self, column: pl.Series) -> str:
        if mark := self._request.reading.decimal or self._marks.get(column.name):
            return mark
        schema, separator = self._request.schema, self._grid.separator
        usual = self.decimal or (schema.decimal if schema and schema.separator == separator else "")
        doubtful = self._grid.matching(column.name, "^[^0-9]{0,2}[1-9][0-9]{0,2},[0-9]{3}[^0-9]{0,2}$")
        if doubtful.is_empty():  # In a workbook, a frame or a file cut by commas, 1.125 is never a thousand.
            return "." if separator in ("", ",") else usual or "."
        if usual or separator == ";":
            return usual or ","
        if any(each.dtype.is_float() for each in self._grid.cells):
            return "."
        row = column.is_in(doubtful.implode()).arg_true()[0]
        raise self._grid.fault(
            column.name, row, ". Is that comma a decimal mark? If so, give --decimal , and if not, --decimal ."
        )
