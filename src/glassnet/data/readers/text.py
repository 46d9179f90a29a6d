"""Text files, plain or gzipped: tables such as CSV and TSV, or else running text."""

import codecs
import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from glassnet.data.pixels import FEWEST_PIXELS
from glassnet.data.readers import prose
from glassnet.data.readers.files import opened
from glassnet.data.samples import Parts, Request, Samples
from glassnet.data.schema import INPUT_KINDS, NUMBER, PIXEL
from glassnet.data.tables.clutter import file_grid
from glassnet.data.tables.conversion import read_grid
from glassnet.data.tables.dialect import NO_SEPARATOR, find_separator, regular, rows_of
from glassnet.data.tables.grid import MOST_CELLS, Grid, check_size
from glassnet.data.tables.label import is_label_name
from glassnet.data.tables.layout import Layout, Row, find_layout, head_of, most_titles, title_count
from glassnet.errors import InputError

MOST_TEXT_BYTES = 4 << 30
_SPARE_COLUMNS = 4  # A row that is too long shows in them.
_BYTES = {str(number) for number in range(256)}
_PLAIN_DECIMAL = set("0123456789+-.e ")


def parts(path: Path) -> Parts:
    return {"train": partial(_read, path)}


def _read(path: Path, request: Request) -> Samples:
    content = _as_utf8(_content(path), request, path)
    if prose.is_prose(path, content, request):
        return prose.samples_of(content, request)
    if not request.options.keys():
        request.other_reading = "To learn it as running text, and not as a table, give --task text."
    try:
        grid = _grid(content, str(path), request)
    except (csv.Error, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {path} as a table: {str(error).splitlines()[0]}.") from error
    if prose.is_named_as_table(path):  # Its name and its form agree, so a later fault lies elsewhere.
        request.other_reading = ""
    return read_grid(grid, request)


def _content(path: Path) -> bytes:
    size, pieces = path.stat().st_size, list[bytes]()
    with opened(path) as file:
        while size <= MOST_TEXT_BYTES and (piece := file.read(size)):  # A gzipped file takes several turns.
            pieces.append(piece)
            size = max(size, sum(map(len, pieces)))
    if size > MOST_TEXT_BYTES:
        raise InputError(
            f"{path} is over the limit for a table as text, {MOST_TEXT_BYTES:,} bytes. Save it as parquet."
        )
    return b"".join(pieces)


def _as_utf8(content: bytes, request: Request, path: Path) -> bytes:
    """For a model, UTF-8 goes before its training data's encoding. cp1252 would read such a file wrongly, unnoticed."""
    if request.schema and request.schema.encoding and not request.options.encoding:
        with suppress(InputError):
            return _decoded(content, "", path)
        return _decoded(content, request.schema.encoding, path)
    return _decoded(content, request.options.encoding, path)


def _decoded(content: bytes, encoding: str, path: Path) -> bytes:
    """The text in UTF-8, with no byte-order mark."""
    cure = "Name its encoding, such as --encoding cp1252 (Excel on Windows), shift-jis or utf-16."
    try:
        if encoding or not content.isascii():
            content = content.decode(encoding or "utf-8").lstrip("\ufeff").encode()
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding or 'UTF-8'} text. {cure}") from error
    if b"\0" in content:
        raise InputError(f"{path} is of no format that glassnet reads, or is not {encoding or 'UTF-8'} text. {cure}")
    if b"\r" in content and re.search(rb"\r(?!\n)", content):  # Line ends from an old Mac, or doubled on Windows.
        content = re.sub(rb"\r+\n?", b"\n", content)
    return content


