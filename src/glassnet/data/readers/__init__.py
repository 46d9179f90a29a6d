"""One reader for each format. Its `parts(path)` gives the ways to read the samples there.

A file is known by its first bytes, whatever its name. A reader is imported when it is needed, as some are slow to load.
"""

import gzip
import importlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from glassnet.data.nature import nature
from glassnet.data.samples import Parts
from glassnet.errors import InputError

BEST_COMPRESSION = 1032  # Deflate can shrink nothing further than this.
SIGNS = {
    rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]": "idx",
    rb"\x93NUMPY|PK.*\.npy": "arrays",
    rb"PK.*xl/workbook": "workbooks",
    rb"PAR1.*\0": "parquet",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\0\0|II\*\0|MM\0\*|RIFF....WEBP|....ftypavif|P[1-6]\s+[#\d]": "images",
    rb"(?!PK\x03\x04)": "text",
}


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, whether or not it is gzipped."""
    with path.open("rb") as raw:
        try:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # type: ignore[misc]
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError) as error:
            raise InputError(f"{path} is cut short or damaged. Fetch it again.") from error


def format_of(path: Path) -> str:
    with opened(path) as file:
        start = file.read(400)
        if start.startswith(b"PK\x03\x04"):
            start = b"PK\x03\x04" + "\n".join(zipfile.ZipFile(file).namelist()).encode()
    found = next((name for sign, name in SIGNS.items() if re.match(sign, start, re.DOTALL)), None)
    if found is None or (found == "text" and nature(start)):
        raise InputError(f"{path} is {nature(start) or 'an archive. Unpack it first, or save it as CSV or .xlsx'}.")
    return found


def parts_of(path: Path) -> Parts:
    reader = "folders" if path.is_dir() else format_of(path)
    return importlib.import_module(f"{__name__}.{reader}").parts(path)
