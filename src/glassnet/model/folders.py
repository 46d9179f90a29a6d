"""Which files belong to a run, a study or a report, and so what may be written over.

A folder's record lists its files, and a report's page lists its figures. Anything else there is the user's.
"""

import json
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from glassnet import files
from glassnet.errors import InputError
from glassnet.model import migrations

RECORDS = {"run": "run.json", "study": "study.json"}
REPORT, FIGURES, SCORES = "report.html", "figures", "scores.safetensors"

_PAGE_MARK = re.compile(rb'<meta name="generator" content="glassnet (\w+)">')
_FIGURE_SOURCE = re.compile(rb'<p class="source">figures/(\w+)\.svg')
_OUTPUT_SUFFIXES = (".csv", ".npz", ".onnx", ".svg")


def find_record(folder: Path, kind: str) -> dict[str, Any] | None:
    """The folder's run.json or study.json, in the newest format. None, if it has none or another program's."""
    path = folder / RECORDS[kind]
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        return migrations.upgraded(record, kind, path) if migrations.kind_of(record) == kind else None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not glassnet's.") from error


def write_record(folder: Path, kind: str, facts: dict[str, Any], **json_options: Any) -> None:
    record = {"glassnet": kind, "format": migrations.FORMAT} | facts
    files.replace(folder / RECORDS[kind], json.dumps(record, **json_options) + "\n")


def own_files(folder: Path, kind: str) -> set[Path]:
    """The record of the run or study in the folder, and the files that it lists. Some may not exist."""
    record = find_record(folder, kind)
    names = [RECORDS[kind], *record["files"]] if record else []
    return {folder / Path(name).name for name in names}


def report_kind(folder: Path) -> str | None:
    """What the folder's report is of: a "run", a "study" or a "comparison". None, if glassnet did not write it."""
    if not (folder / REPORT).is_file():
        return None
    with (folder / REPORT).open("rb") as page:
        mark = _PAGE_MARK.search(page.read(1000))
    return mark[1].decode() if mark else None


def report_files(folder: Path) -> list[Path]:
    """The figures that the folder's report names, as SVG and PDF, and last the page. Some may not exist."""
    if not report_kind(folder):
        return []
    names = [name.decode() for name in _FIGURE_SOURCE.findall((folder / REPORT).read_bytes())]
    return [*(folder / FIGURES / f"{name}.{suffix}" for name in names for suffix in ("svg", "pdf")), folder / REPORT]


def check_folder(folder: Path, kind: str, names: Iterable[str]) -> None:
    """Refuses a folder in which a run or a study, with files of these names, would replace anything but its own."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file. Name a folder.")
    own = own_files(folder, kind)
    if own:
        own |= {folder / FIGURES, *report_files(folder)}
    for name in (*RECORDS.values(), *names, REPORT, FIGURES, SCORES):
        path = folder / name
        if path in own:
            files.check_writable(path)
        elif path.exists() or path.is_symlink():
            raise InputError(f"{folder} has a {name} of its own, which is not part of a {kind}. Choose another --out.")


def check_output(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuses a file that the user named, if it is read-only, one of the `inputs`, or part of a run or a study."""
    if any(_is_input(path, Path(each)) for each in inputs):
        raise InputError(f"{path} would write over an input, or the run's data. Choose another name.")
    target = path.resolve()
    for folder in target.parents[:2]:  # A figure lies one level down.
        for kind in RECORDS:
            if target in _protected_files(folder, kind):
                raise InputError(f"{path} would write over a part of the {kind} in {folder}. Choose another name.")
    files.check_writable(path)


def write_output(path: Path, content: bytes | str) -> None:
    """Writes a file that the user named. A link is followed, and a pipe or a device is written into."""
    check_output(path)
    if path.exists() and not stat.S_ISREG(path.stat().st_mode):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        files.replace(path.resolve() if path.is_symlink() else path, content)


def _protected_files(folder: Path, kind: str) -> set[Path]:
    with suppress(InputError, OSError):  # A record that cannot be read lists nothing.
        if own := own_files(folder, kind):
            return {*own, *report_files(folder), folder / REPORT, folder / SCORES}
    return set()


def _is_input(path: Path, source: Path) -> bool:
    """Within a folder of data, that is any image or the like, and any table whose name is that of a split."""
    if not path.is_file() or not source.exists():
        return False
    if not source.is_dir():
        return path.samefile(source)
    if not path.resolve().is_relative_to(source.resolve()):
        return False
    name = str(path.resolve().relative_to(source.resolve())).lower()
    return not name.endswith(_OUTPUT_SUFFIXES) or bool(re.search("train|test|val", name))
