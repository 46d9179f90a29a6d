"""Image files: one, a folder of them, or a folder of them for each class."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from glassnet.data.labels import are_text, from_words
from glassnet.data.readers.files import PICTURE_FILE, visible
from glassnet.data.samples import UNLABELLED, Ids, Parts, Request, Samples
from glassnet.data.schema import Schema
from glassnet.data.stacking import stack_pictures
from glassnet.display import counted, listed
from glassnet.errors import InputError
from glassnet.tasks.classification import MOST_CLASSES

_DEEPEST = 8  # Folders within a class's. A link may lead round in a circle.


def parts(path: Path) -> Parts:
    return {"train": partial(_read, path)}


def _files(folder: Path | str, depth: int = 0) -> Iterator[str]:
    for entry in visible(folder):
        if not entry.is_dir():
            yield entry.path
        elif depth < _DEEPEST and not (depth and entry.is_symlink()):
            yield from _files(entry.path, depth + 1)


def picture_files(path: Path) -> list[str]:
    """The pictures in a folder and its subfolders, or else the one file."""
    return [file for file in _files(path) if PICTURE_FILE.search(file)] if path.is_dir() else [str(path)]


def _read(path: Path, request: Request) -> Samples:
    if path.is_dir() and request.needs_labels and (classes := _classes(path, request)):
        return _labelled(classes, request)
    files = picture_files(path)
    if not files:
        raise InputError(f"{path} holds no data: no IDX files, tables, arrays or images.")
    if request.needs_labels:
        return UNLABELLED
    images, kept, white = stack_pictures(files, request)
    return Samples(images, schema=Schema(white=white), ids=Ids("file", files, kept))


def _classes(folder: Path, request: Request) -> dict[str, list[str]]:
    entries = visible(folder)
    inner = [each for each in entries if each.is_dir()]
    if len(inner) > MOST_CLASSES:
        raise InputError(f"{folder} has {len(inner):,} folders, and the limit is {MOST_CLASSES:,} classes.")
    found = {each.name: list(_files(each.path)) for each in inner}
    classes = {name: [file for file in files if PICTURE_FILE.search(file)] for name, files in found.items()}
    strays = len(entries) - len(inner) + sum(map(len, found.values())) - sum(map(len, classes.values()))
    if not any(classes.values()):
        return {}
    if strays:
        request.notes.append(f"Ignored {counted(strays, 'file')}: not named as an image, or in no class's folder.")
    if empty := [name for name, files in classes.items() if not files]:
        request.notes.append(f"Ignored folders with no images: {listed(empty)}.")
    return {name: files for name, files in classes.items() if files}


def _labelled(classes: dict[str, list[str]], request: Request) -> Samples:
    files = [file for own in classes.values() for file in own]
    images, kept, white = stack_pictures(files, request)
    names = from_words(list(classes), request.schema)
    labels = np.repeat(names, [len(own) for own in classes.values()])[kept]
    return Samples(images, labels, Schema(white=white, labels_are_text=are_text(labels)), Ids("file", files, kept))
