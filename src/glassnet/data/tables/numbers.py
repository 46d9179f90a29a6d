"""Parses a grid's columns as numbers, written as 1,234.5 or 1.234,5, with a unit, currency or percent sign, or NA."""

import re
import unicodedata
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import FEW
from glassnet.data.samples import Request
from glassnet.data.tables.grid import Grid
from glassnet.tasks.classification import distinct

# These count as empty only among numbers. Among words, NA is Namibia.
MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "#div/0!", "--", *"?-–—."}
_CURRENCIES = "$€£¥"
_GROUPERS = r"'’\s"  # Between thousands, as well as the mark that is not the decimal one.
_OTHER_MARK = {".": ",", ",": "."}
_UNIT = r"^[-+−]?(?:[0-9.,]+\s+|[0-9]+[.,][0-9]+)([\p{L}°][\p{L}/²³]*)$"  # Not the A of 12A, which may be a code.
_CODE = r"^(0[0-9]+|[0-9]{16,})$"
_DOUBTFUL_COMMA = {  # By the version of the rules. Version 2 missed it before a unit, as in 1,125 kg.
    2: "^[^0-9]{0,2}[1-9][0-9]{0,2},[0-9]{3}[^0-9]{0,2}$",
    3: "^[^0-9]{0,3}[1-9][0-9]{0,2},[0-9]{3}[^0-9]*$",
}
_FULL_WIDTH = "[\uff01-\uff5e\uffe0-\uffe6]"
_TRAILING_MINUS = rf"^([{_CURRENCIES}]?\s*[0-9.,][0-9.,{_GROUPERS}]*)-$"


def _number(marks: str, groupers: str) -> str:
    """The pattern of a number, for Python and for Polars alike. India groups by hundreds, above the first thousand."""
    grouped = rf"[1-9][0-9]{{0,2}}([{groupers}][0-9]{{2,3}})*[{groupers}][0-9]{{3}}"
    digits = rf"(({grouped}|[0-9]+)([{marks}][0-9]*)?|[{marks}][0-9]+)([eE][-+−]?[0-9]+)?|(?i:inf|infinity)"
    return rf"^\(?[-+−]?([{_CURRENCIES}]\s*)?[-+−]?({digits})\s*[%{_CURRENCIES}]?\)?$"


_EITHER_WAY = re.compile(_number(".,", f".,{_GROUPERS}"))


def is_number(cell: str) -> bool:
    """Whether a cell is a number, under either decimal mark."""
    if cell.isdigit():
        return True
    cell = unicodedata.normalize("NFKC", cell).strip()
    return _EITHER_WAY.match(cell.removesuffix("-")) is not None


