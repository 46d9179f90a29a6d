"""Any strided view, read as a matrix through tables of offsets."""

from typing import NamedTuple

import numpy as np

from glassnet.compute.buffers import Array, offsets
from glassnet.compute.jobs import MASK_BITS


def even_step(table: Array) -> int:
    """The distance between all neighbours in a table, or 0 if there is no one such distance."""
    steps = np.diff(table)
    return int(steps[0]) if len(steps) and (steps == steps[0]).all() else 0


class Matrix(NamedTuple):
    """The last `column_axes` axes count the columns, and the others the rows."""

    array: Array
    column_axes: int = 1

    @property
    def T(self) -> "Matrix":
        order = np.roll(range(self.array.ndim), self.column_axes)
        return Matrix(self.array.transpose(order), self.array.ndim - self.column_axes)

    @property
    def rows(self) -> Array:
        return offsets(self.array.shape[: -self.column_axes], self.array.strides[: -self.column_axes])

    @property
    def columns(self) -> Array:
        return offsets(self.array.shape[-self.column_axes :], self.array.strides[-self.column_axes :])

    @property
    def mask_kernel(self) -> str | None:
        """The kernel that can make masks of its non-zeros, if they lie in runs along the rows or down the columns."""
        array = self.array
        has_whole_words = self.column_axes == 1 or array.shape[-1] % MASK_BITS == 0  # No word spans two runs.
        if has_whole_words and array.strides[-1] == array.itemsize:
            return "masks.along_rows"
        has_runs = self.column_axes == array.ndim - 1 and (array.strides[0] == array.itemsize or len(array) == 1)
        return "masks.down_columns" if has_runs and (len(self.columns) == 1 or even_step(self.columns)) else None

    def part(self, runs: slice, columns: slice) -> Array:
        """Some columns in some of a row's runs of memory, with those two as its last axes."""
        return (self.array if self.column_axes == 2 else self.array[..., None, :])[..., runs, columns]
