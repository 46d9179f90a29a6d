"""Numbers as people write them: 1,234.5 or 1.234,5, with a unit, a currency or a percent sign, or left out as NA."""

import re

import polars as pl

# These count as empty only among numbers. Among words, NA is Namibia.
MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "#div/0!", "--", *"?-–—."}
_CURRENCIES = "$€£¥"
_GROUPERS = r"'’\s"  # Between thousands, as well as the mark that is not the decimal one.
_OTHER_MARK = {".": ",", ",": "."}
_UNIT = r"^[-+−]?(?:[0-9.,]+\s+|[0-9]+[.,][0-9]+)([\p{L}°][\p{L}/²³]*)$"  # Not the A of 12A, which may be a code.


def _number(marks: str, groupers: str) -> str:
    """The pattern of a number, for Python and for Polars alike. India groups by hundreds, above the first thousand."""
    grouped = rf"[1-9][0-9]{{0,2}}([{groupers}][0-9]{{2,3}})*[{groupers}][0-9]{{3}}"
    digits = rf"(({grouped}|[0-9]+)([{marks}][0-9]*)?|[{marks}][0-9]+)([eE][-+−]?[0-9]+)?|(?i:inf|infinity)"
    return rf"^\(?[-+−]?([{_CURRENCIES}]\s*)?[-+−]?({digits})\s*[%{_CURRENCIES}]?\)?$"


_EITHER_WAY = re.compile(_number(".,", f".,{_GROUPERS}"))


def is_number(cell: str) -> bool:
    """Whichever the decimal mark is."""
    return cell.isdigit() or _EITHER_WAY.match(cell.strip()) is not None


def is_text(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in MISSING


def unit_of(cells: pl.Series) -> str:
    """The one that most of the cells end in."""
    units = cells.str.extract(_UNIT).drop_nulls()
    if units.n_unique() == 1 and len(units) > cells.count() / 2:
        return units[0]
    return "%" if 2 * cells.str.ends_with("%").sum() > cells.count() else ""


def parsed(cells: pl.Series, mark: str, unit: str) -> pl.Series:
    """Null where a cell is no number with this decimal mark. 12% is 0.12, as in a spreadsheet, and (5) is −5."""
    groupers = _OTHER_MARK[mark] + _GROUPERS
    written = pl.lit(cells).str.strip_suffix(unit).str.strip_chars()
    bare = written.str.replace_all(f"[{groupers}{_CURRENCIES}]", "").str.replace(r"^\((.*)\)$", "-$1")
    plain = bare.str.replace_many(["−", mark], ["-", "."]).cast(pl.Float64, strict=False)
    values = pl.select(pl.when(written.str.contains(_number(mark, groupers))).then(plain)).to_series()
    return values / 100 if unit == "%" else values
