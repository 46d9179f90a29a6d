"""What the readers share: listing a folder, telling a split from a name, and opening a file that may be gzipped."""

import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from glassnet.errors import InputError

BEST_COMPRESSION = 1032  # Deflate can shrink nothing further than this.
ROLES = {"train": "train|training", "test": "test|testing", "validation": "val|valid|validation"}
_JUNK = {
    "__macosx",
    "__pycache__",
    "thumbs.db",
    "desktop.ini",
    "$recycle.bin",
    "@eadir",
    "system volume information",
}
PICTURE_FILE = re.compile(r"\.(png|jpe?g|jfif|bmp|gif|p[bgpn]m|webp|tiff?|avif|hei[cf])$", re.IGNORECASE)


def visible(folder: Path | str) -> list[os.DirEntry]:
    """A folder's entries by name, without hidden files and those that Jupyter, macOS, Windows and Office add."""
    with os.scandir(folder) as entries:
        kept = [each for each in entries if not each.name.startswith((".", "~$")) and each.name.lower() not in _JUNK]
    return sorted(kept, key=lambda each: each.name)


def in_words(name: str) -> str:
    """A name in lower case, with blanks between the words of trainingSet, xtest and the like."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return re.sub(rf"(?<![a-z])([xy]?)({'|'.join(ROLES.values())})(set|data|x|y)?(?![a-z])", r"\1 \2 \3", name)


def role_of(name: str) -> str | None:
    """The split that a file or folder is named for, if any."""
    words = set(re.findall("[a-z]+", in_words(name)))
    return next((role for role, spellings in ROLES.items() if words & set(spellings.split("|"))), None)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, whether or not it is gzipped."""
    with path.open("rb") as raw:
        try:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # type: ignore[misc]
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError) as error:
            raise InputError(f"{path} is cut short or damaged. Fetch it again.") from error


def read_ahead(cached_readers: Iterable[Callable[[], object]]) -> None:
    """Calls cached readers on two threads, as unzipping releases the GIL. One that fails raises when next called."""
    with ThreadPoolExecutor(2) as pool:
        for read in cached_readers:
            pool.submit(read)
