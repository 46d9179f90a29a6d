"""Where each training sample came from: its file, its row or its id, named as `glassnet predict` names them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.data.overlap import row_hashes
from glassnet.data.readers import folders
from glassnet.data.readers.files import PICTURE_FILE, role_of
from glassnet.data.readers.formats import file_parts
from glassnet.data.samples import Request, Samples
from glassnet.data.stacking import stack_pictures
from glassnet.data.table import Table, stacked
from glassnet.errors import InputError


class Origins(NamedTuple):
    """`heading` is "file", "row" or an id column's name. It is empty if the data came from no file of the user's."""

    heading: str
    names: Sequence[Any]


def fingerprints(inputs: Any) -> Array:
    """A number for each sample, which is the same for samples that are equal."""
    rows = inputs.cells if isinstance(inputs, Table) else inputs
    return row_hashes(rows.reshape(len(rows), -1), rows.dtype)


def origins(dataset: Dataset) -> Origins:
    """A data set keeps no names, so its source is read again, and its samples are found there by their content."""
    path, train = Path(dataset.source), dataset.train
    if not path.is_absolute():
        return Origins("", ())
    read = (folders.parts(path) if path.is_dir() else file_parts(path))["train"]
    like = dataset.reading, dataset.schema, dataset.sample_shape
    try:
        named = read(Request(*like, needs_labels=False))
    except InputError:  # Without labels, an unreadable image is refused, where training left it out.
        if not (files := _picture_files(path)):
            raise
        images, kept, _ = stack_pictures(files, Request(*like))
        named = Samples(images, ids=("file", [files[number] for number in kept]))
    wanted, present = _comparable(train.inputs, named.inputs)
    if len(set(present)) == len(present):
        places = _places(wanted, present, path)
    else:  # Only their labels tell copies apart. Read with labels, the source lacks any sample that has none.
        labelled = read(Request(*like))
        wanted, between, present = _comparable(train.inputs, labelled.inputs, named.inputs)
        labels = dataset.fitted_task.as_labels(np.asarray(labelled.labels))
        among_labelled = _places(_paired(wanted, train.labels), _paired(between, labels), path)
        places = _places(between, present, path)[among_labelled]
    heading, names = named.ids or ("row", range(1, len(present) + 1))
    return Origins(heading, [names[place] for place in places])


def _picture_files(folder: Path) -> list[str]:
    """Those of any test part come last."""
    found = [file.relative_to(folder) for file in folder.rglob("*") if PICTURE_FILE.search(file.name)]
    found = [file for file in found if not any(part.startswith(".") for part in file.parts)]
    found.sort(key=lambda file: (role_of(file.parts[0]) in ("test", "validation"), file))
    return [str(folder / file) for file in found]


def _comparable(*parts: Any) -> list[list[int]]:
    """Each part's fingerprints. Tables are stacked first, as each numbers its words in its own way."""
    if not isinstance(parts[0], Table):
        return [fingerprints(part).tolist() for part in parts]
    ends = np.cumsum([len(part) for part in parts])
    return [each.tolist() for each in np.split(fingerprints(stacked(parts)), ends[:-1])]


def _paired(keys: list[int], labels: Array) -> list[tuple[Any, ...]]:
    return [(key, *row) for key, row in zip(keys, labels.reshape(len(keys), -1).tolist(), strict=True)]


def _places(wanted: list[Any], among: list[Any], path: Path) -> Array:
    """Where each one is in another list. Equal ones take the places there in turn."""
    free = defaultdict(list)
    for place in reversed(range(len(among))):
        free[among[place]].append(place)
    try:
        return np.array([free[key].pop() for key in wanted])
    except IndexError as error:
        raise InputError(f"{path} has changed since it was read.") from error
