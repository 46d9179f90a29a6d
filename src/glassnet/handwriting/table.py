"""The lines that were read, as CSV text for a spreadsheet."""

import re
from collections.abc import Iterable
from pathlib import Path

from glassnet.files import csv_text
from glassnet.handwriting.reading import TextLine

COLUMNS = ("file", "line", "text", "doubtful", "confidence", "marked")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]{1,4})?")  # A spreadsheet keeps all the digits of these.


def _as_text(cell: str) -> str:
    """A spreadsheet would make a date of 12/03, and 7 of 007. An apostrophe stops it."""
    cell = cell.encode(errors="backslashreplace").decode()  # A file's name need not be UTF-8.
    return cell if _NUMBER.fullmatch(cell) or any(map(str.isalpha, cell)) else f"'{cell}"


def to_csv(pages: Iterable[tuple[Path | str, list[TextLine]]]) -> str:
    """A row for each line, from each file's name and its reading's `lines`."""
    rows = [
        (
            _as_text(str(name)),
            number,
            _as_text(line.text),
            line.doubtful,
            round(min(each.confidence for each in line.characters), 4),
            _as_text(str(line)),
        )
        for name, lines in pages
        for number, line in enumerate(lines, 1)
    ]
    return csv_text([COLUMNS, *rows])
