"""Draws rows of a stored array into a program, converting them on the way."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from glassnet.compute.buffers import Array, Shape, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.jobs import Formula, FormulaJob
from glassnet.compute.program import Program
from glassnet.compute.stages import Piece

_READABLE = {np.dtype(name) for name in ("uint8", "int16", "int32", "int64", "float32", "float64")}
_SOURCE = len(FormulaJob._fields)  # Where a job holds its first operand's address.


class Rows:
    """A stored array whose samples are read as `values * scale`. It is never converted whole."""

    def __init__(self, values: Array, scale: float = 1.0) -> None:
        self.values = np.ascontiguousarray(values, None if values.dtype in _READABLE else np.float64)
        self.scale, self.address = scale, self.values.ctypes.data
        self.row_bytes = self.values.nbytes // max(1, len(values))

    def __len__(self) -> int:
        return self.values.shape[0]

    def __reduce__(self) -> tuple:
        return type(self), (self.values, self.scale)  # A copy has another address.

    @cached_property
    def offsets(self) -> Array:
        return np.arange(len(self), dtype=np.int64) * self.row_bytes


class SparseRows(Rows):
    """A SciPy CSR matrix of floats. Only the rows that are chosen are made dense."""

    def __init__(self, values: Any, scale: float = 1.0) -> None:
        self.values: Any = values
        self.scale = scale

    @classmethod
    def beside(cls, dense: Array, ones: tuple[Array, Array], width: int) -> "SparseRows":
        """Rows of this width that begin with the dense columns, and have a 1 at each (row, column) of `ones`."""
        from scipy.sparse import csr_array

        matrix = csr_array(dense)
        matrix.resize(len(dense), width)
        return cls(matrix + csr_array((np.ones(len(ones[0]), dense.dtype), ones), matrix.shape))

    def dense(self, indices: Array | range) -> Rows:
        chosen = slice(indices.start, indices.stop) if isinstance(indices, range) else indices
        return Rows(self.values[chosen].toarray(), self.scale)


class RowLoader:
    """Adds to a program the step that fills `self.value` with the rows last chosen.

    With `watch`, `self.peaks` has the largest size of each column since it was last cleared, in a row for each thread.
    A NaN counts as the largest. That spares the caller a pass over the source to check it.
    """

    def __init__(self, program: Program, count: int, shape: Shape, stored: np.dtype, watch: bool = False) -> None:
        width, dtype, keep = math.prod(shape), program.dtype.name, program.keep
        self._count, self._form = count, (stored, width * stored.itemsize)
        self._in_order = offsets((count,), self._form[1:])
        self._chosen, self._rows_in_order = self._in_order.copy(), count
        self._source: Rows | None = None
        self._place = self._factor = 0.0
        self._scale, loaded = program.buffer(()), program.buffer((count, width))
        self.value = program.wrap(loaded.reshape(count, *shape))
        self.peaks = program.buffer((program.sharing.threads, width))
        operands = (("distant row", stored.name), ("scalar", dtype), ("row", dtype), ("fixed row", dtype))
        steps = (("operand", 0), ("operand", 1), ("multiply", 0, 1), ("absolute", 2), ("operand", 3), ("maximum", 3, 4))
        formula = (
            Formula(dtype, operands, steps, ((2, 2), (3, 5)))
            if watch
            else Formula(dtype, operands, steps[:3], ((2, 2),))
        )
        self._jobs, pieces = [], []
        for share in program.sharing.shares(self.value.shape):
            own, peaks = loaded[share.rows], self.peaks[share.thread]
            header = FormulaJob(0, len(own), *share.columns.indices(width)[:2])
            chosen, rows = self._chosen[share.rows], offsets(own.shape[:1], own.strides[:1])
            job = keep.job([*header, 0, keep(chosen), keep(self._scale), 0, keep(own), keep(rows), keep(peaks), 0])
            written = [own[:, share.columns], peaks] if watch else [own[:, share.columns]]
            pieces.append(Piece(share, kernel("formula.loop", formula), keep(job), [], written))
            self._jobs.append(job)
        program.add(pieces)

    def choose(self, source: Rows, indices: Array | range) -> None:
        """A range must have the step 1. If it is short, its first row fills the places that are left."""
        if source is not self._source:
            if isinstance(source, SparseRows):
                source, indices = source.dense(indices), range(len(indices))
            if (source.values.dtype, source.row_bytes) != self._form:
                raise ValueError(
                    f"These rows are not of the type and width {self._form} that the program was made for."
                )
            self._source = source
            if source.scale != self._factor:
                self._scale[...] = self._factor = source.scale
        place = source.address
        if isinstance(indices, range):
            count = len(indices)
            if not (0 <= indices.start < indices.stop <= len(source.values) and count <= self._count):
                raise IndexError(indices)
            place += indices.start * source.row_bytes
            if count != self._rows_in_order:
                self._chosen[:count], self._chosen[count:] = self._in_order[:count], 0
                self._rows_in_order = count
        else:
            self._rows_in_order = 0  # The next range must set them again.
            source.offsets.take(indices, out=self._chosen)
        if place != self._place:
            self._place = place
            for job in self._jobs:
                job[_SOURCE] = place

    def release(self) -> None:
        """Lets go of the source, so that a kept program does not keep the caller's data alive."""
        self._source = None
