"""CIFAR-10's binary files. A record is a label byte, then 32×32 bytes each of red, green and blue."""

from functools import partial
from pathlib import Path

import numpy as np

from glassnet.compute import Array
from glassnet.data.labels import are_text, from_words
from glassnet.data.pixels import shaped
from glassnet.data.samples import Parts, Request, Samples
from glassnet.data.schema import Schema
from glassnet.errors import InputError

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
FILES = {"train": tuple(f"data_batch_{number}.bin" for number in range(1, 6)), "test": ("test_batch.bin",)}
_RECORD = np.dtype([("label", np.uint8), ("planes", np.uint8, (3, 32, 32))])


def is_in(folder: Path) -> bool:
    return any((folder / name).is_file() for names in FILES.values() for name in names)


def folder_parts(folder: Path) -> Parts:
    if missing := [name for names in FILES.values() for name in names if not (folder / name).is_file()]:
        raise InputError(f"{folder} has no {missing[0]}. Unpack all of cifar-10-binary.tar.gz into it.")
    return {role: partial(_read, [folder / name for name in names]) for role, names in FILES.items()}


def _records(path: Path) -> Array:
    records = np.fromfile(path, _RECORD)
    if not 0 < records.nbytes == path.stat().st_size or records["label"].max() >= len(CLASSES):
        raise InputError(f"{path} is cut short or damaged, or is not of CIFAR-10's binary version. Fetch it again.")
    return records


def _read(paths: list[Path], request: Request) -> Samples:
    batches = [_records(path) for path in paths]
    images = np.empty((sum(map(len, batches)), 32, 32, 3), np.uint8)
    np.concatenate([np.moveaxis(records["planes"], 1, -1) for records in batches], out=images)
    labels = np.concatenate([records["label"] for records in batches])
    if request.schema is None or request.schema.labels_are_text:  # A model that learnt bare numbers is scored on them.
        labels = from_words(list(CLASSES), request.schema)[labels]
    return shaped(Samples(images, labels, Schema(labels_are_text=are_text(labels))), request)
