"""IDX, the format of MNIST: two zero bytes, a type, a number of dimensions, their sizes, then big-endian data."""

import gzip
import math
import re
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits
from typing import IO

import numpy as np

from glassnet.compute import Array
from glassnet.data.labels import are_text, from_words
from glassnet.data.magic_bytes import describe_wrong_file
from glassnet.data.pixels import shaped
from glassnet.data.readers.files import BEST_COMPRESSION, opened, read_ahead
from glassnet.data.samples import MOST_BYTES, Parts, Request, Samples
from glassnet.data.schema import Schema
from glassnet.display import listed
from glassnet.errors import InputError

NAME = re.compile(r"(images|labels)[-_.]idx\d", re.IGNORECASE)
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_READ_SIZE = 1 << 20


def read_idx(path: str | Path) -> Array:
    """The array in an IDX file, gzipped or not, whatever its name."""
    path = Path(path)
    with opened(path) as file:
        swelling = BEST_COMPRESSION if isinstance(file, gzip.GzipFile) else 1
        return _parse(file, path.stat().st_size * swelling, path)


def _parse(file: IO[bytes], room: int, path: Path) -> Array:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 1 <= magic[3] <= 8:
        raise InputError(f"{path} is {describe_wrong_file(magic + file.read(300)) or 'not in the IDX format'}.")
    sizes = file.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise EOFError
    shape, dtype = tuple(np.frombuffer(sizes, ">u4").tolist()), np.dtype(_TYPES[magic[2]])
    length = math.prod(shape) * dtype.itemsize
    if length > room:
        raise InputError(f"{path} is cut short: its header claims {length:,} bytes, more than the file can hold.")
    if not 0 < length <= MOST_BYTES:
        raise InputError(f"{path} holds {length:,} bytes, but glassnet reads from 1 to {MOST_BYTES:,}.")
    content = np.empty(length, np.uint8)
    for start in range(0, length, _READ_SIZE):
        part = content[start : start + _READ_SIZE]
        if file.readinto(part) < len(part):  # type: ignore[attr-defined]
            raise EOFError
    if file.read(1):
        raise InputError(f"{path} holds more than the {length:,} bytes that its header claims.")
    return content.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def _find(folder: Path, split: str, content: str) -> Path | None:
    pattern = re.compile(rf"(^|[-_]){split}[-_]{content}[-_.]idx\d", re.IGNORECASE)
    entries = [entry for entry in folder.iterdir() if pattern.search(entry.name)]
    entries += [inner for entry in entries for inner in entry.glob("*")]  # Some archives unpack each into a folder.
    found = sorted(file for file in entries if file.is_file() and pattern.search(file.name) and file.name[0] != ".")
    if len({pattern.split(file.name)[0] for file in found}) > 1:
        names = listed(file.name for file in found)
        raise InputError(f"{folder} holds several data sets. Name one of {names}.")
    return found[0] if found else None


def parts(path: Path) -> Parts:
    """A file of images, with its labels beside it, and for training images any test files too."""

    def sibling(*changes: tuple[str, str]) -> Path | None:
        name = path.name
        for old, new in changes:
            name = re.sub(old, new, name, count=1, flags=re.IGNORECASE)
        return path.with_name(name) if name != path.name and path.with_name(name).is_file() else None

    to_labels = r"images([-_.]idx)\d", r"labels\g<1>1"
    pairs = {"train": (path, sibling(to_labels))}
    for test in ("t10k", "test"):
        if (images := sibling(("train", test))) and (labels := sibling(("train", test), to_labels)):
            pairs["test"] = images, labels
    return _read_pairs(pairs, ())


def folder_parts(folder: Path, classes: tuple[str, ...] = ()) -> Parts:
    pairs = {}
    for role, split, usual in (("train", "train", "train"), ("test", "(?:t10k|test)", "t10k")):
        images, labels = _find(folder, split, "images"), _find(folder, split, "labels")
        if images and labels:
            pairs[role] = images, labels
        elif images or labels or role == "train":
            name = f"{usual}-labels-idx1-ubyte" if images else f"{usual}-images-idx3-ubyte"
            raise InputError(f"{folder} has no {name}. A data folder holds the four IDX files, named as MNIST's are.")
    return _read_pairs(pairs, classes)


def _read_pairs(pairs: Mapping[str, tuple[Path, Path | None]], classes: tuple[str, ...]) -> Parts:
    paths = [path for pair in pairs.values() for path in pair if path]
    readers = {path: cache(partial(read_idx, path)) for path in paths}

    def read(role: str, request: Request) -> Samples:
        if role == "train":  # The test files will be wanted next.
            read_ahead(readers.values())
        path, labels_path = pairs[role]
        images, labels = readers[path](), readers[labels_path]() if labels_path else None
        if images.ndim < 2:
            raise InputError(f"{path} holds only labels. Name the file of images, or their folder.")
        if labels is not None and len(images) != len(labels):
            raise InputError(f"{path} has {len(images):,} samples, but {labels_path} {len(labels):,} labels.")
        return _samples(images, labels, path, classes, request)

    return {role: partial(read, role) for role in pairs}


def _samples(images: Array, labels: Array | None, path: Path, classes: tuple[str, ...], request: Request) -> Samples:
    if labels is not None and labels.shape[1:] == (8,):  # QMNIST has 8 columns.
        labels = labels[:, 0]
    names = dict(enumerate(classes))
    if emnist := re.match(r"emnist-([a-z]+)-", path.name):
        images, names = np.ascontiguousarray(images.swapaxes(1, -1)), _emnist_names(path.parent, emnist[1])
    # A model that learnt the bare numbers is scored on them.
    if labels is not None and names and (request.schema is None or request.schema.labels_are_text):
        found, places = np.unique(labels, return_inverse=True)
        labels = from_words([names.get(number, str(number)) for number in found.tolist()], request.schema)[places]
    return shaped(Samples(images, labels, Schema(labels_are_text=are_text(labels))), request, keeps_rows=True)


def _emnist_names(folder: Path, split: str) -> dict[int, str]:
    """Each line of its mapping has a label and its character's code. Without one, the published order holds."""
    mapping = folder / f"emnist-{split}-mapping.txt"
    if mapping.is_file():
        lines = re.findall(rb"(?m)^(\d{1,3})\s+(\d{2,3})\b", mapping.read_bytes())
        return {int(label): chr(int(code)) for label, code in lines}
    if split == "letters":
        return dict(enumerate(ascii_uppercase, 1))
    return dict(enumerate(digits + ascii_uppercase + (ascii_lowercase if split == "byclass" else "abdefghnqrt")))
