"""Tables as text: CSV, TSV and the like, plain or gzipped."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from glassnet.data.pixels import FEWEST_PIXELS
from glassnet.data.readers import opened
from glassnet.data.samples import Parts, Request, Samples
from glassnet.data.schema import INPUT_KINDS, NUMBER, PIXEL
from glassnet.data.tables.conversion import read_grid
from glassnet.data.tables.dialect import NO_SEPARATOR, find_separator, regular, rows_of
from glassnet.data.tables.grid import Grid, check_size
from glassnet.data.tables.label import is_label_name
from glassnet.data.tables.layout import HEAD_ROWS, Layout, find_layout
from glassnet.errors import InputError

MOST_TEXT_BYTES = 4 << 30
_SPARE_COLUMNS = 4  # A row that is too long shows in them.
_LEAST_READ = 1 << 24


def parts(path: Path) -> Parts:
    return {"train": partial(_read, path)}


def _read(path: Path, request: Request) -> Samples:
    try:
        grid = _grid(_content(path, request.reading.encoding), str(path), request)
    except (csv.Error, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {path} as a table: {str(error).splitlines()[0]}.") from error
    return read_grid(grid, request)


def _content(path: Path, encoding: str) -> bytes:
    """As UTF-8, with no byte-order mark."""
    with opened(path) as file:
        size, pieces = path.stat().st_size, list[bytes]()
        while max(size, sum(map(len, pieces))) <= MOST_TEXT_BYTES and (piece := file.read(max(size, _LEAST_READ))):
            pieces.append(piece)
    if max(size, sum(map(len, pieces))) > MOST_TEXT_BYTES:
        raise InputError(
            f"{path} is over the limit for a table as text, {MOST_TEXT_BYTES:,} bytes. Save it as parquet."
        )
    content = b"".join(pieces)
    pieces.clear()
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
    return content.rstrip(b"\x1a")


def _grid(content: bytes, name: str, request: Request) -> Grid:
    inputs = request.schema.named(*INPUT_KINDS) if request.schema else []
    is_one_column = len(inputs) == 1 and content[:1000].splitlines()[:1] == [
        inputs[0].encode()
    ]  # Then 1,5 is a number.
    separator = NO_SEPARATOR if is_one_column else find_separator(content)
    content = regular(content, separator, name)
    rows = list(islice(rows_of(content, separator), HEAD_ROWS))
    layout = find_layout(rows, name, request)
    pieces = np.array_split(np.frombuffer(content, np.uint8), 1 + len(content) // 500_000)  # Quicker than count().
    check_size(name, layout.width, sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces))

    def parse(types: dict[str, pl.DataType]) -> pl.DataFrame:
        schema = {str(place): pl.String() for place in range(layout.width + _SPARE_COLUMNS)}
        return pl.read_csv(
            content,
            has_header=False,
            separator=separator,
            skip_rows=layout.start,
            schema=schema | types,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )

    try:
        cells = parse(_types(rows, layout, separator, request))
    except pl.exceptions.ComputeError:
        cells = parse({})
    grid = Grid.of(cells[:, : layout.width], layout, name, request, separator)
    may_be_long = any(each.count() and each.str.strip_chars().ne("").any() for each in cells[:, layout.width :])
    if may_be_long or (layout.width > 1 and grid.cells[:, grid.needed_cells - 1].has_nulls()):
        _check_lengths(rows_of(content, separator), separator, layout, grid)
    return grid


def _types(rows: list[list[str]], layout: Layout, separator: str, request: Request) -> dict[str, pl.DataType]:
    """Columns that begin with plain decimals, or with bytes among many such, are quicker to parse straight to numbers.

    Whole numbers may turn out to be codes, such as 007, and labels keep their spelling, so both are left as text.
    """
    known, body = request.schema, [row for row in rows[layout.start :][:20] if len(row) >= layout.width]
    has_commas = "," in (request.reading.decimal, known and known.decimal) or (
        separator != "," and any("," in "".join(row) for row in body)
    )
    found: dict[str, pl.DataType] = {}
    for place, column in enumerate(islice(zip(*body, strict=False), layout.width)):
        name, cells = layout.names[place], " ".join(column) + " "
        is_named = is_label_name(name) or request.reading.label.casefold() in (name.casefold(), str(place + 1))
        is_known = known is None or known.kinds.get(name, NUMBER) in (NUMBER, PIXEL)
        may_be_label = place in (0, layout.width - 1) and (request.reading.label or not layout.has_header)
        if may_be_label or is_named or not is_known or request.reading.columns:
            continue
        if re.fullmatch(r"((0|[1-9]\d?|1\d\d|2[0-4]\d|25[0-5]) )+", cells) and layout.width > FEWEST_PIXELS:
            found[str(place)] = pl.UInt8()
        elif "." in cells and re.fullmatch(r"[-+.e\d ]+", cells) and not has_commas:
            found[str(place)] = pl.Float64()
    return found


def _check_lengths(rows: Iterator[list[str]], separator: str, layout: Layout, grid: Grid) -> None:
    """A short or long row has lost or gained a cell somewhere, which would put the rest in the wrong columns."""
    kept, needed = set(grid.rows.tolist()), grid.needed_cells
    for number, row in enumerate(rows, 1):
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
