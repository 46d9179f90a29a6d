"""Writing files safely."""

import csv
import io
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from glassnet.errors import InputError


def replace(path: Path, content: bytes | str) -> None:
    """A crash leaves the old file or the new one, and never half of one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def replace_table(path: Path, text: str) -> Path:
    """Windows will not replace a file that a spreadsheet has open. The table then goes beside it. Gives where it is."""
    text = text if text.isascii() else f"\ufeff{text}"  # Without the mark, Excel does not take it for UTF-8.
    try:
        replace(path, text)
        return path
    except PermissionError:
        replace(other := path.with_stem(f"{path.stem}-new"), text)
        warnings.warn(f"{path} is in use and was left as it was. The new table is in {other}.", stacklevel=3)
        return other


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps any other training out of the folder. The system lets go of the lock if this process is killed."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"Another glassnet is training in {folder} now. Choose another --out.") from error
    with lock:
        yield


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that begins like a formula gets an apostrophe, so that a spreadsheet does not run it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()
