"""Reading files that may be compressed."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from glassnet.errors import InputError

BEST_COMPRESSION = 1032  # Deflate can shrink nothing further than this.


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, whether or not it is gzipped."""
    with path.open("rb") as raw:
        try:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # type: ignore[misc]
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError) as error:
            raise InputError(f"{path} is cut short or damaged. Fetch it again.") from error


def read_ahead(cached_readers: Iterable[Callable[[], object]]) -> None:
    """Fills their caches two at a time, as unzipping lets another thread run. A fault shows at the next call."""
    with ThreadPoolExecutor(2) as pool:
        for read in cached_readers:
            pool.submit(read)
