"""The innermost loops of a product: a tile of sums that stays in registers while it gathers terms."""

from collections.abc import Callable
from typing import Any, NamedTuple

from glassnet.compute.jobs import MASK_BITS, SPARSE_VECTORS, WORD, ProductJob
from glassnet.compute.kernels.vectors import Code, Value, Variable
from glassnet.compute.target import host


class Patch(NamedTuple):
    """A few rows of one panel, and the range of k to add to their sums."""

    first_row: Any
    stop_row: Any
    first_k: Any
    stop_k: Any
    vectors: Any
    b: Any  # The panel's address in B, to which a row's offset is added.
    c: Any  # The same in C,
    c_rows: Any  # and the table of those offsets.
    start: Any  # The panel's part of the row that sums start from.
    masks: Any  # The word for row 0 and k = 0. Words for the next 64 k are `mask_stride` further.
    mask_stride: Any


def dense_vectors() -> int:
    """The widest dense tile."""
    return 4 if host().registers == 32 else 3


def _dense_rows(vectors: int) -> int:
    # Beside the sums, registers hold a row of B and one number of A. More than 8 rows would run out of pointers.
    room = (host().registers - vectors - 1) // vectors
    return max(rows for rows in (4, 6, 8) if rows <= room)


class _Tile:
    def __init__(self, code: Code, job: ProductJob, patch: Patch, rows: list[Value], vectors: int) -> None:
        self.code, self.job, self.patch = code, job, patch
        self.columns = [vector * code.vector_bytes for vector in range(vectors)]
        self.a_rows = [code.read(row * WORD + job.a_rows) + job.a for row in rows]
        self.c_rows = [code.read(row * WORD + patch.c_rows) + patch.c for row in rows]
        # Going on from the stored sums, in the order of k, gives the same bits however the work is cut up.
        goes_on = (patch.first_k > 0) & (job.adds < 1)
        starts = [goes_on.choose(c_row, patch.start) for c_row in self.c_rows]
        self.sums = [[Variable(code.load(start + column)) for column in self.columns] for start in starts]

    def add_term(self, k: Value) -> None:
        code = self.code
        a_column = code.read(k * WORD + self.job.a_columns)
        b_row = code.read(k * WORD + self.job.b_rows) + self.patch.b
        b = [code.load(b_row + column) for column in self.columns]
        for a_row, sums in zip(self.a_rows, self.sums, strict=True):
            a = code.read(a_row + a_column, code.dtype).splat()
            for b_part, total in zip(b, sums, strict=True):
                total.set(a.call("fmuladd", b_part, total.get()))

    def store(self, row: int) -> None:
        code = self.code
        places = [
            (self.c_rows[row] + column, total) for column, total in zip(self.columns, self.sums[row], strict=True)
        ]
        with code.when(self.job.adds > 0):  # type: ignore[arg-type]
            for place, total in places:
                total.set(total.get() + code.load(place))
        for place, total in places:
            code.store(place, total.get())


def _for_each_width(code: Code, patch: Patch, widest: int, write: Callable[[int], None]) -> None:
    for vectors in range(1, widest + 1):
        with code.when(patch.vectors.compare("==", vectors)):
            write(vectors)


def dense(code: Code, job: ProductJob, patch: Patch) -> None:
    """Several rows at a time, so that each vector loaded from B serves them all."""

    def write(vectors: int) -> None:
        height = _dense_rows(vectors)
        with code.loop(patch.first_row, patch.stop_row, height) as top:
            rows = [(top + row).call("smin", patch.stop_row - 1) for row in range(height)]
            tile = _Tile(code, job, patch, rows, vectors)
            with code.loop(patch.first_k, patch.stop_k) as k:
                tile.add_term(k)
            for row in range(height):
                with code.when(top + row < patch.stop_row):
                    tile.store(row)

    _for_each_width(code, patch, dense_vectors(), write)


def sparse(code: Code, job: ProductJob, patch: Patch) -> None:
    """One row at a time, visiting only the k whose bit says that A[row, k] is not zero."""

    def write(vectors: int) -> None:
        with code.loop(patch.first_row, patch.stop_row) as row:
            tile = _Tile(code, job, patch, [row], vectors)
            with code.loop(patch.first_k, patch.stop_k, MASK_BITS) as base:
                bits = Variable(code.read(patch.masks + row * WORD + (base >> 6) * patch.mask_stride))
                with code.repeat(lambda: bits.get().compare("!=", 0)):
                    tile.add_term(base + bits.get().lowest_bit())
                    bits.set(bits.get() & (bits.get() - 1))
            tile.store(0)

    _for_each_width(code, patch, SPARSE_VECTORS, write)


def mark_row(code: Code, first: Value) -> Value:
    """A word with a bit for each non-zero among 64 adjacent numbers."""
    bits = code.integer(0)
    for lane in range(0, MASK_BITS, code.lanes):
        bits = bits | (code.load(first + lane * code.dtype.itemsize).compare("!=", 0.0).bits() << lane)
    return bits


def mark_columns(code: Code, first: Value, offsets: Value, count: Value, words: Value) -> None:
    """Stores a word for each lane, with bit k set if that lane is not zero in the vector at `first + offsets[k]`."""
    marks = Variable(code.constant(0, "int64"))
    bit = Variable(code.constant(1, "int64"))
    with code.loop(code.integer(0), count) as k:
        is_set = code.load(first + code.read(offsets + k * WORD)).compare("!=", 0.0)
        marks.set(is_set.choose(marks.get() | bit.get(), marks.get()))
        bit.set(bit.get() << 1)
    code.store(words, marks.get())
