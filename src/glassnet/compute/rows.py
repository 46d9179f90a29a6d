"""Draws rows of a stored array into a program, converting them on the way."""

import math
from collections.abc import Iterator

import numpy as np

from glassnet.compute import buffers
from glassnet.compute.buffers import Array, Keeper, Shape, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.jobs import Formula, FormulaJob
from glassnet.compute.program import Program
from glassnet.compute.sharing import Sharing
from glassnet.compute.stages import Piece

_READABLE = {np.dtype(name) for name in ("uint8", "float32", "float64")}


class Rows:
    """A stored array whose samples are read as `(values - offset) * scale`. It is never converted whole."""

    def __init__(self, values: Array, offset: float = 0.0, scale: float = 1.0) -> None:
        self.values = np.ascontiguousarray(values, values.dtype if values.dtype in _READABLE else np.float64)
        self.mapping = np.array([offset, scale])
        self.width = self.values[:1].size
        self.addresses = buffers.address(self.values) + np.arange(len(values)) * (self.width * self.values.itemsize)

    def __len__(self) -> int:
        return len(self.values)


class RowLoader:
    """Adds to a program the step that fills `self.value` with the rows last chosen."""

    def __init__(self, program: Program, count: int, shape: Shape, stored: np.dtype) -> None:
        self.width, self.stored = math.prod(shape), stored
        self._source: Rows | None = None
        self._chosen = np.zeros(count, np.int64)
        self._mapping = np.zeros(2, program.dtype)
        self._loaded = program.buffer((count, self.width))
        self.value = program.wrap(self._loaded.reshape(count, *shape))
        program.add(self._pieces(program.sharing, program.keep))

    def choose(self, source: Rows, indices: Array) -> None:
        if source is not self._source:
            if (source.width, source.values.dtype) != (self.width, self.stored):
                raise ValueError(
                    f"Expected rows of {self.width} {self.stored}, not {source.width} {source.values.dtype}"
                )
            self._source, self._mapping[:] = source, source.mapping
        source.addresses.take(indices, out=self._chosen)

    def _pieces(self, sharing: Sharing, keep: Keeper) -> Iterator[Piece]:
        dtype = self._loaded.dtype.name
        operands = (("distant row", self.stored.name), ("scalar", dtype), ("scalar", dtype), ("row", dtype))
        steps = (("operand", 0), ("operand", 1), ("operand", 2), ("subtract", 0, 1), ("multiply", 3, 2))
        convert = kernel("formula.loop", Formula(dtype, operands, steps, ((3, 4),)))
        count = len(self._chosen)
        unmoving, rows = keep(np.zeros(count, np.int64)), keep(offsets((count,), self._loaded.strides[:1]))
        places = [0, keep(self._chosen), keep(self._mapping), unmoving, keep(self._mapping[1:]), unmoving]
        for share in sharing.shares(self.value.shape):
            (first, stop, _), (left, right, _) = share.rows.indices(count), share.columns.indices(self.width)
            job = keep.words([*FormulaJob(first, stop, left, right, count - 1), *places, keep(self._loaded), rows])
            yield Piece(share, convert, job, [], [self._loaded[share.rows, share.columns]])
