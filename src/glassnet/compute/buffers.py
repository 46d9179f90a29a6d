"""Arrays laid out for vector code, and the offset tables through which kernels read any strided view."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

CACHE_LINE = 64
SLACK = 512  # Products read whole vectors and whole words of 64 elements, which may pass a buffer's last element.
_HUGE_PAGE = 2 << 20
allocations: WeakValueDictionary[int, Array] = WeakValueDictionary()


def address(array: Array) -> int:
    return array.__array_interface__["data"][0]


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


class _Address(int):
    """An array's address, which a job can so tell from a mere number."""


class Keeper:
    """Gives the addresses of arrays, and keeps those arrays alive."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.addresses: list[tuple[Array, int]] = []  # Each job and position that holds an array's address.
        self._rooms: dict[tuple[int, int], Array] = {}

    def __call__(self, array: Array) -> int:
        self.arrays.append(array)
        return _Address(address(array))

    def room(self, thread: int, words: int) -> Array:
        """Scratch memory that all of a thread's calls share."""
        if (thread, words) not in self._rooms:
            self._rooms[thread, words] = flat(words, np.int64)
        return self._rooms[thread, words]

    def words(self, numbers: Iterable[int]) -> int:
        """The address of these integers, followed by zeros."""
        return address(self.job(numbers))

    def job(self, numbers: Iterable[int]) -> Array:
        spare = [0] * 8  # A line at each end, as kernels on different cores write to their jobs.
        words = list(numbers)
        self.arrays.append(job := np.array([*spare, *words, *spare], np.int64)[8:])
        self.addresses += [(job, position) for position, word in enumerate(words) if isinstance(word, _Address)]
        return job


def _padded(shape: Shape, dtype: DTypeLike) -> Shape:
    per_line = CACHE_LINE // np.dtype(dtype).itemsize
    lines = -(-shape[-1] // per_line) if shape else 1
    # Rows an odd number of lines apart fall in different cache sets. Images stay tight, so that windows are runs.
    if len(shape) == 2 and lines > 2:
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


@lru_cache(maxsize=256)
def offsets(shape: Shape, strides: Shape) -> Array:
    """The byte offset of each element of a view with this shape and these strides, in C order."""
    table = np.zeros(1, np.int64)
    for length, stride in zip(shape, strides, strict=True):
        table = np.add.outer(table, np.arange(length) * stride).ravel()
    return table
