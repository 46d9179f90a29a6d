"""Chooses a file's reader by its magic bytes, whatever its name. Only that reader is imported, as some load slowly."""

import importlib
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from glassnet.data.magic_bytes import describe_wrong_file
from glassnet.data.readers.files import opened
from glassnet.data.samples import Parts
from glassnet.errors import InputError

_ZIP = b"PK\x03\x04"


class Reader(NamedTuple):
    module: str
    magic: bytes  # A pattern for how its files begin. In a zip file, the names of the members come after PK.
    suffixes: str = ""  # Of the files that are taken for data, among others in a folder.


READERS = (
    Reader("idx", rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]"),
    Reader("arrays", rb"\x93NUMPY|PK.*\.npy", ".npy .npz"),
    Reader("workbooks", rb"PK.*xl/workbook", ".xlsx"),
    Reader("parquet", rb"PAR1.*\0", ".parquet"),
    Reader(
        "images", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\0\0|II\*\0|MM\0\*|RIFF....WEBP|....ftypavif|P[1-6]\s+[#\d]"
    ),
    Reader("text", rb"(?!PK\x03\x04)", ".csv .tsv .txt .dat .data"),
)


def file_parts(path: Path, as_text: bool = False) -> Parts:
    return importlib.import_module(f"{__package__}.{'text' if as_text else _reader_of(path)}").parts(path)


def is_named_as_data(name: str) -> bool:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    return any(suffix in reader.suffixes.split() for reader in READERS)


def _reader_of(path: Path) -> str:
    with opened(path) as file:
        start = file.read(400)
        if start.startswith(_ZIP):
            start = _ZIP + "\n".join(zipfile.ZipFile(file).namelist()).encode()
    found = next((reader.module for reader in READERS if re.match(reader.magic, start, re.DOTALL)), None)
    if found is None or (found == "text" and describe_wrong_file(start)):
        description = describe_wrong_file(start) or "an archive. Unpack it first, or save it as CSV or .xlsx"
        raise InputError(f"{path} is {description}.")
    return found