def _grid(content: bytes, name: str, request: Request) -> Grid:
    separator = NO_SEPARATOR if _is_one_column(content, request) else find_separator(content, title_count(request))
    content = regular(content, separator, name)
    head = head_of(rows_of(content, separator), most_titles(request))
    layout = find_layout(head, name, request)
    if layout.width * len(content) > MOST_CELLS:  # Otherwise it cannot have too many lines.
        check_size(name, layout.width, _line_count(content))
    try:
        cells = _parse(content, separator, layout, _types(head, layout, separator, request))
    except pl.exceptions.ComputeError:  # A later cell is not such a number as the first were.
        cells = _parse(content, separator, layout, {})
    spares = [cells.drop_in_place(name) for name in cells.columns[layout.width :]]
    grid = file_grid(cells, layout, name, request, separator)
    may_be_long = any(spare.count() and spare.str.strip_chars().ne("").any() for spare in spares)
    may_be_short = layout.width > 1 and grid.empty_cells[grid.names[grid.used[-1]]]
    if may_be_long or may_be_short:
        _check_lengths(rows_of(content, separator), separator, layout, grid)
    return grid


def _is_one_column(content: bytes, request: Request) -> bool:
    """Whether it is headed by the model's only input. Then 1,5 is a number, and not two."""
    inputs = request.schema.named(*INPUT_KINDS) if request.schema else []
    return len(inputs) == 1 and content[:1000].splitlines()[:1] == [inputs[0].encode()]


def _line_count(content: bytes) -> int:
    """Counts the lines, several times as quickly as bytes.count."""
    pieces = np.array_split(np.frombuffer(content, np.uint8), 1 + len(content) // 500_000)
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)


def _parse(content: bytes, separator: str, layout: Layout, types: dict[int, pl.DataType]) -> pl.DataFrame:
    if content.startswith(b"x"):  # Polars takes some such text, as x^2, for a zlib stream. It skips a byte-order mark.
        content = codecs.BOM_UTF8 + content
    return pl.read_csv(
        content,
        has_header=False,
        separator=separator,
        skip_rows=layout.start,
        schema={str(place): types.get(place, pl.String()) for place in range(layout.width + _SPARE_COLUMNS)},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )


def _types(head: list[Row], layout: Layout, separator: str, request: Request) -> dict[int, pl.DataType]:
    """Columns that begin with plain decimals, or with bytes among many such, are quicker to parse straight to numbers.

    Whole numbers may turn out to be codes, such as 007, so they are left as text.
    """
    body = [row for row in head[layout.start :][:20] if len(row) >= layout.width]
    marks = request.options.decimal, request.schema.decimal if request.schema else ""
    has_commas = "," in marks or (separator != "," and any("," in "".join(row) for row in body))
    found: dict[int, pl.DataType] = {}
    for place, cells in enumerate(islice(zip(*body, strict=False), layout.width)):
        if _keeps_spelling(place, layout, request):
            continue
        if layout.width > FEWEST_PIXELS and _BYTES.issuperset(cells):
            found[place] = pl.UInt8()
        elif not has_commas and "." in (text := "".join(cells)) and _PLAIN_DECIMAL.issuperset(text):
            found[place] = pl.Float64()
    return found


def _keeps_spelling(place: int, layout: Layout, request: Request) -> bool:
    """Whether this column may hold labels or categories."""
    name, labels = layout.names[place], {label.casefold() for label in request.options.labels}
    if request.options.columns or is_label_name(name) or labels & {name.casefold(), str(place + 1)}:
        return True
    if place in (0, layout.width - 1) and (labels or not layout.has_header):
        return True
    return request.schema is not None and request.schema.kinds.get(name, NUMBER) not in (NUMBER, PIXEL)


def _check_lengths(rows: Iterator[Row], separator: str, layout: Layout, grid: Grid) -> None:
    """A short or long row has lost or gained a cell somewhere, which would put the rest in the wrong columns."""
    kept, needed = set(grid.rows.tolist()), grid.used.stop
    for number, row in enumerate(rows, 1):
        if number in kept and (len(row) < needed or "".join(row[layout.width :]).strip()):
            cure = f"Mend it, and put quotes round any text with {separator!r}."
            if number == grid.rows[-1] and len(row) < needed:
                cure = "The file may be cut short."
            raise InputError(
                f"In {grid.name}, row {number:,} has {len(row):,} cells, and the others {needed:,}. {cure}"
            )