def is_text(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in MISSING


def with_plain_digits(grid: Grid) -> Grid:
    """A copy in which full-width numbers, such as １６６, are in ASCII. Words keep their spelling."""
    changed = []
    for name in grid.spellings:
        if len(grid.matching(name, _FULL_WIDTH)):
            column = grid.cells[name]
            is_word = column.str.contains(r"\p{L}") | ~column.str.contains(r"\d")
            changed.append(column.zip_with(is_word.fill_null(True), column.str.normalize("NFKC")))
    return replace(grid, cells=grid.cells.with_columns(changed)) if changed else grid


def unit_of(cells: pl.Series) -> str:
    """The unit that most of the cells end in."""
    units = cells.str.extract(_UNIT).drop_nulls()
    if units.n_unique() == 1 and len(units) > cells.count() / 2:
        return units[0]
    return "%" if 2 * cells.str.ends_with("%").sum() > cells.count() else ""


def parsed(cells: pl.Series, mark: str, unit: str) -> pl.Series:
    """The cells as numbers, or null where they are none. 12% is 0.12, as in a spreadsheet, and (5) is −5."""
    groupers = _OTHER_MARK[mark] + _GROUPERS
    written = pl.lit(cells).str.strip_suffix(unit).str.strip_chars()
    bare = written.str.replace_all(f"[{groupers}{_CURRENCIES}]", "").str.replace(r"^\((.*)\)$", "-$1")
    plain = bare.str.replace_many(["−", mark], ["-", "."]).cast(pl.Float64, strict=False)
    values = pl.select(pl.when(written.str.contains(_number(mark, groupers))).then(plain)).to_series()
    return values / 100 if unit == "%" else values


class Numbers(NamedTuple):
    values: Array  # NaN where a cell is empty or is no number.
    strays: Array = np.zeros(0, int)  # The rows whose cell is no number.
    unit: str = ""
    currencies: tuple[str, ...] = ()  # The signs that its cells have, the first to come first.

    @property
    def found(self) -> Array:
        return self.values[~np.isnan(self.values)]

    @property
    def are_whole(self) -> bool:
        return bool((self.found == self.found.round()).all())

    @property
    def has_slips(self) -> bool:
        """Whether the strays seem to be faults among measurements, and not categories such as 0, 1, 2 and 3+."""
        if not len(self.strays):
            return False
        if self.are_whole:
            return len(self.strays) <= max(1, len(self.found) / 10) and len(distinct(self.found)) > FEW
        return len(self.strays) <= len(self.found)


def has_codes(grid: Grid, name: str) -> bool:
    """Whether it has digits that would be lost as a number: 007, or more than float64 holds.

    A stray 05 among many numbers of other lengths is only a number.
    """
    found = grid.matching(name, _CODE)
    if found.is_empty():
        return False
    column = grid.cells[name].drop_nulls()
    return bool(
        (found.str.len_bytes() >= 16).any()
        or column.n_unique() <= FEW
        or column.str.len_bytes().n_unique() == 1
        or 10 * found.n_unique() > column.n_unique()
    )


def has_only_words(grid: Grid, name: str) -> bool:
    """Whether no cell has a digit before its first letter. A code such as B12 is a word."""
    return name in grid.spellings and grid.matching(name, r"^\P{L}*[0-9]").is_empty()


class NumberReader:
    """Reads each column once. What one column shows of the decimal mark settles the others."""

    def __init__(self, grid: Grid, request: Request) -> None:
        self._grid, self._request = grid, request
        self._found: dict[str, Numbers] = {}
        marked = {name: grid.matching(name, "[.,][0-9]") for name in grid.spellings}
        self._marks = {name: _own_mark(self._signed(cells.head(2000))) for name, cells in marked.items() if len(cells)}
        shown = set(self._marks.values()) - {""}
        self.decimal = request.options.decimal or (shown.pop() if len(shown) == 1 else "")

    def __getitem__(self, name: str) -> Numbers:
        if name not in self._found:
            self._found[name] = self._read(self._grid.cells[name])
        return self._found[name]

    def _read(self, column: pl.Series) -> Numbers:
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return Numbers(column.cast(pl.Float64).to_numpy())
        column = column.cast(pl.String)
        mark, values, unit = self._mark(column), column.cast(pl.Float64, strict=False), ""
        if values.null_count() == column.null_count() and mark == ".":
            return Numbers(values.to_numpy())
        currencies: list[str] = []
        if not has_only_words(self._grid, column.name):
            column = self._signed(column)
            unit = unit_of(column)
            values = parsed(column, mark, unit)
            signs = column.filter(values.is_not_null()).str.extract(f"([{_CURRENCIES}])")
            currencies = signs.drop_nulls().unique(maintain_order=True).to_list()
        unread = values.is_null() & column.is_not_null()
        is_missing = column.filter(unread).str.to_lowercase().is_in(MISSING)
        return Numbers(values.to_numpy(), unread.arg_true().filter(~is_missing).to_numpy(), unit, tuple(currencies))

    def _signed(self, cells: pl.Series) -> pl.Series:
        """With the minus of 0.7-, as accounts write it, in front."""
        return cells.str.replace(_TRAILING_MINUS, "-$1") if self._request.read_version > 2 else cells

    def _mark(self, column: pl.Series) -> str:
        if mark := self._request.options.decimal or self._marks.get(column.name):
            return mark
        schema, separator = self._request.schema, self._grid.separator
        usual = self.decimal or (schema.decimal if schema and schema.separator == separator else "")
        pattern = _DOUBTFUL_COMMA[self._request.read_version]
        if column.name not in self._marks or (doubtful := self._grid.matching(column.name, pattern)).is_empty():
            # In a workbook, a frame or a file cut by commas, 1.125 is never a thousand.
            return "." if separator in ("", ",") else usual or "."
        if usual or separator == ";":
            return usual or ","
        if any(dtype.is_float() for dtype in self._grid.cells.dtypes):
            return "."
        row = column.is_in(doubtful.implode()).arg_true()[0]
        raise self._grid.fault(
            column.name, row, ". Is that comma a decimal mark? If so, give --decimal , and if not, --decimal ."
        )


def _own_mark(marked: pl.Series) -> str:
    """The mark under which more of these cells are numbers, if either."""
    unit = unit_of(marked)
    with_point, with_comma = (parsed(marked, mark, unit).count() for mark in ".,")
    if with_point == with_comma or 2 * max(with_point, with_comma) < len(marked):
        return ""
    return "." if with_point > with_comma else ","
