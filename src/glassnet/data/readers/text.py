"""Tables as text: CSV, TSV and the like, plain or gzipped."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from glassnet.data.pixels import FEWEST_PIXELS
from glassnet.data.readers import opened
from glassnet.data.samples import Parts, Request, Samples
from glassnet.data.schema import NUMBER, PIXEL
from glassnet.data.tables.conversion import read_grid
from glassnet.data.tables.grid import Grid, check_size
from glassnet.data.tables.label import is_label_name
from glassnet.data.tables.layout import HEAD_ROWS, Layout, find_layout, is_number
from glassnet.errors import InputError

MOST_BYTES = 4 << 30
SEPARATORS = "\t;|, "  # The earlier wins a tie.
_HEAD_LENGTH = 8 << 20


def parts(path: Path) -> Parts:
    return {"train": partial(_read, path)}


def _read(path: Path, request: Request) -> Samples:
    try:
        grid = _grid(_text(path, request.reading.encoding), str(path), request)
    except (csv.Error, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {path} as a table: {str(error).splitlines()[0]}.") from error
    return read_grid(grid, request)


def _text(path: Path, encoding: str) -> str:
    with opened(path) as file:
        content = b"" if path.stat().st_size > MOST_BYTES else file.read(MOST_BYTES + 1)
    if not 0 < len(content) <= MOST_BYTES:
        raise InputError(f"{path} is over the limit for a table as text, {MOST_BYTES:,} bytes. Save it as parquet.")
    cure = "Name its encoding, such as --encoding cp1252 (Excel on Windows), shift-jis or utf-16."
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8").read()
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding or 'UTF-8'} text. {cure}") from error
    if "\0" in text:
        raise InputError(f"{path} is of no format that glassnet reads, or is not {encoding or 'UTF-8'} text. {cure}")
    return text.lstrip("\ufeff").rstrip("\x1a")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    text = text.replace("\t", " ") if separator == " " else text
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _separator(head: str) -> str:
    """The one that cuts the most rows into the same number of cells, and leaves the most of them numbers."""

    def merit(separator: str) -> float:
        rows = [row for row in islice(_rows(head, separator), HEAD_ROWS) if "".join(row).strip()][-40:]
        lengths = Counter(len(row) - (not row[-1].strip()) if len(row) > 2 else len(row) for row in rows[::-1])
        length, count = lengths.most_common(1)[0] if rows else (0, 0)
        cells = [cell for row in rows for cell in row[:50] if cell.strip()]
        fits = max(count, Counter(map(len, rows))[len(rows[-1])]) if rows else 0
        return (
            0
            if length < 2 or 2 * fits <= len(rows)
            else fits / len(rows) + sum(map(is_number, cells)) / (1 + len(cells))
        )

    merits = {}
    for separator in SEPARATORS:
        with suppress(csv.Error):  # Under the wrong one, a whole line is one cell, which may be too long.
            merits[separator] = merit(separator) if separator in head or separator == "\t" else 0
    return max(merits, key=merits.__getitem__, default=",")


def _is_regular(text: str, separator: str) -> bool:
    """Whether Polars can take it as it is: no columns lined up with blanks, and quotes only round whole cells."""
    if separator == " " and ("  " in text or "\n " in text or "\t" in text or text.startswith(" ")):
        return False
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{separator}]*)'
    return '"' not in text or pl.Series([text]).str.contains(rf"\A(?:{cell}[\n{separator}])*{cell}\z").item()


def _tidied(text: str, separator: str, name: str) -> str:
    """Polars reads it rightly once Python's more forgiving reader has written it out again."""
    result = io.StringIO()
    writer = csv.writer(result, delimiter=separator, lineterminator="\n")
    for number, row in enumerate(_rows(text, separator), 1):
        if any(cell.count("\n") and cell.count(separator) > len(row) for cell in row):
            raise InputError(f"In {name}, row {number:,} opens a quote and does not close it.")
        writer.writerow(row)
    return result.getvalue()


def _grid(text: str, name: str, request: Request) -> Grid:
    head = "\n".join(text[:_HEAD_LENGTH].split("\n", HEAD_ROWS)[:HEAD_ROWS])
    separator = _separator(head)
    if not _is_regular(text, separator):
        text = _tidied(text, separator, name)
    rows = list(islice(csv.reader(io.StringIO(text[: 2 * len(head) + 100_000]), delimiter=separator), HEAD_ROWS))
    layout = find_layout(rows, name, request)
    check_size(name, layout.width, text.count("\n"))
    # Polars takes the width from the first line. One more column catches any row that is too long.
    content = (separator.join(map(str, range(layout.width + 1))) + "\n" + text).encode()
    parse = partial(
        pl.read_csv, content, separator=separator, skip_rows_after_header=layout.start, truncate_ragged_lines=True,
        infer_schema=False, raise_if_empty=False,
    )  # fmt: skip
    try:
        cells = parse(schema_overrides=_types(rows, layout, separator, request))
    except pl.exceptions.ComputeError:
        cells = parse()
    grid = Grid.of(cells[:, :-1], layout, name, request, prefers_comma=separator == ";")
    last = grid.cells[:, -1]
    if cells[:, -1].str.strip_chars().fill_null("").ne("").any() or (last.has_nulls() and grid.cells.width > 1):
        _check_lengths(text, separator, layout, grid)
    return grid


def _types(rows: list[list[str]], layout: Layout, separator: str, request: Request) -> dict[str, pl.DataType]:
    """Columns that begin with plain decimals, or with bytes among many such, are quicker to parse straight to numbers.

    Whole numbers may turn out to be codes, such as 007, and labels keep their spelling, so both are left as text.
    """
    known, body = request.schema, [row for row in rows[layout.start : -1] if len(row) >= layout.width]
    has_commas = "," in (request.reading.decimal, known and known.decimal) or (
        separator != "," and any("," in "".join(row) for row in body)
    )
    found: dict[str, pl.DataType] = {}
    for place, column in enumerate(islice(zip(*body, strict=False), layout.width)):
        name, cells = layout.names[place], " ".join(column) + " "
        is_named = is_label_name(name) or request.reading.label.casefold() in (name.casefold(), str(place + 1))
        is_known = known is None or known.kinds.get(name, NUMBER) in (NUMBER, PIXEL)
        if place in (0, layout.width - 1) or is_named or not is_known or request.reading.columns:
            continue
        if re.fullmatch(r"((0|[1-9]\d?|1\d\d|2[0-4]\d|25[0-5]) )+", cells) and layout.width > FEWEST_PIXELS:
            found[str(place)] = pl.UInt8()
        elif "." in cells and re.fullmatch(r"[-+.e\d ]+", cells) and not has_commas:
            found[str(place)] = pl.Float64()
    return found


def _check_lengths(text: str, separator: str, layout: Layout, grid: Grid) -> None:
    """A short or long row has lost or gained a cell somewhere, which would put the rest in the wrong columns."""
    kept, needed = set(grid.rows.tolist()), grid.needed_cells
    for number, row in enumerate(csv.reader(io.StringIO(text), delimiter=separator), 1):
        if number in kept and (len(row) < needed or "".join(row[layout.width :]).strip()):
            is_cut = number == grid.rows[-1] and len(row) < needed
            cure = (
                "The file may be cut short."
                if is_cut
                else f"Mend it, and put quotes round any text with {separator!r}."
            )
            raise InputError(
                f"In {grid.name}, row {number:,} has {len(row):,} cells, and the others {needed:,}. {cure}"
            )
