"""Binds the matrix product and the transposition to their arrays."""

from collections.abc import Iterator

import numpy as np

from glassnet.compute import buffers, jobs
from glassnet.compute.buffers import CACHE_LINE, Array, Keeper, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.formulas import Loop
from glassnet.compute.sharing import Share, Sharing, ranges
from glassnet.compute.stages import Piece
from glassnet.compute.target import host


def _table(array: Array, axis: int) -> Array:
    return offsets((array.shape[axis],), (array.strides[axis],))


def _panels(columns: int, itemsize: int) -> list[jobs.Panel]:
    lanes = host().vector_bytes // itemsize
    parts = ranges(columns, -(-columns // (lanes * jobs.SPARSE_VECTORS)), lanes)
    return [jobs.Panel(part.start * itemsize, part.start * itemsize, part.start, part.stop) for part in parts]


def product(a: Array, b: Array, into: Array | Loop, start: Array | None, share: Share, keep: Keeper) -> Piece:
    """A share of `start + a @ b`, stored in a padded buffer or handed to a loop. The rows of b must be contiguous."""
    a, b, dtype = a[share.rows], b[:, share.columns], b.dtype
    start = buffers.zeros(b.shape[1:], dtype) if start is None else start[share.columns]
    if isinstance(into, Loop):
        sums = buffers.zeros((jobs.BLOCK_ROWS, jobs.SPARSE_VECTORS * CACHE_LINE // dtype.itemsize), dtype)
        _, finish, finish_job, reads, writes = into.piece(share, keep)
    else:
        sums = into[share.rows, share.columns]
        finish, finish_job, reads, writes = 0, 0, [], [sums]
    panels = _panels(b.shape[1], dtype.itemsize)
    job = jobs.ProductJob(
        rows=len(a),
        depth=len(b),
        a=keep(a),
        a_rows=keep(_table(a, 0)),
        a_columns=keep(_table(a, 1)),
        a_order=jobs.ROW_MAJOR if a.strides[1] == a.itemsize else jobs.COLUMN_MAJOR,
        b=keep(b),
        b_rows=keep(_table(b, 0)),
        c=keep(sums),
        c_rows=keep(_table(sums, 0)),
        panels=keep.words(number for panel in panels for number in panel),
        panel_count=len(panels),
        start=keep(start),
        adds=False,
        masks=keep(buffers.flat(-(-len(b) // jobs.MASK_BITS) * jobs.BLOCK_ROWS, np.int64)),
        finish=finish,
        finish_job=finish_job,
    )
    return Piece(share.thread, kernel("product.multiply", dtype.name), keep.words(job), [a, b, start, *reads], writes)


def transposition(source: Array, into: Array, sharing: Sharing, keep: Keeper) -> Iterator[Piece]:
    """Stores source.T in a padded buffer."""
    for share in sharing.shares(*into.shape):
        read, written = source[share.columns, share.rows], into[share.rows, share.columns]
        job = keep.words([*read.shape, keep(read), read.strides[0], keep(written), written.strides[0]])
        yield Piece(share.thread, kernel("product.transpose", into.dtype.name), job, [read], [written])
