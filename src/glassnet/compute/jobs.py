"""What Python hands to each kernel: records of 64-bit integers. Addresses and offsets count bytes."""

from typing import NamedTuple

WORD = 8
MASK_BITS = 64
BLOCK_ROWS = 192  # A product takes its left operand in blocks of this many rows,
GROUP_ROWS = 24  # and finishes its sums in groups of this many: a multiple of every tile's height.
MASK_STRIDE = BLOCK_ROWS * WORD  # From the masks for 64 values of k to those for the next 64.
SPARSE_VECTORS = 8  # The widest panel. A sparse tile is one row of it.


class Formula(NamedTuple):
    """An element-wise computation, free of shapes and addresses. Each distinct one is compiled once.

    A "scalar" operand is one number, a "column" one for each row, and a "row" one for each element. A "fixed row" is
    the same for all rows, and a "distant row" is fetched a few rows ahead.
    """

    dtype: str
    operands: tuple[tuple[str, str], ...]  # (kind, dtype), with the kinds below.
    steps: tuple[tuple, ...]  # ("operand", number), ("constant", value) or (operation, earlier steps...)
    results: tuple[tuple[int, int], ...]  # (operand written, step)


class FormulaJob(NamedTuple):
    """Followed by each operand's address and the address of its table of row offsets."""

    first_row: int
    stop_row: int
    first_column: int
    stop_column: int


class ProductJob(NamedTuple):
    """C = start + A B, where A[i, k] is at `a + a_rows[i] + a_columns[k]` and row k of B is at `b + b_rows[k]`."""

    rows: int
    depth: int
    a: int
    a_rows: int
    a_columns: int
    a_order: int  # One of the three below.
    a_step: int  # From each entry of `a_columns` to the next, unless A is scattered.
    b: int
    b_rows: int
    b_step: int  # The same for `b_rows`, or 0 if it is uneven.
    c: int
    c_rows: int
    panels: int  # A table of `Panel`.
    panel_count: int
    start: int  # The row that each sum starts from.
    skips: int  # Whether zeros in A may be skipped.
    adds: int  # Whether to add to what C holds. Then rows of C may overlap.
    masks: int  # Room for the bits that mark a block's non-zeros.
    finish: int  # If not 0, a formula kernel to run on each finished group. Then C is only room for a block's sums.
    finish_job: int


SCATTERED, ROW_MAJOR, COLUMN_MAJOR = range(3)


class Panel(NamedTuple):
    """Some adjacent columns of B and C."""

    b_offset: int
    c_offset: int
    first_column: int
    stop_column: int


class RunJob(NamedTuple):
    board: int  # Where the team meets, or 0 to work alone.
    stages: int  # A list of stages. A stage is a list of parts, and a part a list of (kernel, job). Lists end in 0.


class Board:
    """Word positions on the team's board. What different threads write lies on different cache lines."""

    TICKET, STAGE, GIVE_WAY = 0, 1, 2
    RUNNING = 8
    DONE = 16
    CLAIMS = 32
    SPACING = 16
    MOST_PARTS = 64
    SIZE = CLAIMS + MOST_PARTS * SPACING


class SpeckleJob(NamedTuple):
    values: int  # Contiguous, (rows, places, width).
    rows: int
    places: int
    width: int
    chosen: int  # How many places in each row.
    key: int
    top: int  # The address of the largest value to write, as a float32.
    taken: int  # A word of 0 for each place.
