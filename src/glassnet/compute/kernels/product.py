"""The one matrix product, and the transposition that prepares its right operand.

For each block of rows it marks the non-zeros of A, and by their share chooses dense or sparse tiles. It then goes
through B a piece at a time, each small enough to stay in the first-level cache while all the block's rows use it.
"""

from collections.abc import Callable

import numpy as np
from numba.extending import register_jitable

from glassnet.compute.jobs import (
    BLOCK_ROWS,
    GROUP_ROWS,
    MASK_BITS,
    MASK_STRIDE,
    ROW_MAJOR,
    SCATTERED,
    WORD,
    FormulaJob,
    Panel,
    ProductJob,
)
from glassnet.compute.kernels import machine, tiles
from glassnet.compute.kernels.machine import set_word, word
from glassnet.compute.kernels.tiles import Patch
from glassnet.compute.kernels.vectors import Code, Value, emits
from glassnet.compute.target import host

PIECE_BYTES = 32 * 1024
FIRST_OPERAND = len(FormulaJob._fields)
PANEL_BYTES = len(Panel._fields) * WORD


def multiply(dtype: str) -> Callable[[int], None]:
    read_job, read_panel = machine.reader(ProductJob), machine.reader(Panel)
    dense, sparse = emits(dtype)(tiles.dense), emits(dtype)(tiles.sparse)
    mark_row, mark_columns = emits(dtype)(tiles.mark_row), emits(dtype)(tiles.mark_columns)
    size, vector_bytes, dense_vectors = np.dtype(dtype).itemsize, host().vector_bytes, tiles.dense_vectors()
    lanes = vector_bytes // size

    @register_jitable
    def mark_non_zeros(job: ProductJob, top: int, bottom: int) -> int:
        count = 0
        for k in range(0, job.depth, MASK_BITS):
            words = job.masks + k // MASK_BITS * MASK_STRIDE
            length = min(MASK_BITS, job.depth - k)
            if job.a_order == ROW_MAJOR:
                within = -1 if length == MASK_BITS else (1 << length) - 1
                for row in range(top, bottom):
                    set_word(
                        words, row - top, (mark_row(job.a + word(job.a_rows, row) + k * size) | job.skips - 1) & within
                    )
            else:
                for row in range(top, bottom, lanes):
                    first = job.a + word(job.a_rows, row)
                    mark_columns(first, job.a_columns + k * WORD, length, words + (row - top) * WORD)
            for row in range(bottom - top):
                count += machine.count_bits(word(words, row))
        return count

    @register_jitable
    def skipping_pays(job: ProductJob, top: int, bottom: int) -> bool:
        if job.a_order == SCATTERED:
            return False
        panel = read_panel(job.panels)
        vectors = (panel.stop_column - panel.first_column + lanes - 1) // lanes
        rows = bottom - top
        if vectors * job.panel_count == 1 and rows > 2:
            return False
        # In multiply-adds: a sparse term also pays for its bookkeeping, and a dense tile for rows that it lacks.
        return mark_non_zeros(job, top, bottom) * (max(vectors, 4) + 6) < max(rows, 6) * job.depth * vectors

    @register_jitable
    def multiply_panel(job: ProductJob, panel: Panel, top: int, bottom: int, skips: bool) -> None:
        vectors = (panel.stop_column - panel.first_column + lanes - 1) // lanes
        pieces = 1 if skips else (vectors + dense_vectors - 1) // dense_vectors
        group = GROUP_ROWS if job.finish else BLOCK_ROWS
        for piece in range(pieces):
            first, stop = vectors * piece // pieces, vectors * (piece + 1) // pieces
            shift = first * vector_bytes
            span = max(1, PIECE_BYTES // ((stop - first) * vector_bytes * MASK_BITS)) * MASK_BITS
            if job.b_step == 0:
                span *= 2  # Rows of B that are windows overlap, and so take far less room.
            if job.depth <= 2 * span:
                span = job.depth
            stop_k = 0
            while stop_k < job.depth:
                k, stop_k = stop_k, min(stop_k + span, job.depth)
                stop_row = top
                while stop_row < bottom:
                    row, stop_row = stop_row, min(stop_row + group, bottom)
                    c, c_rows = job.c + panel.c_offset + shift, job.c_rows
                    if job.finish:
                        # Sums that are finished in one go can all use the same few rows of room.
                        c, c_rows = job.c, job.c_rows - (row if span == job.depth else top) * WORD
                    b, start = job.b + panel.b_offset + shift, job.start + panel.first_column * size + shift
                    masks = job.masks - top * WORD
                    patch = Patch(row, stop_row, k, stop_k, stop - first, b, c, c_rows, start, masks)
                    if skips:
                        sparse(job, patch)
                    else:
                        dense(job, patch)
                    if job.finish and stop_k == job.depth:
                        left = panel.first_column + first * lanes
                        right = min(panel.first_column + stop * lanes, panel.stop_column)
                        finish(job, patch, left, right)

    @register_jitable
    def finish(job: ProductJob, patch: Patch, left: int, right: int) -> None:
        """Runs the formula on the patch. Its first operand is the sums, wherever in their room they lie."""
        set_word(job.finish_job, 0, patch.first_row)
        set_word(job.finish_job, 1, patch.stop_row)
        set_word(job.finish_job, 2, left)
        set_word(job.finish_job, 3, right)
        set_word(job.finish_job, FIRST_OPERAND, patch.c - left * size)
        set_word(job.finish_job, FIRST_OPERAND + 1, patch.c_rows)
        machine.call(job.finish, job.finish_job)

    def kernel(address: int) -> None:
        job = read_job(address)
        for top in range(0, job.rows, BLOCK_ROWS):
            bottom = min(top + BLOCK_ROWS, job.rows)
            skips = skipping_pays(job, top, bottom)
            for number in range(job.panel_count):
                multiply_panel(job, read_panel(job.panels + number * PANEL_BYTES), top, bottom, skips)

    return kernel


def transpose(dtype: str) -> Callable[[int], None]:
    """The job is (rows, columns, source, its row stride, destination, its row stride)."""
    size = np.dtype(dtype).itemsize
    lanes = host().vector_bytes // size

    @emits(dtype)
    def turn_square(
        code: Code, source: Value, stride: Value, rows: Value, to: Value, to_stride: Value, columns: Value
    ) -> None:
        square = [code.load(source + (rows - 1).call("smin", row) * stride) for row in range(lanes)]
        half = lanes // 2
        zipped = [lane + offset for lane in range(half) for offset in (0, lanes)]
        for _ in range(lanes.bit_length() - 1):
            square = [
                square[row].shuffle(square[row + half], [lane + side for lane in zipped])
                for row in range(half)
                for side in (0, half)
            ]
        for column, vector in enumerate(square):
            with code.when(columns > column):
                code.store(to + to_stride * column, vector, code.lanes_below(rows))

    def kernel(job: int) -> None:
        rows, columns, source, stride = word(job, 0), word(job, 1), word(job, 2), word(job, 3)
        destination, to_stride = word(job, 4), word(job, 5)
        for row in range(0, rows, lanes):
            for column in range(0, columns, lanes):
                corner, to = source + row * stride + column * size, destination + column * to_stride + row * size
                turn_square(corner, stride, rows - row, to, to_stride, columns - column)

    return kernel
