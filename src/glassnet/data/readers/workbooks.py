"""Excel's .xlsx files."""

import posixpath
import re
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from glassnet.data.samples import Parts, Request, Samples
from glassnet.data.tables.clutter import file_grid
from glassnet.data.tables.conversion import read_grid
from glassnet.data.tables.grid import Grid
from glassnet.data.tables.layout import find_layout, head_of, most_titles
from glassnet.display import counted, listed
from glassnet.errors import InputError, unknown

MOST_UNZIPPED_BYTES = 4 << 30
MOST_SHEET_CELLS = 100_000_000
_INDEXES = ("workbook.xml", "_rels/workbook.xml.rels")  # They say which member holds each sheet.


def parts(path: Path) -> Parts:
    return {"train": partial(_read, path)}


def _read(path: Path, request: Request) -> Samples:
    _check_size(path)
    try:
        book = fastexcel.read_excel(path.read_bytes())
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        sheets = {name: load(name, dtypes="string") for name in book.sheet_names}
        name = _chosen({name: sheet for name, sheet in sheets.items() if sheet.height}, path, request)
        texts = sheets[name].to_polars()
        head = head_of(([cell or "" for cell in row] for row in texts.iter_rows()), most_titles(request))
        layout = find_layout(head, str(path), request)
        numbers = load(name, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} is damaged, or is not a workbook: {str(error).splitlines()[0]}.") from error
    cells = pl.DataFrame([_exact(*pair) for pair in zip(texts, numbers, strict=True)])
    grid = file_grid(cells[layout.start :, : layout.width], layout, str(path), request)
    if request.read_version > 2 and any(grid.empty_cells.values()):
        grid = _unmerged(grid, _merged_ranges(path, name), sheets[name].selected_columns[0].absolute_index, request)
    return read_grid(grid, request)


def _merged_ranges(path: Path, sheet: str) -> list[tuple[range, range]]:
    """The rows and the columns of each, numbered from 1. The library does not give them."""
    with zipfile.ZipFile(path) as archive:
        book, links = (ElementTree.fromstring(archive.read(f"xl/{name}")) for name in _INDEXES)
        entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        content = archive.read(posixpath.normpath(posixpath.join("/xl", target))[1:])
    return [
        (range(int(top), int(bottom) + 1), range(_column_number(left), _column_number(right) + 1))
        for left, top, right, bottom in re.findall(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"', content)
    ]


def _unmerged(grid: Grid, ranges: list[tuple[range, range]], left_margin: int, request: Request) -> Grid:
    """A copy in which every cell of a merged range has its value. A workbook holds that in the first alone."""
    columns, count = dict[str, list[str | None]](), 0
    for rows, numbers in ranges:
        top, bottom = np.searchsorted(grid.rows, [rows.start, rows.stop]).tolist()
        names = grid.names[max(0, numbers.start - left_margin - 1) : max(0, numbers.stop - left_margin - 1)]
        if top == bottom or grid.rows[top] != rows.start or not names:  # It begins among the titles or the notes.
            continue
        for name in names:
            if name not in columns:
                columns[name] = grid.cells[name].to_list()
            columns[name][top:bottom] = [grid.cells[top, names[0]]] * (bottom - top)
        count += 1
    if count:
        request.notes.append(f"Gave each cell of {counted(count, 'merged range')} its value, in {listed(columns)}.")
    filled = [pl.Series(name, cells, pl.String) for name, cells in columns.items()]
    return replace(grid, cells=grid.cells.with_columns(filled))


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """A column as text, with numbers at full precision. The library's own text rounds them to nine places."""
    is_rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(is_rounded, texts).alias(texts.name)
    return exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")


def _chosen(sheets: dict[str, fastexcel.ExcelSheet], path: Path, request: Request) -> str:
    asked = request.options.sheet
    if not asked and request.schema and request.schema.sheet in sheets:
        return request.schema.sheet
    if asked in sheets:
        return asked
    if asked and (request.schema is None or len(sheets) > 1):
        raise unknown("sheet", asked, sheets)
    sizes = {name: sheet.height * sheet.width for name, sheet in sheets.items() if sheet.visible == "visible"}
    tables = [name for name, size in sizes.items() if 10 * size > max(sizes.values())]  # The rest are covers and notes.
    if not tables:
        raise InputError(f"{path} has no cells.")
    if len(tables) > 1:
        raise InputError(f"{path} has the sheets {listed(tables)}. Choose one with --sheet.")
    if len(sheets) > 1:
        request.notes.append(f"Read the sheet {tables[0]}.")
    return tables[0]


def _check_size(path: Path) -> None:
    """Refuses a workbook that is too large. A sheet is held in memory from A1 to its furthest cell."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNZIPPED_BYTES:
            raise InputError(
                f"{path} is over the limit for a workbook, {MOST_UNZIPPED_BYTES:,} bytes unzipped. Save it as CSV."
            )
        for member in filter(re.compile(r"xl/worksheets/[^/]+\.xml").match, archive.namelist()):
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(member).read(4000))
            if corner and _column_number(corner[1]) * int(corner[2]) > MOST_SHEET_CELLS:
                raise InputError(
                    f"A sheet of {path} reaches to {corner[1].decode()}{corner[2].decode()}, over the limit of "
                    f"{MOST_SHEET_CELLS:,} cells. Delete any stray cell, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
