"""Cuts a product's columns into panels, and chooses the tile of each to suit the CPU's registers and cache."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glassnet.compute import buffers
from glassnet.compute.arena import Arena
from glassnet.compute.buffers import Array
from glassnet.compute.compiler import kernel
from glassnet.compute.jobs import BLOCK_ROWS, MASK_BITS, FusedOp, Panel, Tile
from glassnet.compute.matrix import Matrix, even_step
from glassnet.compute.partitioning import ranges
from glassnet.compute.target import host

FEW_ROWS = 4  # Fewer than this are taken one at a time.


class Sizes(NamedTuple):
    row_vectors: int = 8  # Enough sums in one row to keep the CPU's multipliers busy.
    span_bytes: int = 32 * 1024  # Of B, kept in the first-level cache.
    uncut_spans: int = 2  # A product of up to so many spans is taken in one go.


# AVX2's vectors are half as wide, so a row needs more to pay for finding a term. Its CPUs also have smaller caches.
_AVX2_SIZES = Sizes(row_vectors=13, span_bytes=8 * 1024, uncut_spans=1)


class Panels:
    """The columns of B and C come in contiguous runs, along their last axis. C may be an epilogue for the sums."""

    def __init__(self, a: Matrix, b: Matrix, c: Matrix | FusedOp, adds: bool, skips: bool, has_pairs: bool) -> None:
        self.rows, self.b, self.c, self.adds, self.skips, self.has_pairs = len(a.rows), b, c, adds, skips, has_pairs
        self.is_one_row = skips or self.rows < FEW_ROWS
        # The rows of Xᵀ are neighbouring inputs, such as pixels, which tend to be zero together. So two share terms.
        is_transposed = a.array.ndim == 2 and a.mask_kernel == "masks.down_columns"
        self.joins_rows = skips and is_transposed and host().registers == 32 and len(b.columns) == b.array.shape[-1]
        self.dtype, self.length, self.depth = b.array.dtype, b.array.shape[-1], len(b.rows)
        self.b_is_even = even_step(b.rows) != 0
        self.lanes = host().vector_bytes // self.dtype.itemsize
        self.sizes = _AVX2_SIZES if host().vector_bytes == 32 else Sizes()

    def cuts(self) -> Iterator[tuple[slice, slice]]:
        """The runs and the columns of each panel."""
        runs = len(self.b.columns) // self.length
        if not self.is_one_row:
            widest = 4 if host().registers == 32 else 3
        else:  # A window's row has so few terms that starting and ending its sums is much of the work.
            widest = self.sizes.row_vectors if runs == 1 else host().registers - 4
        parts = ranges(self.length, -(-self.length // (self.lanes * widest)), self.lanes)
        runs_at_once = widest // self._vectors(parts[0]) if self.is_one_row else 1
        for some_runs in ranges(runs, -(-runs // runs_at_once)):
            for columns in parts:
                yield some_runs, columns

    def tile(self, runs: slice, columns: slice) -> Tile:
        vectors, epilogue = self._vectors(columns), None if isinstance(self.c, Matrix) else self.c
        # Beside the sums, registers hold a row of B and one number of A. More than 8 rows would run out of pointers.
        room = 1 if self.is_one_row else (host().registers - vectors - 1) // vectors
        return Tile(
            dtype=self.dtype.name,
            height=2 if self.joins_rows else max(rows for rows in (1, 4, 6, 8) if rows <= room),
            vectors=vectors,
            runs=runs.stop - runs.start,
            skips=self.skips,
            is_one_span=self._span(runs, columns) == self.depth,
            b_is_even=self.b_is_even,
            adds=self.adds,
            epilogue=epilogue,
            has_pairs=self.has_pairs,
            is_ragged=epilogue is not None and self.length % self.lanes > 0,
        )

    def listed(self, product: int, start: Array, arena: Arena) -> int:
        """The address of a list of (kernel, `Panel`)."""
        words: list[int] = []
        for runs, columns in self.cuts():
            tile, span = self.tile(runs, columns), self._span(runs, columns)
            b, (c, c_rows) = self.b.part(runs, columns), self._destination(runs, columns, tile, span)
            places = arena.address(b), arena.address(c), arena.address(c_rows), arena.address(start[columns])
            panel = Panel(product, columns.start, columns.stop, span, *places, b.strides[-2], c.strides[-2])
            words += kernel("tiles.panel", tile), arena.words(panel)
        return arena.words(words)

    def _vectors(self, columns: slice) -> int:
        return -(-(columns.stop - columns.start) // self.lanes)

    def _span(self, runs: slice, columns: slice) -> int:
        """As many rows of B as stay in the first-level cache while all a block's rows use them."""
        row_bytes = (runs.stop - runs.start) * self._vectors(columns) * host().vector_bytes
        span = max(1, self.sizes.span_bytes // (row_bytes * MASK_BITS)) * MASK_BITS
        if not self.b_is_even:
            span *= 2  # Rows of B that are windows overlap, and so take far less room.
        return span if self.depth > self.sizes.uncut_spans * span else self.depth

    def _destination(self, runs: slice, columns: slice, tile: Tile, span: int) -> tuple[Array, Array]:
        """Where the sums go, and the offsets of its rows."""
        if isinstance(self.c, Matrix):
            return self.c.part(runs, columns), self.c.rows
        # Sums that are finished in one go can all use the same few rows of room.
        room = buffers.zeros((tile.height if span == self.depth else BLOCK_ROWS, tile.vectors * self.lanes), self.dtype)
        return room, np.arange(self.rows) % len(room) * room.strides[0]
