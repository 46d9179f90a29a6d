"""NumPy's .npy and .npz files."""

import gzip
import io
import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from glassnet.compute import Array
from glassnet.data.labels import are_text
from glassnet.data.pixels import shaped
from glassnet.data.readers.files import BEST_COMPRESSION, in_words, opened, read_ahead, role_of
from glassnet.data.samples import MOST_BYTES, Parts, Request, Samples
from glassnet.data.schema import Schema
from glassnet.data.split import as_inputs
from glassnet.display import listed
from glassnet.errors import InputError

_INPUTS = re.compile(r"(?<![a-z])(x|images?|imgs|data|inputs?|features|arr_0)(?![a-z])", re.IGNORECASE)
_LABELS = re.compile(r"(?<![a-z])(y|labels?|targets?|arr_1)(?![a-z]|_names)", re.IGNORECASE)

MAPPED_BYTES = 1 << 28  # A plain .npy of images that is larger is memory-mapped, and not read.

Loaders = Mapping[str, Callable[[], Array]]


def parts(path: Path) -> Parts:
    with opened(path) as file:
        if file.read(2) == b"PK":
            names = [name for name in zipfile.ZipFile(file).namelist() if name.endswith(".npy")]
            return named_parts({name.removesuffix(".npy"): partial(read_npy, path, name) for name in names}, path)
    return {"train": partial(_read_one, path)}


def read_npy(path: Path, member: str = "") -> Array:
    with opened(path) as file, zipfile.ZipFile(file).open(member) if member else file as content:
        try:
            is_plain = not member and not isinstance(file, gzip.GzipFile)
            if _is_mapped(io.BytesIO(content.read(1 << 16)), path, is_plain):
                return np.load(path, mmap_mode="r")
            content.seek(0)
            array = npy.read_array(content, allow_pickle=False)
        except InputError:
            raise
        except (ValueError, SyntaxError, TypeError, TokenError) as error:
            raise InputError(f"{path} is cut short or damaged ({error}).") from error
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _is_mapped(file: IO[bytes], path: Path, is_plain: bool) -> bool:
    """Checks the header, and says whether the array should stay in its file."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds pickled objects, which can run code and are never loaded. If you trust it, open it with "
            "np.load(FILE, allow_pickle=True), and save each array again as .astype(float) or .astype(str)."
        )
    size = math.prod(shape) * dtype.itemsize
    if is_plain and len(shape) > 2 and dtype.kind in "buif" and MAPPED_BYTES < size < path.stat().st_size:
        return True
    if not shape or not 0 < size <= MOST_BYTES:
        raise InputError(f"{path} claims the shape {shape}, but glassnet reads arrays of 1 to {MOST_BYTES:,} bytes.")
    if size > BEST_COMPRESSION * path.stat().st_size:
        raise InputError(f"{path} is cut short: it claims the shape {shape}, more than the file can hold.")
    return False


def named_parts(loaders: Loaders, place: Path) -> Parts:
    """Arrays named as Keras names them (x_train, y_train, x_test, y_test), or in words such as images and labels."""
    groups: dict[str | None, dict[str, Callable[[], Array]]] = defaultdict(dict)
    for name, load in loaders.items():
        groups[role_of(name)][name] = cache(load)
    if not groups:
        raise InputError(f"{place} holds no arrays.")
    first = next(role for role in ("train", None, "test", "validation") if role in groups)
    train = groups.pop(first)

    def read_train(request: Request) -> Samples:
        arrays = train | groups.get("test", {})  # The test inputs will be wanted next.
        read_ahead(load for name, load in arrays.items() if _INPUTS.search(in_words(name)))
        return _read_named(train, place, request)

    return {"train": read_train} | {role: partial(_read_named, group, place) for role, group in groups.items() if role}


def _read_named(loaders: Loaders, place: Path, request: Request) -> Samples:
    asked = request.options.labels
    labels = [name for name in loaders if name in asked] or [name for name in loaders if _LABELS.search(in_words(name))]
    others = [name for name in loaders if name not in labels]
    inputs = [name for name in others if _INPUTS.search(in_words(name)) or len(others) == 1]
    if len(inputs) != 1 or len(labels) > 1 or (not labels and len(loaders) > 1 and request.needs_labels):
        raise InputError(
            f"Cannot tell the inputs from the labels among the arrays in {place}: {listed(loaders)}. "
            "Call them x and y, or name the labels with --label."
        )
    return _samples(loaders[inputs[0]](), loaders[labels[0]]() if labels else None, request, place)


def _read_one(path: Path, request: Request) -> Samples:
    """Reads one .npy. Its labels are the file that --label names, its partner (y.npy for X.npy), or a column."""
    partners = [_INPUTS.sub(word, path.stem, count=1) for word in ("y", "Y", "labels", "targets")]
    files = [path.with_stem(partner) for partner in partners if partner != path.stem]
    asked = request.options.label
    if request.schema is None and isinstance(asked, str) and asked.endswith(".npy"):
        files = [path.parent / Path(asked).name, Path(asked)]
    found = next((file for file in files if file.is_file()), None) if request.needs_labels else None
    return _samples(read_npy(path), read_npy(found) if found else None, request, path)


def _samples(inputs: Array, labels: Array | None, request: Request, path: Path) -> Samples:
    if inputs.shape == request.shape:
        inputs = inputs[None]
    elif inputs.ndim == 1:
        inputs = inputs[:, None]
    has_columns = bool(request.schema and request.schema.kinds)
    if inputs.ndim == 2 and ((labels is None and request.needs_labels) or has_columns):
        from glassnet.data.tables.frames import read_frame

        return read_frame(inputs, request, labels, str(path))
    schema = Schema(labels_are_text=are_text(labels))
    return shaped(Samples(as_inputs(inputs), labels, schema), request)
