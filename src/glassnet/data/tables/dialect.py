"""A text table's dialect: its separator and its quoting. `content` is always UTF-8."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

import polars as pl

from glassnet.data.tables.layout import HEAD_ROWS, Row, head_of
from glassnet.data.tables.numbers import is_number
from glassnet.errors import InputError

NO_SEPARATOR = "\x1f"  # For a single column.
SEPARATORS = "\t;,| "  # The earlier wins a tie, as a comma is the likelier to be part of a cell.


def rows_of(content: bytes, separator: str, forgiving: bool = False) -> Iterator[Row]:
    """The rows, by Python's slower parser. If `forgiving`, blanks that line up the columns are skipped."""
    if forgiving and separator == " ":
        content = content.replace(b"\t", b" ")
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    return csv.reader(lines, delimiter=separator, skipinitialspace=forgiving)


def find_separator(content: bytes, titles: int = 0) -> str:
    """The separator that cuts the most rows into the same number of cells, and leaves the most of them numbers.

    Numbers count for nothing if every row is left with a semicolon or a tab, as they may be halves of 1,5.
    """
    lines = b"".join(islice(io.BytesIO(content), titles, titles + HEAD_ROWS)) or content[:10_000].rpartition(b"\n")[0]
    cuts: dict[str, list[Row]] = {NO_SEPARATOR: []}
    for separator in SEPARATORS:
        with suppress(csv.Error):  # Under a wrong one, a line is one cell, which may be too long.
            if separator.encode() in lines:
                head = head_of(rows_of(lines, separator, forgiving=True))
                cuts[separator] = [row for row in head if "".join(row).strip()]
    merits = {separator: _merit(rows) for separator, rows in cuts.items()}
    best = max((each for each in merits if each != " "), key=merits.__getitem__)
    for other in (each for each in cuts if each != " "):
        if merits[other] and _last_alike(cuts[other]) > _last_alike(cuts[best]) >= len(cuts[best]) / 2:
            best = other  # It cuts the header too, where the best cuts only within cells, as at the comma of 1,5;a.
    if merits[best] and not _hides_numbers(cuts[best]):
        return best  # Blanks are then only those within words, as in "Site 1".
    return max(merits, key=merits.__getitem__)


def _last_alike(rows: list[Row]) -> int:
    """How many of the last rows have the same number of cells."""
    return sum(1 for _ in takewhile(lambda row: len(row) == len(rows[-1]) > 1, reversed(rows)))


def _hides_numbers(rows: list[Row]) -> bool:
    """Whether most rows are left with a cell that is several numbers, with blanks between them."""
    return 2 * sum(any(map(_is_several_numbers, row[:20])) for row in rows) > len(rows)


def _is_several_numbers(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and is_number(words[0]) and is_number(words[1]) and words[0][-1] != ","


def _merit(rows: list[Row]) -> float:
    rows = rows[-40:]
    with_trailing = Counter(len(row) for row in rows if len(row) > 1)
    without = Counter(len(row) if row[-1].strip() else len(row) - 1 for row in rows if len(row) > 1)
    alike = max([0, *with_trailing.values(), *without.values()])
    if 2 * alike <= len(rows):
        return 0
    cells = [cell for row in rows for cell in row[:50] if cell.strip()]
    undivided = sum(any(";" in cell or "\t" in cell for cell in row) for row in rows) == len(rows)
    return alike / len(rows) + sum(map(is_number, cells)) / len(cells) * (not undivided)


def regular(content: bytes, separator: str, name: str) -> bytes:
    """The text as Polars needs it: with one separator between cells, and quotes only round whole cells."""
    is_lined_up = separator == " " and (content[:1] == b" " or any(gap in content for gap in (b"  ", b"\n ", b"\t")))
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{separator}]*)'
    whole = rf"\A(?:{cell}(?:\r?\n|[{separator}]))*{cell}\z"
    if not is_lined_up and (b'"' not in content or pl.Series([content]).cast(pl.String).str.contains(whole).item()):
        return content
    result = io.StringIO()
    writer = csv.writer(result, delimiter=separator, lineterminator="\n")
    for number, row in enumerate(rows_of(content, separator, forgiving=True), 1):
        if any("\n" in cell and cell.count(separator) > len(row) for cell in row):
            raise InputError(f"In {name}, row {number:,} opens a quote and does not close it.")
        writer.writerow(row)
    return result.getvalue().encode()
