"""Loads a data set from a name, a path or a data frame, and reads later samples as a model's training data was read."""

from dataclasses import replace
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from glassnet.compute import Shape
from glassnet.data import catalogue, reading, toys
from glassnet.data.dataset import Dataset, build_dataset
from glassnet.data.readers import folders
from glassnet.data.readers.formats import file_parts
from glassnet.data.reading import ReadOptions
from glassnet.data.samples import UNLABELLED, Part, Parts, Request, Samples, SizeChoice, with_own_labels
from glassnet.data.schema import Schema
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.tasks.text import NextToken


def locate(data: str | PathLike) -> str:
    """The name or absolute path that finds this data from any folder. A file goes before a download of its name."""
    name = data.lower().replace("_", "-") if isinstance(data, str) else ""
    is_name = name == "mnist" or toys.has_settings(name) or (name in catalogue.NAMES and not Path(data).exists())
    return name if is_name else str(Path(data).expanduser().resolve())


def load_dataset(data: Any = "mnist", **settings: Any) -> Dataset:
    """Reads a data set, given by its name, as the path of a file or folder, or as a pandas or Polars frame.

    The settings are `test`, `label`, `task`, `columns`, `group`, `split`, `missing`, `header_row`, `image_size`,
    `encoding`, `decimal` and `sheet`.
    """
    return read_dataset(data, settings)


def read_dataset(data: Any, settings: dict[str, Any], size_for: SizeChoice | None = None) -> Dataset:
    """`load_dataset`, with a way to choose the size of images once it is known what they are."""
    test = settings.pop("test", None)
    if isinstance(test, Real):
        raise InputError(f"test is the test data, and not a share such as {test}. Without it, a fifth is held out.")
    if isinstance(test, str) and not test:
        test = None
    is_untested = isinstance(test, str) and test == reading.NO_TEST
    request = Request(ReadOptions.of(settings | {"test": test if is_untested else _source(test)}), size_for=size_for)
    parts = _parts(data, as_text=request.options.task == NextToken.name)
    if test is None or is_untested:
        tests = [partial(_read, parts[role]) for role in ("test", "validation") if role in parts]
    else:
        tests = [partial(_labelled_test_part, test)]
    can_reload = test is None or _source(test)
    try:
        train = _labelled(_read(parts["train"], request), data)
        return build_dataset(train, tests, request, _source(data) if can_reload else "")
    except InputError as error:
        if not request.other_reading:
            raise
        raise InputError(f"{error} {request.other_reading}") from error


def samples_like(
    data: Any, schema: Schema, shape: Shape, settings: ReadOptions | None = None, notes: list[str] | None = None
) -> Samples:
    """Inputs for a model, from anything that `load_dataset` reads. Of data in two parts, they are the test part."""
    notes = [] if notes is None else notes
    request = Request(settings or ReadOptions(), schema, shape, needs_labels=False, notes=notes)
    return _pictures(data, request) if len(shape) > 1 and are_pictures(data) else _test_part(data, request)


def are_pictures(data: Any) -> bool:
    """Whether this is a Pillow image, or a list of those or of paths."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and all(isinstance(each, str | PathLike) or hasattr(each, "getbands") for each in data)
    return hasattr(data, "getbands")


def _pictures(pictures: Any, request: Request) -> Samples:
    from glassnet.data.pictures import as_source
    from glassnet.data.stacking import stack_pictures

    sources = list(map(as_source, pictures if isinstance(pictures, list | tuple) else [pictures]))
    return Samples(stack_pictures(sources, request)[0])


def split_like(data: Any, schema: Schema, shape: Shape, settings: ReadOptions, notes: list[str]) -> Split:
    """`samples_like`, for samples that must have labels."""
    samples = _labelled_test_part(data, Request(settings, schema, shape, notes=notes))
    return Split(samples.inputs, samples.labels)


def has_test_part(data: Any) -> bool:
    return len(_parts(data)) > 1


def _source(data: Any) -> str:
    return locate(data) if isinstance(data, str | PathLike) else ""


def _parts(data: Any, as_text: bool = False) -> Parts:
    """With `as_text`, a file is text whatever it begins with, even a web page."""
    if not isinstance(data, str | PathLike):
        from glassnet.data.tables.frames import read_frame

        return {"train": partial(read_frame, data)}
    source = locate(data)
    if source in toys.NAMES or toys.has_settings(source):
        return toys.Toy.named(source).parts()
    if source in catalogue.ENTRIES and (file := catalogue.ENTRIES[source].file):
        source = str(catalogue.fetch(source) / file)
    if source in catalogue.NAMES:
        return folders.parts(catalogue.fetch(source), catalogue.ENTRIES[source].classes if source != "mnist" else ())
    if not Path(source).exists():
        raise InputError(f"The data '{data}' does not exist. Give a path, or one of {', '.join(catalogue.NAMES)}.")
    return folders.parts(Path(source)) if Path(source).is_dir() else file_parts(Path(source), as_text)


def _test_part(data: Any, request: Request) -> Samples:
    parts = _parts(data, bool(request.schema and request.schema.is_text))
    read = parts.get("test") or parts.get("validation") or parts["train"]
    return _read(read, request)


def _read(part: Part, request: Request) -> Samples:
    """Images that are to be reconstructed are read with their labels if they have any, and else without."""
    if not (request.needs_labels and request.reconstructs):
        return part(request)
    attempt = replace(request, notes=[])
    try:
        samples = part(attempt)
    except InputError:
        if request.options.label:
            raise
        samples = UNLABELLED
    if samples.labels is None or len(samples.inputs.shape) < 3:  # In bare rows, a pixel is mistaken for the label.
        return with_own_labels(part(replace(request, needs_labels=False)))
    request.notes += attempt.notes
    return samples


def _labelled_test_part(data: Any, request: Request) -> Samples:
    return _labelled(_test_part(data, request), data)


def _labelled(samples: Samples, data: Any) -> Samples:
    if samples.labels is None:
        raise InputError(
            f"{data if isinstance(data, str | PathLike) else 'The data'} has no labels. A table needs a column of them "
            "(--label), images a folder for each class or a table of file names and labels, and an array a file of "
            "them (--label y.npy). If such a table is beside this folder, give the table."
        )
    return samples
