"""IDX, the format of MNIST: two zero bytes, a type, a number of dimensions, their sizes, then big-endian data."""

import gzip
import math
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset, Split
from glassnet.errors import InputError

MOST_BYTES = 16 << 30
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_BEST_COMPRESSION = 1032  # Deflate can shrink nothing further than this.
_READ_SIZE = 1 << 20


def read_idx(path: str | Path) -> Array:
    """The array in an IDX file, gzipped or not, whatever its name."""
    path = Path(path)
    with path.open("rb") as raw:
        zipped = raw.peek(2)[:2] == b"\x1f\x8b"
        room = path.stat().st_size * (_BEST_COMPRESSION if zipped else 1)
        try:
            return _parse(gzip.GzipFile(fileobj=raw) if zipped else raw, room, path)  # type: ignore[arg-type]
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path} is cut short or damaged. Fetch it again.") from error


def _parse(file: BinaryIO, room: int, path: Path) -> Array:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 1 <= magic[3] <= 8:
        raise InputError(f"{path} is {_nature(magic + file.read(200))}. Fetch the IDX file itself.")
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


def _nature(start: bytes) -> str:
    if start.lstrip().startswith(b"<"):
        return "a web page, probably an error message from a download"
    if start.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer"
    return "not in the IDX format" if start else "empty"


def _find(folder: Path, split: str, content: str) -> Path:
    pattern = re.compile(rf"(^|[-_]){split}[-_]{content}[-_.]idx\d", re.IGNORECASE)
    # Some archives unpack each file into a folder of its own name.
    inside = [
        file
        for entry in folder.iterdir()
        if pattern.search(entry.name)
        for file in (entry, entry / entry.name, *entry.glob("*"))
    ]
    found = sorted(
        {file for file in inside if file.is_file() and pattern.search(file.name) and not file.name.startswith(".")}
    )
    if not found:
        name = f"{'train' if split == 'train' else 't10k'}-{content}-idx{3 if content == 'images' else 1}-ubyte"
        raise InputError(f"{folder} has no {name}. A data folder holds the four IDX files, named as MNIST's are.")
    if len({pattern.split(file.name)[0] for file in found}) > 1:
        raise InputError(
            f"{folder} holds several data sets ({', '.join(file.name for file in found)}). Give each a folder."
        )
    return found[0]


def read_idx_folder(folder: Path, source: str) -> Dataset:
    paths = [_find(folder, split, content) for split in ("train", "(?:t10k|test)") for content in ("images", "labels")]
    with ThreadPoolExecutor(2) as pool:
        arrays = list(pool.map(read_idx, paths))
    splits = []
    for index in (0, 2):
        images, labels = arrays[index : index + 2]
        if len(images) != len(labels):
            raise InputError(
                f"{paths[index]} has {len(images):,} samples, but {paths[index + 1]} {len(labels):,} labels."
            )
        splits.append(Split(images, labels[:, 0] if labels.shape[1:] == (8,) else labels))  # QMNIST has 8 columns.
    return Dataset(splits[0], splits[1], source)
