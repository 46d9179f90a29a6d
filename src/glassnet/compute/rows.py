"""Stored data, batches of its rows, and the kernel that converts a batch as it is drawn."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.arena import KernelCall
from glassnet.compute.buffers import Array, Shape, address, allocation, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.jobs import FusedOp, LoopJob
from glassnet.compute.program import Program

VERY_SPARSE = 0.02  # Below this share of non-zeros, making a batch dense would be most of a step's work.
_READABLE = {np.dtype(name) for name in ("uint8", "int16", "int32", "int64", "float32", "float64")}
_SOURCE = len(LoopJob._fields)  # Where a job holds its first operand's address.


class Rows:
    """A stored array whose samples are read as `values * scale`. It is never converted whole."""

    def __init__(self, values: Array, scale: float = 1.0) -> None:
        dtype = values.dtype
        if not (dtype in _READABLE and (values.flags.c_contiguous or _is_padded_buffer(values) or _overlap(values))):
            values = np.ascontiguousarray(values, None if dtype in _READABLE else np.float64)
        self.values, self.scale, self.address = values, scale, address(values)
        self.width = values.size // max(1, len(values))
        self.row_bytes = values.strides[0] if len(values) > 1 else self.width * values.itemsize
        self.form: tuple = values.dtype, self.width, self.row_bytes  # Rows of one form can share a program.

    def __len__(self) -> int:
        return self.values.shape[0]

    def __reduce__(self) -> tuple:
        return type(self), (self.values, self.scale)  # A copy has another address.

    @cached_property
    def offsets(self) -> Array:
        return np.arange(len(self), dtype=np.int64) * self.row_bytes

    def take(self, indices: Array | range, dtype: np.dtype) -> Array:
        """The chosen rows, scaled: (len(indices), width)."""
        return self.values[_as_index(indices)].reshape(len(indices), -1).astype(dtype) * dtype.type(self.scale)


def _is_padded_buffer(values: Array) -> bool:
    return values.ndim == 2 and values.strides[1] == values.itemsize and allocation(values) is not None


def _overlap(values: Array) -> bool:
    """Whether the rows are sliding windows on one vector, which a copy would make far larger."""
    return values.strides == (values.itemsize, values.itemsize)


def _as_index(indices: Array | range) -> Any:
    return slice(indices.start, indices.stop) if isinstance(indices, range) else indices


class LazyRows(Rows):
    """Rows that are not stored as an array. `make` gives a batch of them in float32, from its indices or its slice."""

    def __init__(self, make: Callable[[Any], Array], count: int, width: int) -> None:
        self.make, self.count, self.width = make, count, width
        self.scale, self.row_bytes = 1.0, 4 * width
        self.form = np.dtype(np.float32), width, self.row_bytes, "lazy"

    def __len__(self) -> int:
        return self.count

    def __reduce__(self) -> tuple:
        return type(self), (self.make, self.count, self.width)

    def dense(self, indices: Array | range) -> Rows:
        return Rows(self.make(_as_index(indices)), self.scale)

    def take(self, indices: Array | range, dtype: np.dtype) -> Array:
        return self.dense(indices).take(range(len(indices)), dtype)


class SparseRows(LazyRows):
    """A SciPy CSR matrix of floats. Only a batch is made dense, and if it is very sparse, not even that."""

    def __init__(self, values: Any, scale: float = 1.0) -> None:
        self.values: Any = values
        self.scale, (self.count, self.width) = scale, values.shape
        self.row_bytes = self.width * values.dtype.itemsize
        self.is_very_sparse = values.nnz < VERY_SPARSE * math.prod(values.shape)
        self.form = values.dtype, self.width, self.row_bytes, self.is_very_sparse

    __reduce__ = Rows.__reduce__

    def dense(self, indices: Array | range) -> Rows:
        return Rows(self.values[_as_index(indices)].toarray(), self.scale)


class Batch(NamedTuple):
    """Some rows of stored data, with any targets and sample weights. A jitted function receives it as `Samples`.

    A range of `indices` must have the step 1. A compiled program pads it to `padded_size` rows with its first row.
    """

    source: Rows
    indices: Array | range
    targets: Array | None = None
    weights: Array | None = None
    padded_size: int = 0


class Samples(NamedTuple):
    """A batch as arrays."""

    X: Any  # (n, width)
    targets: Any  # Whole numbers (n,), floats (n, outputs), or None.
    weights: Any  # A column (n, 1) whose mean is 1, or just the number 1.


def mean_one(weights: Array) -> Array:
    return weights * (len(weights) / (weights.sum() or 1))


class RowLoader:
    """Brings the rows that were last chosen into a program."""

    def __init__(self, source: Rows, count: int) -> None:
        self.form, self.count = source.form, count
        self.is_lazy = isinstance(source, LazyRows)
        self.stays_sparse = isinstance(source, SparseRows) and source.is_very_sparse
        self.sparse_rows: Any = None  # The chosen rows, if they stay sparse.
        self._in_order = offsets((count,), (source.row_bytes,))
        self._chosen, self._rows_in_order = self._in_order.copy(), count
        self._dense: Rows | None = None
        self._address = self._factor = math.nan
        self._scale = np.zeros(())
        self._jobs: list[tuple[memoryview, int]] = []  # Each with the offset of its first column in a stored row.

    def add_to(self, program: Program, shape: Shape, peaks: Array | None) -> Array:
        """Adds the step that fills a buffer of this shape.

        `peaks` has a row for each thread, and is raised to the largest size in each column. That spares the caller a
        pass over the source to check it.
        """
        stored, width = self.form[:2]
        dtype, arena = program.dtype.name, program.arena
        self._scale, loaded = program.buffer(()), program.buffer((self.count, width))
        operands = (("distant row", stored.name), ("scalar", dtype), ("row", dtype), ("fixed row", dtype))
        steps = (("operand", 0), ("operand", 1), ("multiply", 0, 1), ("absolute", 2), ("operand", 3), ("maximum", 3, 4))
        if peaks is None:
            fused = FusedOp(dtype, operands, steps[:3], ((2, 2),))
        else:
            fused = FusedOp(dtype, operands, steps, ((2, 2), (3, 5)))
        calls = []
        for shard in program.partitioner.shards(shape):
            own = loaded[shard.rows, shard.columns]
            own_peaks = [] if peaks is None else [peaks[shard.thread, shard.columns]]
            header = LoopJob(0, len(own), 0, own.shape[1])
            chosen, scale = arena.address(self._chosen[shard.rows]), arena.address(self._scale)
            places = map(arena.address, (own, offsets(own.shape[:1], own.strides[:1]), *own_peaks))
            job = arena.job([*header, 0, chosen, scale, 0, *places])
            calls.append(KernelCall(shard, kernel("loop.loop", fused), arena.address(job), [], [own, *own_peaks]))
            self._jobs.append((job.data, (shard.columns.start or 0) * stored.itemsize))
        program.add(calls)
        return loaded.reshape(shape)

    def choose(self, source: Any, indices: Array | range) -> None:
        """The source has this loader's form, and the caller keeps it alive while the program runs."""
        if self.is_lazy:
            if self.stays_sparse:
                self.sparse_rows = source.values[np.resize(indices, self.count)] * source.scale
                return
            self._dense = source = source.dense(indices)
            indices = range(len(indices))
        if source.scale != self._factor:
            self._scale[...] = self._factor = source.scale
        start = source.address
        if isinstance(indices, range):
            count = len(indices)
            if not (0 <= indices.start < indices.stop <= len(source.values) and count <= self.count):
                raise IndexError(indices)
            start += indices.start * source.row_bytes
            if count != self._rows_in_order:
                self._chosen[:count], self._chosen[count:] = self._in_order[:count], 0
                self._rows_in_order = count
        else:
            self._rows_in_order = 0  # The next range must set them again.
            self._chosen[...] = source.offsets[indices]
        if start != self._address:
            self._address = start
            for job, offset in self._jobs:
                job[_SOURCE] = start + offset
