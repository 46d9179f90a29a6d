"""Excel's .xlsx files."""

import re
import zipfile
from functools import partial
from pathlib import Path

import fastexcel
import polars as pl

from glassnet.data.samples import Parts, Request, Samples
from glassnet.data.tables.clutter import file_grid
from glassnet.data.tables.conversion import read_grid
from glassnet.data.tables.layout import find_layout, head_of
from glassnet.display import listed
from glassnet.errors import InputError, unknown

MOST_UNZIPPED_BYTES = 4 << 30
MOST_SHEET_CELLS = 100_000_000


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
        layout = find_layout(head_of([cell or "" for cell in row] for row in texts.iter_rows()), str(path), request)
        numbers = load(name, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} is damaged, or is not a workbook: {str(error).splitlines()[0]}.") from error
    cells = pl.DataFrame([_exact(*pair) for pair in zip(texts, numbers, strict=True)])[layout.start :, : layout.width]
    return read_grid(file_grid(cells, layout, str(path), request), request)


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """A column as text, with numbers at full precision. The library's own text rounds them to nine places."""
    is_rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(is_rounded, texts).alias(texts.name)
    return exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")


def _chosen(sheets: dict[str, fastexcel.ExcelSheet], path: Path, request: Request) -> str:
    asked = request.reading.sheet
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
