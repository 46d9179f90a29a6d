"""How a text table's cells are told apart. `content` is always UTF-8."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from glassnet.data.tables.layout import HEAD_ROWS, is_number
from glassnet.errors import InputError

NO_SEPARATOR = "\x1f"  # For a single column.
SEPARATORS = ",\t;| "  # The earlier wins a tie.
_SEVERAL_NUMBERS = re.compile(r"[-+.,\deE]*\d\.?\s+[-+.]?\d[-+.,\deE]*(\s|$)")


def rows_of(content: bytes, separator: str, forgiving: bool = False) -> Iterator[list[str]]:
    """Slowly. If `forgiving`, blanks before a cell are passed over, so columns may be lined up with them."""
    content = content.replace(b"\t", b" ") if forgiving and separator == " " else content
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    return csv.reader(lines, delimiter=separator, skipinitialspace=forgiving)


def find_separator(content: bytes) -> str:
    """The one that cuts the most rows into the same number of cells, and leaves the most of them numbers."""
    head, merits = b"".join(islice(io.BytesIO(content), HEAD_ROWS)), {NO_SEPARATOR: 0.0}
    for separator in SEPARATORS:
        with suppress(csv.Error):  # Under a wrong one, a line is one cell, which may be too long.
            if separator.encode() in head:
                merits[separator] = _merit([row for row in rows_of(head, separator, True) if "".join(row).strip()])
    best = max((each for each in merits if each != " "), key=merits.__getitem__)
    if merits[best] and not _hides_numbers(head, best):
        return best  # Blanks are then only those within words, as in "Site 1".
    return max(merits, key=merits.__getitem__)


def _hides_numbers(head: bytes, separator: str) -> bool:
    """Whether most rows are left with a cell that is several numbers, with blanks between them."""
    rows = [row for row in rows_of(head, separator, forgiving=True) if row]
    return 2 * sum(any(_SEVERAL_NUMBERS.match(cell) for cell in row[:20]) for row in rows) > len(rows)


def _merit(rows: list[list[str]]) -> float:
    rows = rows[-40:]
    with_trailing = Counter(len(row) for row in rows if len(row) > 1)
    without = Counter(len(row) - (not row[-1].strip()) for row in rows if len(row) > 1)
    alike = max([0, *with_trailing.values(), *without.values()])
    if 2 * alike <= len(rows):
        return 0
    cells = [cell for row in rows for cell in row[:50] if cell.strip()]
    return alike / len(rows) + sum(map(is_number, cells)) / len(cells)


def regular(content: bytes, separator: str, name: str) -> bytes:
    """With one separator between cells, and quotes only round whole cells, which is all that Polars reads rightly."""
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
