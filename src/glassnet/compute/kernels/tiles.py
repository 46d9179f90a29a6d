"""The innermost loops of a product: a tile of sums that stays in registers while it gathers terms."""

from collections.abc import Callable
from typing import Any, NamedTuple

from glassnet.compute.jobs import MASK_BITS, MASK_STRIDE, SPARSE_VECTORS, WORD, ProductJob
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
    masks: Any  # The word for row 0 and k = 0.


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
        self.rows = rows
        self.sums = [[Variable(code.load(patch.start + column)) for column in self.columns] for _ in rows]
        # Going on from the stored sums, in the order of k, gives the same bits however the work is cut up.
        with code.when((patch.first_k > 0) & (job.adds < 1)):
            for row in range(len(rows)):
                for place, total in self._places(row):
                    total.set(code.load(place))

    def _places(self, row: int) -> list[tuple[Value, Variable]]:
        c_row = self.code.read(self.rows[row] * WORD + self.patch.c_rows) + self.patch.c
        return [(c_row + column, total) for column, total in zip(self.columns, self.sums[row], strict=True)]

    def add_term(self, a_column: Value, b_row: Value) -> None:
        code = self.code
        b = [code.load(b_row + column) for column in self.columns]
        for a_row, sums in zip(self.a_rows, self.sums, strict=True):
            a = code.read(a_row + a_column, code.dtype).splat()
            for b_part, total in zip(b, sums, strict=True):
                total.set(a.call("fmuladd", b_part, total.get()))

    def store(self, row: int, adds: bool) -> None:
        for place, total in self._places(row):
            self.code.store(place, total.get() + self.code.load(place) if adds else total.get())

    def finish(self, is_real: Callable[[int], Value]) -> None:
        """Rows past the last repeat it. Storing those again does no harm, but adding them would."""
        code, adds = self.code, self.code.integer(0) < self.job.adds
        with code.when(adds):
            for row in range(len(self.rows)):
                with code.when(is_real(row)):
                    self.store(row, adds=True)
        with code.when(adds ^ 1):
            for row in range(len(self.rows)):
                self.store(row, adds=False)


def _for_each_variant(code: Code, job: ProductJob, patch: Patch, widest: int, write: Callable[..., None]) -> None:
    # Loads are what limits these loops, so where B's rows are evenly spaced they multiply, and read no table.
    for relation, b_offset in (("!=", lambda k: k * job.b_step), ("==", lambda k: code.read(k * WORD + job.b_rows))):
        with code.when(code.integer(0).compare(relation, job.b_step)):
            for vectors in range(1, widest + 1):
                with code.when(patch.vectors.compare("==", vectors)):
                    write(b_offset, vectors)


def dense(code: Code, job: ProductJob, patch: Patch) -> None:
    """Several rows at a time, so that each vector loaded from B serves them all."""

    def write(b_offset: Callable[[Value], Value], vectors: int) -> None:
        height = _dense_rows(vectors)
        with code.loop(patch.first_row, patch.stop_row, height) as top:
            rows = [(top + row).call("smin", patch.stop_row - 1) for row in range(height)]
            tile = _Tile(code, job, patch, rows, vectors)
            with code.loop(patch.first_k, patch.stop_k) as k:
                tile.add_term(code.read(k * WORD + job.a_columns), b_offset(k) + patch.b)
            tile.finish(lambda row: top + row < patch.stop_row)

    _for_each_variant(code, job, patch, dense_vectors(), write)


def sparse(code: Code, job: ProductJob, patch: Patch) -> None:
    """One row at a time, visiting only the k whose bit says that A[row, k] is not zero."""

    def write(b_offset: Callable[[Value], Value], vectors: int) -> None:
        with code.loop(patch.first_row, patch.stop_row) as row:
            tile = _Tile(code, job, patch, [row], vectors)
            with code.loop(patch.first_k, patch.stop_k, MASK_BITS) as base:
                bits = Variable(code.read(patch.masks + row * WORD + (base >> 6) * MASK_STRIDE))
                with code.repeat(lambda: bits.get().compare("!=", 0)):
                    k = base + bits.get().lowest_bit()
                    tile.add_term(k * job.a_step, b_offset(k) + patch.b)
                    bits.set(bits.get() & (bits.get() - 1))
            tile.finish(lambda _: row < patch.stop_row)

    _for_each_variant(code, job, patch, SPARSE_VECTORS, write)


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
