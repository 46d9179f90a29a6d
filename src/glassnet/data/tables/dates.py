"""Parses a grid's columns as dates, with or without a time of day."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.tables.grid import Grid, as_words, factorized
from glassnet.data.tables.numbers import MISSING

_MOST_STRAYS = 0.05  # The share of a column of dates that may be something else.
_SECONDS_IN_A_DAY = 86_400
_YEARS = 1600, 2200
_GLANCE = 9  # Cells, which is enough to see that most columns hold no dates.

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th)?"
_SHAPES = (
    r"[0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}日?",
    r"[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{2,4}",
    r"[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{4}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}",  # But not a version, such as 1.2.10.
    rf"{_DAY}[-/. ]*{_MONTH}[-/, ]*[0-9]{{2,4}}",
    rf"{_MONTH}[-/ ]{_DAY}[-/, ]+[0-9]{{2,4}}",
    rf"[0-9]{{4}}[-/ ]{_MONTH}[-/ ]{_DAY}",
    rf"(?:19|20)[0-9]{{2}}(?:[0-9]{{4}}|[-/][0-9]{{2}}|年[0-9]{{1,2}}月)|{_MONTH}[- ][0-9]{{4}}",
)
_CELL = (  # For Python and for Polars alike. A time zone is passed over, so that noon stays noon.
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{'|'.join(_SHAPES)})"
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2})[:.]?(?P<minute>[0-5][0-9])(?:[:.]?(?P<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|[-+][0-9]{2}:?[0-9]{2})?)?$"
)
_PLAIN_FORMATS = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%d-%y")
_FORMATS = {"dmy": ("%d-%m-%Y", "%d-%m-%y"), "mdy": ("%m-%d-%Y", "%m-%d-%y"), "ymd": ("%y-%m-%d",)}
_RESPELLINGS = (  # Each date becomes three parts between hyphens. A month alone stands for its first day.
    (r"([0-9])(?:st|nd|rd|th)", "${1}"),
    (r"[-/., 年月日]*([a-z]{3})[a-z]*[-/., ]*", "-${1}-"),
    (r"[-/., 年月日]+", "-"),
    (r"^-|-$", ""),
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}"),
    (r"^([0-9]{4}-[0-9]+)$", "${1}-01"),
    (r"^([a-z]+-[0-9]{4})$", "01-${1}"),
)


class Dates(NamedTuple):
    values: Array  # Days since 1970, with the time of day as the fraction. NaN where a cell is empty or is no date.
    strays: Array  # The rows whose cell is no date.
    order: str = ""  # "dmy", "mdy" or "ymd", if the cells need one.
    doubt: int | None = None  # A row that another order would read differently, if the column does not settle it.

    @property
    def fill_the_column(self) -> bool:
        found = int(np.count_nonzero(~np.isnan(self.values)))
        return found > 0 and len(self.strays) <= _MOST_STRAYS * (found + len(self.strays))


def may_hold_dates(column: pl.Series) -> bool:
    """A quick look at its first cells."""
    if not (column.dtype.is_integer() or column.dtype in (pl.String, pl.Categorical, pl.Date, pl.Datetime)):
        return False
    cells = (column.drop_nulls() if column.has_nulls() else column).head(_GLANCE).to_list()
    return any(re.match(_CELL, unicodedata.normalize("NFKC", str(cell)).lower()) for cell in cells)


def read_dates(grid: Grid, name: str, order: str = "") -> Dates:
    """With no `order`, it is the one under which the most cells are dates."""
    if (name, order) not in grid.parsed_dates:
        grid.parsed_dates[name, order] = _parsed(grid.cells[name], order)
    return grid.parsed_dates[name, order]


def _iso_times(column: pl.Series) -> Array | None:
    """The values, if every cell is as 2024-12-31 23:59:59. Such cells seldom repeat, and this is ten times as fast."""
    words = column.cast(pl.String).str.replace("T", " ", literal=True)
    times = words.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)
    if times.null_count() > column.null_count() or not times.dt.year().is_between(*_YEARS).all():
        return None
    microseconds, in_a_day = times.to_physical(), _SECONDS_IN_A_DAY * 10**6
    return (microseconds // in_a_day).to_numpy() + (microseconds % in_a_day).to_numpy() / 1e6 / _SECONDS_IN_A_DAY


def _parsed(column: pl.Series, order: str) -> Dates:
    if ":" in str(column.first(ignore_nulls=True)) and (times := _iso_times(column)) is not None:
        return Dates(times, np.zeros(0, int), order)
    spellings, places = factorized(as_words(column))
    cells = pl.Series(spellings, dtype=pl.String).str.normalize("NFKC").str.to_lowercase()
    parts = cells.str.extract_groups(_CELL).struct.unnest()
    days, day_places = factorized(parts["date"].fill_null(""))  # Many times share a day.
    written = pl.Series(days, dtype=pl.String).replace("", None)
    for pattern, replacement in _RESPELLINGS:
        written = written.str.replace_all(pattern, replacement)
    plain = _days(written, _PLAIN_FORMATS)
    rest = written.set(pl.Series(~np.isnan(plain)), None)
    found = {each: _days(rest, _FORMATS[each]) for each in ([order] if order else _FORMATS)}
    best, *rivals = _likeliest(found)
    differs = np.zeros(len(places), bool)
    for rival in rivals:
        differs |= (np.abs(found[best] - found[rival]) > 0)[day_places][places]
    values = np.fmax(plain, found[best])[day_places] + _time_of_day(parts)
    is_stray = np.isnan(values) & ~cells.is_in(MISSING | {"nat"}).to_numpy()
    order = order or (best if rest.count() else "")
    return Dates(
        values[places], np.flatnonzero(is_stray[places]), order, int(differs.argmax()) if differs.any() else None
    )


def _days(written: pl.Series, formats: tuple[str, ...]) -> Array:
    days = np.full(len(written), np.nan)
    for each in formats:
        if not (written.is_not_null().to_numpy() & np.isnan(days)).any():
            break
        dates = written.str.to_date(each, strict=False)
        is_likely = dates.dt.year().is_between(*_YEARS).fill_null(False).to_numpy()  # %Y would take 20 for a year.
        days = np.where(np.isnan(days) & is_likely, dates.to_physical().to_numpy(), days)
    return days


def _likeliest(found: dict[str, Array]) -> list[str]:
    """The orders that read the most cells."""
    counts = {order: np.count_nonzero(~np.isnan(days)) for order, days in found.items()}
    orders = [order for order, count in counts.items() if count == max(counts.values())]
    if "ymd" in orders[1:] and counts["ymd"]:
        # Nearly any 25/12/20 could begin with its year. Days that are taken for years spread over decades.
        own, other = (np.nanmax(found[order]) - np.nanmin(found[order]) for order in ("ymd", orders[0]))
        return ["ymd"] if own < other / 2 else orders[:-1] if other < own / 2 else orders
    return orders


def _time_of_day(parts: pl.DataFrame) -> Array:
    """As a share of the day."""
    hour, minute, second = (
        parts[name].cast(pl.Float64).fill_null(0).to_numpy() for name in ("hour", "minute", "second")
    )
    hour = np.where(parts["half"].is_null(), hour, hour % 12 + 12 * parts["half"].eq_missing("pm").to_numpy())
    return np.where(hour <= 24, 3600 * hour + 60 * minute + second, np.nan) / _SECONDS_IN_A_DAY


def settled(dates: Dates, grid: Grid, name: str) -> Dates:
    if dates.doubt is not None:
        raise grid.fault(
            name,
            dates.doubt,
            f', and no row shows which is the day. Give --column "{name}=date-dmy" if it comes first, '
            "=date-mdy if the month does, or =date-ymd if the year does.",
        )
    return dates
