"""The innermost loops of a product: a tile of sums that stays in registers while it gathers terms."""

import operator
from contextlib import AbstractContextManager, nullcontext
from functools import reduce
from typing import Any

from glassnet.compute.buffers import CACHE_LINE
from glassnet.compute.jobs import MASK_BITS, LoopJob, Panel, ProductJob, Source, Tile
from glassnet.compute.kernels.loop import Writer
from glassnet.compute.kernels.masks import mask_address
from glassnet.compute.kernels.vectors import Code, Value, Variable, written

ROWS_AHEAD = 3


class _PanelWriter:
    def __init__(self, code: Code, tile: Tile, address: Value) -> None:
        self.code, self.tile = code, tile
        self.panel: Any = code.record(Panel, address)
        self.job: Any = code.record(ProductJob, self.panel.product)
        self.a_rows: list[Value] = []
        self.sums: list[list[Variable]] = []

    def write(self) -> None:
        code, job, panel, tile = self.code, self.job, self.panel, self.tile
        block = LoopJob(job.top, job.bottom, panel.first_column, panel.stop_column)
        fused = tile.epilogue and Writer(code, tile.epilogue, block, job.operands)
        with code.loop(code.integer(0), job.depth, panel.span) as first_k:
            stop_k = (first_k + panel.span).call("smin", job.depth)
            with (
                code.loop(job.top, job.bottom, tile.height) as top,
                code.when(self.has_terms(self.rows(top))) if tile.skips_rows else nullcontext(),
            ):
                rows = self.rows(top)
                self.begin(rows, first_k)
                if tile.skips:
                    self.add_non_zero_terms(rows, first_k, stop_k)
                else:
                    self.add_all_terms(top, first_k, stop_k)
                self.store(top, rows)
                if fused:
                    with code.when(stop_k.compare("==", job.depth)), self.tile_rows(top) as row:
                        self.fetch(fused, self.within_block(row + max(ROWS_AHEAD, tile.height)))
                        self.epilogue(fused, row)

    def has_terms(self, rows: list[Value]) -> Value:
        bits = Variable(self.code.integer(0))
        with self.code.loop(self.code.integer(0), self.job.depth, MASK_BITS) as k:
            bits.set(bits.get() | self.mask(rows, k))
        return bits.get().compare("!=", 0)

    def mask(self, rows: list[Value], k: Value) -> Value:
        """A bit for each of the 64 terms from k on, which is set if any of these rows of A is not zero there."""
        return reduce(operator.or_, (self.code.read(mask_address(self.job, row, k)) for row in rows))

    def rows(self, top: Value) -> list[Value]:
        return [self.within_block(top + row) for row in range(self.tile.height)]

    def within_block(self, row: Value) -> Value:
        """Rows past the last repeat it."""
        return row.call("smin", self.job.bottom - 1)

    def tile_rows(self, top: Value) -> AbstractContextManager[Value]:
        if self.tile.height == 1:
            return nullcontext(top)
        return self.code.loop(top, (top + self.tile.height).call("smin", self.job.bottom))

    def places(self, first: Value, run_step: Value | int) -> list[Value]:
        """The address of each vector in one row of the tile."""
        starts = [first + run_step * run for run in range(self.tile.runs)]
        return [start + vector * self.code.vector_bytes for start in starts for vector in range(self.tile.vectors)]

    def c_row(self, row: Value) -> Value:
        return self.code.word(self.panel.c_rows, row) + self.panel.c

    def begin(self, rows: list[Value], first_k: Value) -> None:
        code, panel = self.code, self.panel
        self.a_rows = [code.word(self.job.a_rows, row) + self.job.a for row in rows]
        if self.tile.adds:
            self.sums = [[Variable(code.constant(0)) for _ in range(self.tile.runs * self.tile.vectors)] for _ in rows]
            return
        # Going on from the stored sums, in the order of k, gives the same bits however the work is cut up.
        goes_on = (first_k > 0) & int(not self.tile.is_one_span)
        sources = [
            self.places(goes_on.choose(self.c_row(row), panel.start), goes_on.choose(panel.c_run, 0)) for row in rows
        ]
        self.sums = [[Variable(code.load(place)) for place in places] for places in sources]

    def add_all_terms(self, top: Value, first_k: Value, stop_k: Value) -> None:
        """Meanwhile it asks for the next span of B, or the next panel's first, of which each tile takes a share."""
        code, job, panel, tile = self.code, self.job, self.panel, self.tile
        width = tile.vectors * code.vector_bytes
        ahead = (stop_k < job.depth).choose(panel.span * job.b_step, code.integer(width) - first_k * job.b_step)
        share = ((top - job.top) / tile.height) % -(-width // CACHE_LINE) * CACHE_LINE
        with code.loop(first_k, stop_k) as k:
            self.add_term(k, code.word(job.a_columns, k))
            if tile.b_is_even and tile.height > 1:
                code.prefetch(panel.b + k * job.b_step + (ahead + share), cache_level=2)

    def add_non_zero_terms(self, rows: list[Value], first_k: Value, stop_k: Value) -> None:
        code = self.code
        with code.loop(first_k, stop_k, MASK_BITS) as base:
            bits = Variable(self.mask(rows, base))
            start = code.word(self.job.a_columns, base)
            with code.repeat(lambda: bits.get().compare("!=", 0)):
                place = bits.get().lowest_bit()
                self.add_term(base + place, start + place * self.job.a_step)
                bits.set(bits.get() & (bits.get() - 1))

    def add_term(self, k: Value, a_column: Value) -> None:
        code, job = self.code, self.job
        # Loads are what limits these loops, so where B's rows are evenly spaced they multiply, and read no table.
        b_row = self.panel.b + (k * job.b_step if self.tile.b_is_even else code.word(job.b_rows, k))
        b = [code.load(place) for place in self.places(b_row, self.panel.b_run)]
        for a_row, sums in zip(self.a_rows, self.sums, strict=True):
            a = code.read(a_row + a_column, code.dtype).splat()
            for b_part, total in zip(b, sums, strict=True):
                total.set(a.multiply_add(b_part, total.get(), self.tile.has_pairs))

    def store(self, top: Value, rows: list[Value]) -> None:
        code, adds = self.code, self.tile.adds
        for number, (row, sums) in enumerate(zip(rows, self.sums, strict=True)):
            # Storing the last row again does no harm, but adding it would.
            with code.when(top + number < self.job.bottom) if adds else nullcontext():
                for place, total in zip(self.places(self.c_row(row), self.panel.c_run), sums, strict=True):
                    code.store(place, total.get() + code.load(place) if adds else total.get())

    def fetch(self, fused: Writer, row: Value) -> None:
        """Asks for what the epilogue will change in a later row, which then arrives while terms are being added."""
        starts = fused.row_addresses(row)
        for operand, _ in fused.results:
            for place in self.places(starts[operand] + self.panel.first_column * self.code.dtype.itemsize, 0):
                self.code.prefetch(place)

    def epilogue(self, fused: Writer, row: Value) -> None:
        code, panel = self.code, self.panel
        fused.begin(row)
        for vector, sums in enumerate([code.load(place) for place in self.places(self.c_row(row), 0)]):
            column = panel.first_column + vector * code.lanes
            is_partial = self.tile.is_ragged and vector == self.tile.vectors - 1
            fused.store([column], code.lanes_below(panel.stop_column - column) if is_partial else None, sums)


def panel(tile: Tile) -> Source:
    """The kernel for the present block of rows in one panel."""
    return written(tile.dtype, lambda code, address: _PanelWriter(code, tile, address).write())
