"""A data set from a name, a path, a data frame or arrays, and later samples read in the same way."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.compute import Shape
from glassnet.data import catalogue, reading
from glassnet.data.dataset import TEST_SHARE, Dataset
from glassnet.data.labels import CLASSIFICATION, REGRESSION, are_text, as_labels, task_for
from glassnet.data.pixels import grounds, shaped
from glassnet.data.readers import parts_of
from glassnet.data.reading import Reading
from glassnet.data.samples import Part, Parts, Request, Samples
from glassnet.data.schema import Schema
from glassnet.data.split import Split
from glassnet.errors import InputError, unknown

_CLASS_NAMES = ("label", "labels", "class", "digit")


def locate(data: str | PathLike) -> str:
    """The name or absolute path that finds this data from any folder. A file goes before a download of its name."""
    name = data.lower().replace("_", "-") if isinstance(data, str) else ""
    is_name = name == "mnist" or (name in catalogue.NAMES and not Path(data).exists())
    return name if is_name else str(Path(data).expanduser().resolve())


def load_dataset(data: Any = "mnist", **settings: Any) -> Dataset:
    """Reads a data set, given by its name, as the path of a file or folder, or as a pandas or Polars frame.

    The settings are `test`, `label`, `task`, `columns`, `image_size`, `encoding`, `decimal` and `sheet`.
    """
    if strangers := [key for key in settings if key not in reading.KEYS]:
        raise unknown("setting", strangers[0], reading.KEYS)
    test = settings.pop("test", None)
    if isinstance(test, str) and not test:
        test = None
    request, parts = Request(Reading(_source(test), **settings)), _parts(data)
    train = _labelled(parts["train"](request), data)
    if test is None:
        tests = [parts[role] for role in ("test", "validation") if role in parts]
    else:
        tests = [partial(_labelled_test_part, test)]
    can_reload = test is None or _source(test)
    return _dataset(train, tests, request, _source(data) if can_reload else "")


def from_arrays(inputs: Any, labels: Any, test: tuple[Any, Any] | None, settings: Reading) -> Dataset:
    request = Request(settings)
    return _dataset(_pair(inputs, labels, request), [partial(_pair, *test)] if test else [], request)


def samples_like(
    data: Any, schema: Schema, shape: Shape, settings: Reading | None = None, notes: list[str] | None = None
) -> Samples:
    """Inputs for a model, from anything that `load_dataset` reads. Of data in two parts, they are the test part."""
    notes = [] if notes is None else notes
    return _test_part(data, Request(settings or Reading(), schema, shape, needs_labels=False, notes=notes))


def split_like(data: Any, schema: Schema, shape: Shape, settings: Reading, notes: list[str]) -> Split:
    """The same with their labels."""
    samples = _labelled_test_part(data, Request(settings, schema, shape, notes=notes))
    return Split(samples.inputs, samples.labels)  # type: ignore[arg-type]


def has_test_part(data: Any) -> bool:
    return len(_parts(data)) > 1


def _source(data: Any) -> str:
    return locate(data) if isinstance(data, str | PathLike) else ""


def _parts(data: Any) -> Parts:
    if not isinstance(data, str | PathLike):
        from glassnet.data.tables.frames import read_frame

        return {"train": partial(read_frame, data)}
    source = locate(data)
    if source in catalogue.NAMES:
        from glassnet.data.readers.idx import folder_parts

        return folder_parts(catalogue.fetch(source), catalogue.ENTRIES[source].classes if source != "mnist" else ())
    if not Path(source).exists():
        raise InputError(f"The data '{data}' does not exist. Give a path, or one of {', '.join(catalogue.NAMES)}.")
    return parts_of(Path(source))


def _test_part(data: Any, request: Request) -> Samples:
    parts = _parts(data)
    read = parts.get("test") or parts.get("validation") or parts["train"]
    return read(request)


def _labelled_test_part(data: Any, request: Request) -> Samples:
    return _labelled(_test_part(data, request), data)


def _pair(inputs: Any, labels: Any, request: Request) -> Samples:
    if hasattr(inputs, "columns") or (request.schema and request.schema.kinds):
        from glassnet.data.tables.frames import read_frame

        return read_frame(inputs, request, as_labels(labels, len(inputs)))
    split = Split(inputs, labels)
    samples = Samples(split.inputs, np.asarray(labels), Schema(labels_are_text=are_text(split.labels)))
    return shaped(samples, request) if request.reading.size else samples


def _labelled(samples: Samples, data: Any) -> Samples:
    if samples.labels is None:
        raise InputError(
            f"{data if isinstance(data, str | PathLike) else 'The data'} has no labels. A table needs a column of them "
            "(--label), images a folder for each class, and an array a file of them (--label y.npy)."
        )
    return samples


def _dataset(train: Samples, tests: Sequence[Part], request: Request, source: str = "") -> Dataset:
    """The first of `tests` that has labels is the test split."""
    whole, notes = Split(train.inputs, train.labels), request.notes  # type: ignore[arg-type]
    expects_classes = len(whole.inputs.shape) > 2 or train.schema.label.lower() in _CLASS_NAMES
    are_one_hot = np.shape(train.labels)[1:] not in ((), (1,))  # type: ignore[arg-type]
    task = request.reading.task or (CLASSIFICATION if are_one_hot else task_for(whole.labels, expects_classes))
    is_on_black = len(whole.inputs.shape) > 2 and bool(grounds(whole.inputs).max() < 0.25)
    schema = replace(train.schema, is_on_black=is_on_black, has_classes=task != REGRESSION)
    for read in tests:
        later = Request(replace(request.reading, task=task), schema, whole.inputs.shape[1:])
        test = read(later)
        if test.labels is not None:
            notes += [f"In the test data: {note}" for note in later.notes]
            splits = whole, Split(test.inputs, test.labels)
            break
        notes.append("Its test part has no labels, so it can only be given to `glassnet predict`.")
    else:
        _check_divisible(whole, task)
        splits = whole.hold_out(TEST_SHARE, has_classes=task != REGRESSION)
        share = "a random fifth" if task == REGRESSION else "a random fifth of each class"
        notes.append(f"Held out {share} for testing.")
    return Dataset(*splits, source=source, reading=request.reading, task=task, schema=schema, notes=tuple(notes))


def _check_divisible(split: Split, task: str) -> None:
    if len(split) * TEST_SHARE < 1:
        raise InputError(f"{len(split)} samples are too few to hold any out. Give the same data again as --test.")
    if task != REGRESSION and len(split) > 20 and len(split.classes) > 0.9 * len(split):
        example = split.classes[0].item()
        raise InputError(
            f"Nearly every sample has a label of its own, such as {example!r:.40}, so they are not classes. "
            "Check --label, or for numbers give --task regression."
        )
