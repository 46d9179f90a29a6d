"""A table whose rows name image files, as on Kaggle: finding the column of names, and the files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from glassnet.data.labels import tidy
from glassnet.data.readers.files import PICTURE_FILE, role_of, visible
from glassnet.data.samples import Request
from glassnet.data.schema import PICTURE
from glassnet.data.tables.grid import Grid, as_words
from glassnet.data.tables.kinds import asked_kinds
from glassnet.errors import InputError

_COLUMNS, _ROWS = 8, 50  # Only so many are looked at, to tell whether a table names pictures.
_DEPTH, _MOST_FOLDERS = 3, 500
_GLANCE = 500  # Entries. A folder of pictures shows one among its first few.
_FRACTION = re.compile(r"-?\d*[.,]\d+")  # A workbook's measurements come as text, and are not worth a search.

Index = dict[str, list[str]]  # Files, by each way to name them.


class NamedPictures(NamedTuple):
    column: str
    paths: list[str]  # For a name that has no file, where that was expected.


def named_pictures(grid: Grid, request: Request) -> NamedPictures | None:
    """The first column whose cells are mostly the names of pictures near the table, with or without their endings."""
    table, known = Path(grid.name), request.schema
    is_for_pictures = not known or known.named(PICTURE) or (not known.kinds and len(request.shape) > 1)
    if request.read_version < 3 or not is_for_pictures or not table.is_file():
        return None
    some = grid.cells[:: 1 + grid.cells.height // _ROWS, :_COLUMNS]
    asked = {*asked_kinds(grid, request), *request.options.labels}
    cells = {each.name: as_words(each).to_list() for each in some if each.dtype == pl.String or each.dtype.is_integer()}
    cells = {name: words for name, words in cells.items() if name not in asked and 2 * len(set(words)) > len(words)}
    cells = {name: words for name, words in cells.items() if not _mostly(map(_FRACTION.fullmatch, words))}
    spelt_out = [name for name, words in cells.items() if _mostly(map(PICTURE_FILE.search, words))]
    for index in _indexes(table, is_thorough=bool(spelt_out)) if cells else ():
        for column in spelt_out or cells:
            if _mostly(_files(word, index, table) for word in cells[column]):
                return _located(grid, column, index, table)
    if spelt_out:
        problem = f"The column {spelt_out[0]!r} names pictures, such as {cells[spelt_out[0]][0]!r}, but they are not"
        problem += f" in {table.parent} or its folders"
        if known or grid.cells.width <= 2:
            raise InputError(f"{problem}. Put them there.")
        request.notes.append(f"{problem}, so only the other columns are learnt from.")
    return None


def _mostly(found: Iterator[object]) -> bool:
    truths = list(map(bool, found))
    return 2 * sum(truths) > len(truths)


def _indexes(table: Path, is_thorough: bool) -> Iterator[Index]:
    """Ever wider. train/ and test/ may both hold a 1.jpg, so the folders of the table's own split come first."""
    role, root = role_of(table.name) or "train", table.absolute().parent
    for place in (root, root.parent) if is_thorough else (root,):
        folders = _picture_folders(place, _DEPTH if is_thorough else _DEPTH - 1)
        own = [each for each in folders if role_of(str(each.relative_to(place))) in (role, None)]
        yield _index(own, place)
        if len(own) < len(folders):
            yield _index(folders, place)


def _picture_folders(root: Path, depth: int) -> list[Path]:
    """The nearest first. Every table is looked at in this way, and so it gives up soon in a large tree."""
    found, waiting = [], [(root, depth)]
    for folder, left in islice(waiting, _MOST_FOLDERS):
        with suppress(OSError), os.scandir(folder) as scan:
            entries = [each for each in islice(scan, None if left == depth else _GLANCE) if each.name[0] not in "._"]
            if any(PICTURE_FILE.search(each.name) for each in entries):
                found.append(folder)
            waiting += sorted((Path(each), left - 1) for each in entries if left and each.is_dir())
    return found


def _index(folders: list[Path], root: Path) -> Index:
    index: Index = defaultdict(list)
    for folder in folders:
        parts = [*folder.relative_to(root).parts, ""]
        starts = ["/".join(parts[first:]) for first in range(len(parts))]
        for entry in visible(folder):
            if ending := PICTURE_FILE.search(entry.name):
                for start in starts:
                    index[tidy(start + entry.name).casefold()].append(entry.path)
                    index[tidy(start + entry.name[: ending.start()]).casefold()].append(entry.path)
    return index


def _files(name: str, index: Index, table: Path) -> list[str]:
    """A path from another machine is matched by as much of its end as fits."""
    parts = tidy(name).replace("\\", "/").split("/")
    if len(parts) > 1 and PICTURE_FILE.search(name) and os.path.isfile(path := table.parent / "/".join(parts)):  # noqa: PTH113 (it never raises)
        return [str(path)]
    endings = ("/".join(parts[first:]).casefold() for first in range(len(parts)))
    return next((index[ending] for ending in endings if ending in index), [])


def _located(grid: Grid, column: str, index: Index, table: Path) -> NamedPictures:
    paths = []
    for row, name in enumerate(as_words(grid.cells[column])):
        files = _files(name, index, table)
        if len(files) > 1:
            raise grid.fault(column, row, f", which may be {files[0]} or {files[1]}. Write its folder and its ending.")
        paths.append(files[0] if files else str(table.parent / (name or f"(row {grid.rows[row]:,})")))
    return NamedPictures(column, paths)
