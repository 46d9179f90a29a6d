"""Arrays laid out for vector code, and the offset tables through which kernels read any strided view."""

import ctypes
import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from glassnet.errors import InputError, unknown

Array = NDArray[Any]
Shape = tuple[int, ...]

BFLOAT16 = np.dtype("V2")  # NumPy has no such type, so only kernels read and write these arrays.
CACHE_LINE = 64
SLACK = 512  # Products read whole vectors and whole words of 64 elements, which may pass a buffer's last element.
_HUGE_PAGE = 2 << 20
allocations: WeakValueDictionary[int, Array] = WeakValueDictionary()


def address(array: Array) -> int:
    if array.flags.carray and array.size:  # Then ctypes has a way that takes a quarter of the time.
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def type_name(array: Array) -> str:
    return "bfloat16" if array.dtype == BFLOAT16 else array.dtype.name


def flat(size: int, dtype: DTypeLike, huge_pages: bool = False) -> Array:
    """A vector of zeros that starts on a cache line."""
    length = size * np.dtype(dtype).itemsize
    # From 4 MB NumPy asks for huge pages, which spare a strided walk through the array its address translations.
    boundary = _HUGE_PAGE if huge_pages and length >= _HUGE_PAGE // 2 else CACHE_LINE
    raw = np.zeros(length + SLACK + 2 * boundary, np.uint8)
    allocations[id(raw)] = raw
    start = -address(raw) % boundary
    return raw[start : start + length].view(dtype)


def allocation(value: Any) -> Array | None:
    """The memory from `flat` that this is a view of, if any. Kernels may read a little past such a view."""
    while value is not None and id(value) not in allocations:
        value = getattr(value, "base", None)
    return value


def _padded(shape: Shape, dtype: DTypeLike) -> Shape:
    per_line = CACHE_LINE // (4 if dtype == BFLOAT16 else np.dtype(dtype).itemsize)  # bfloat16 is read as float32.
    lines = -(-shape[-1] // per_line) if shape else 1
    # Rows an odd number of lines apart fall in different cache sets. Short pixels stay tight, so that windows are runs.
    if len(shape) > 1 and lines > (2 if len(shape) < 4 else 15):
        lines |= 1
    return (*shape[:-1], lines * per_line)


def zeros(shape: Shape, dtype: DTypeLike) -> Array:
    """An array whose every row starts on a cache line and is followed by padding up to the next one."""
    layout = Layout({"only": shape}, dtype)
    return layout.views(flat(layout.size, dtype, huge_pages=len(shape) == 2))["only"]


class Layout:
    """Where each of some named arrays lies in one flat vector."""

    def __init__(self, shapes: Mapping[str, Shape], dtype: DTypeLike) -> None:
        self.shapes = dict(shapes)
        self.dtype = np.dtype(dtype)
        self.size = sum(math.prod(_padded(shape, dtype)) for shape in shapes.values()) or CACHE_LINE

    def zeros(self) -> Array:
        return flat(self.size, self.dtype, huge_pages=True)

    def views(self, vector: Array) -> dict[str, Array]:
        views, start = {}, 0
        for name, shape in self.shapes.items():
            padded = _padded(shape, self.dtype)
            stop = start + math.prod(padded)
            views[name] = vector[start:stop].reshape(padded)[..., slice(shape[-1]) if shape else 0]
            start = stop
        return views


class NamedArrays(Mapping[str, Array]):
    """Arrays that lie together in one flat vector, which compiled code reads and updates in place.

    `arrays["W1"]` is a live view: change it in place, or assign an array of the same shape.
    """

    def __init__(self, layout: Layout, values: Mapping[str, ArrayLike] | None = None) -> None:
        self.layout = layout
        self.vector = layout.zeros()
        self._views = layout.views(self.vector)
        self.update(values or {})

    @classmethod
    def of(cls, values: Mapping[str, Array], dtype: DTypeLike) -> "NamedArrays":
        return cls(Layout({name: np.shape(value) for name, value in values.items()}, dtype), values)

    def __getitem__(self, name: str) -> Array:
        if name not in self._views:
            raise KeyError(str(unknown("array", name, self._views)))
        return self._views[name]

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        if np.shape(value) != self[name].shape:
            raise InputError(f"{name} has the shape {self[name].shape}, not {np.shape(value)}.")
        self[name][...] = value

    def __contains__(self, name: object) -> bool:
        return name in self._views

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __len__(self) -> int:
        return len(self._views)

    def __repr__(self) -> str:
        return f"NamedArrays({', '.join(f'{name} {view.shape}' for name, view in self.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle and deepcopy would part the views from their vector.
        return NamedArrays, (self.layout, self._views)

    @property
    def count(self) -> int:
        return sum(view.size for view in self.values())

    def update(self, values: Mapping[str, ArrayLike]) -> None:
        for name, value in values.items():
            self[name] = value

    def copy(self) -> "NamedArrays":
        duplicate = NamedArrays(self.layout)
        duplicate.vector[:] = self.vector
        return duplicate


@lru_cache(maxsize=256)
def offsets(shape: Shape, strides: Shape) -> Array:
    """The byte offset of each element of a view with this shape and these strides, in C order."""
    table = np.zeros(1, np.int64)
    for length, stride in zip(shape, strides, strict=True):
        table = np.add.outer(table, np.arange(length) * stride).ravel()
    return table
