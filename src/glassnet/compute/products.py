"""Binds the matrix product and the transposition to their arrays."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import buffers, jobs
from glassnet.compute.buffers import CACHE_LINE, Array, Keeper, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.formulas import Loop
from glassnet.compute.sharing import Share, ranges
from glassnet.compute.stages import Piece
from glassnet.compute.target import host


def _step(table: Array) -> int:
    """The distance between all neighbours in a table, or 0 if there is no one such distance."""
    steps = np.diff(table)
    return int(steps[0]) if len(steps) and (steps == steps[0]).all() else 0


class Matrix(NamedTuple):
    """Any strided view, read as a matrix: its last `column_axes` axes count the columns, and the others the rows."""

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
    def order(self) -> int:
        array = self.array
        if self.column_axes == 1 and array.strides[-1] == array.itemsize:
            return jobs.ROW_MAJOR
        if (
            self.column_axes == array.ndim - 1
            and (array.strides[0] == array.itemsize or len(array) == 1)
            and _step(self.columns)
        ):
            return jobs.COLUMN_MAJOR
        return jobs.SCATTERED


def _panels(b: Matrix, c: Matrix) -> list[jobs.Panel]:
    """The columns of B and C come in contiguous runs, along their last axis. A panel is part of one run."""
    length, size = b.array.shape[-1], b.array.itemsize
    lanes = host().vector_bytes // size
    parts = ranges(length, -(-length // (lanes * jobs.SPARSE_VECTORS)), lanes)
    runs = zip(b.columns[::length].tolist(), c.columns[::length].tolist(), strict=False)
    return [
        jobs.Panel(in_b + part.start * size, in_c + part.start * size, part.start, part.stop)
        for in_b, in_c in runs
        for part in parts
    ]


def product(
    a: Matrix,
    b: Matrix,
    into: Matrix | Loop,
    share: Share,
    keep: Keeper,
    start: Array | None = None,
    adds: bool = False,
    skips: bool = True,
) -> Piece:
    """`start + a @ b`, stored in whole vectors, or added to what is there, or handed to a loop for its `share`."""
    dtype, depth = b.array.dtype, len(b.rows)
    start = buffers.zeros(b.array.shape[-1:], dtype) if start is None else start
    if isinstance(into, Loop):
        c = Matrix(buffers.zeros((jobs.BLOCK_ROWS, jobs.SPARSE_VECTORS * CACHE_LINE // dtype.itemsize), dtype))
        _, finish, finish_job, reads, writes = into.piece(share, keep)
    else:
        c, finish, finish_job, reads, writes = into, 0, 0, [], [into.array]
    panels = _panels(b, c)
    job = jobs.ProductJob(
        rows=len(a.rows),
        depth=depth,
        a=keep(a.array),
        a_rows=keep(a.rows),
        a_columns=keep(a.columns),
        a_order=a.order,
        a_step=_step(a.columns),
        b=keep(b.array),
        b_step=_step(b.rows),
        b_rows=keep(b.rows),
        c=keep(c.array),
        c_rows=keep(c.rows),
        panels=keep.words(number for panel in panels for number in panel),
        panel_count=len(panels),
        start=keep(start),
        skips=skips,
        adds=adds,
        masks=keep(
            keep.room(share.thread, -(-depth // jobs.MASK_BITS) * jobs.BLOCK_ROWS * (a.order != jobs.SCATTERED))
        ),
        finish=finish,
        finish_job=finish_job,
    )
    return Piece(
        share, kernel("product.multiply", dtype.name), keep.words(job), [a.array, b.array, start, *reads], writes
    )


def transposition(source: Array, into: Array, share: Share, keep: Keeper) -> Piece:
    """Stores the share of source.T."""
    read, written = source[share.columns, share.rows], into[share.rows, share.columns]
    job = keep.words([*read.shape, keep(read), read.strides[0], keep(written), written.strides[0]])
    return Piece(share, kernel("product.transpose", into.dtype.name), job, [read], [written])
