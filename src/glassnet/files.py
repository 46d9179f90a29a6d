"""Writing files safely."""

import csv
import io
import os
import re
import shutil
import stat
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from glassnet.errors import InputError

RETRY_PAUSES = (0.01, 0.05, 0.1, 0.3, 0.5)  # Seconds.


def replace(path: Path, content: bytes | str) -> None:
    """A crash leaves the old file or the new one, and never half of one."""
    draft = draft_of(path)
    try:
        with draft.open("wb") as file:
            _copy_mode(path, draft)  # Before a private file's content is in it.
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        move(draft, path)
    except OSError as error:
        remove(draft)
        raise OSError(error.errno, error.strerror, str(path)) from error
    except BaseException:
        remove(draft)
        raise


def draft_of(path: Path) -> Path:
    """Where a file is written before it is renamed into its place."""
    return path.with_name(f".{path.name}.{os.getpid()}.part")


def move(source: Path, target: Path) -> None:
    """Renames a file over another, whose permissions it takes."""
    _copy_mode(target, source)
    _with_retries(lambda: source.replace(target))


def remove(path: Path) -> None:
    """Deletes a file that is no longer needed. One that is in use stays, which is no reason to stop."""
    with suppress(OSError):
        _with_retries(path.unlink)


def _copy_mode(source: Path, target: Path) -> None:
    with suppress(OSError):  # There may be no such file yet, and some file systems have no modes.
        shutil.copymode(source, target)


def _with_retries(action: Callable[[], object]) -> None:
    """Windows denies access to a file while any program has it open, as an antivirus does for a moment."""
    for pause in RETRY_PAUSES:
        with suppress(PermissionError):
            action()
            return
        time.sleep(pause)
    action()


def check_writable(path: Path) -> None:
    """Renaming over a file would ignore its permissions."""
    if path.is_file() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only. Make it writable, or choose another name.")


def write_or_beside(path: Path, write: Callable[[Path], None]) -> Path:
    """Windows will not replace a table that a spreadsheet has open. The new one then goes beside it. Gives its path."""
    try:
        write(path)
        return path
    except PermissionError:
        if not path.is_file():
            raise
    endings = chain(["new"], (f"new-{number}" for number in count(2)))
    other = next(each for ending in endings if not (each := path.with_stem(f"{path.stem}-{ending}")).exists())
    write(other)
    warnings.warn(f"{path} is in use and was left as it was. The new table is in {other}.", stacklevel=3)
    return other


def replace_table(path: Path, text: str, write: Callable[[Path, str], None] = replace) -> Path:
    """Writes CSV text that a spreadsheet will open rightly, and gives where it is."""
    text = text if text.isascii() else f"\ufeff{text}"  # Without the mark, Excel does not take it for UTF-8.
    return write_or_beside(path, lambda place: write(place, text))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps any other training out of the folder. The system lets go of the lock if this process is killed."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".glassnet.lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"Another glassnet is training in {folder} now. Choose another --out.") from error
    with lock:
        yield


# Signs alone, such as + or --, and a signed number, such as -1, are not formulas.
_FORMULA = re.compile(r"[=@\t\r]|(?![-+]+\Z|[-+][0-9]*[.,]?[0-9]+\Z)[-+]")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that begins like a formula gets an apostrophe, so that a spreadsheet does not run it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue()
