"""The folder of an audit or a comparison, which may replace an earlier one and nothing else."""

from collections.abc import Mapping
from pathlib import Path

from glassnet import files
from glassnet.errors import InputError
from glassnet.model import folders
from glassnet.studies.results import TRIALS


def claim(folder: Path, kind: str, tables: Mapping[str, str]) -> Path:
    """The folder, if a page of this kind and these tables would replace only their own. Nothing is written.

    `tables` has each file's name, and how one that glassnet wrote begins.
    """
    if any(each.is_file() for each in (folder, *folder.parents)):
        raise InputError(f"{folder} is a file, or lies under one. --out takes a folder.")
    precious = [*folders.RECORDS.values(), TRIALS]
    if folders.report_kind(folder) != kind:
        precious += [folders.REPORT, folders.FIGURES]
    precious += [name for name, start in tables.items() if not _begins(folder / name, start)]
    source = "an audit" if kind == "audit" else f"a {kind}"
    for name in precious:
        if (folder / name).exists():
            raise InputError(f"{folder} already has {name}, which is not from {source}. Choose another --out.")
    for name in (folders.REPORT, *tables):
        files.check_writable(folder / name)
    return folder


def _begins(path: Path, start: str) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len(start)) == start
