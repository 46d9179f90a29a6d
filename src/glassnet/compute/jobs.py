"""What Python hands to each kernel: records of 64-bit integers. Addresses and offsets count bytes."""

from typing import NamedTuple

WORD = 8
MASK_BITS = 64
BLOCK_ROWS = 192  # A product takes its left operand in blocks of this many rows: a multiple of every tile's height.
MASK_STRIDE = BLOCK_ROWS * WORD  # From the masks for 64 values of k to those for the next 64.
WINOGRAD_BLOCK = 32  # Tiles that are transformed at a time: a multiple of the height of the products' tiles.
WINOGRAD_GROUP = 37 * WINOGRAD_BLOCK + 1  # Vectors for a block's tiles. Odd steps spread them over the cache's sets.


class Source(NamedTuple):
    """A kernel in LLVM's language, and the name of its entry point there."""

    text: str
    entry: str


class FusedOp(NamedTuple):
    """Element-wise operations fused into one loop, free of shapes and addresses. Each is compiled once.

    A "scalar" operand is one number, a "column" one for each row, and a "row" one for each element. A "fixed row" is
    the same for all rows, and a "distant row" is fetched a few rows ahead.
    """

    dtype: str
    operands: tuple[tuple[str, str], ...]  # (kind, dtype), with the kinds below.
    steps: tuple[tuple, ...]  # ("operand", number), ("constant", value), ("sums",) or (operation, earlier steps...)
    results: tuple[tuple[int, int], ...]  # (operand written, step)

    @property
    def needs_sums(self) -> bool:
        """Whether it plainly changes nothing where the sums are 0, as in `C = C - x * sums`."""
        zeros: set[int] = set()
        same: dict[int, int] = {}  # Steps that then equal an operand.
        for number, (name, *inputs) in enumerate(self.steps):
            if name == "sums" or (name == "multiply" and zeros.intersection(inputs)):
                zeros.add(number)
            elif name == "operand":
                same[number] = inputs[0]
            elif name in ("add", "subtract") and inputs[0] in same and inputs[1] in zeros:
                same[number] = same[inputs[0]]
        return all(same.get(step) == operand for operand, step in self.results)


class LoopJob(NamedTuple):
    """Followed by each operand's address and the address of its table of row offsets."""

    first_row: int
    stop_row: int
    first_column: int
    stop_column: int
    fixed_mask: int = -1  # A fixed row is read at `column & fixed_mask`, so that a short one can repeat along a row.


class ProductJob(NamedTuple):
    """C = start + A B, where A[i, k] is at `a + a_rows[i] + a_columns[k]` and row k of B is at `b + b_rows[k]`."""

    top: int  # The block of rows that is being worked on,
    bottom: int
    non_zeros: int  # and how many non-zeros it has.
    rows: int
    depth: int
    a: int
    a_rows: int
    a_columns: int
    a_step: int  # From each entry of `a_columns` to the next, within one word of a mask.
    b_rows: int
    b_step: int  # The same for `b_rows`, or 0 if it is uneven.
    operands: int  # Of the tiles' epilogue.
    mask_kernel: int  # Writes a bit mask of a block's non-zeros, or 0 if none are to be skipped.
    masks: int  # Room for those masks.
    few: int  # Skipping pays below this many non-zeros in a row.
    dense_panels: int  # Two lists of (kernel, `Panel`), each of which covers all the columns.
    sparse_panels: int


class Panel(NamedTuple):
    """The columns of B and C that one tile covers."""

    product: int
    first_column: int
    stop_column: int
    span: int  # How many values of k are taken at a time.
    b: int
    c: int
    c_rows: int
    start: int
    b_run: int  # From one of the tile's runs to the next.
    c_run: int


class Tile(NamedTuple):
    """The sums that stay in registers while they gather terms. Each distinct one is compiled once."""

    dtype: str
    height: int
    vectors: int  # Side by side, in each of some runs.
    runs: int
    skips: bool  # Visits only the terms that are not zero in some of its rows.
    is_one_span: bool
    b_is_even: bool
    adds: bool  # Adds to what C holds. Then rows of C may overlap.
    epilogue: FusedOp | None  # Runs on the finished sums, so that C is only room for them.
    has_pairs: bool  # Each number of A and B is two bfloat16 terms.
    is_ragged: bool  # The epilogue may write only part of the last vector.

    @property
    def skips_rows(self) -> bool:
        """Whether a row with no non-zero terms can be passed over."""
        return self.skips and self.is_one_span and self.epilogue is not None and self.epilogue.needs_sums


class WinogradJob(NamedTuple):
    """`kernels/winograd.py` explains the tables and the layout of transformed arrays. No kernel uses every field."""

    tiles: int
    channels: int
    filter_count: int
    inputs: int
    input_table: int
    outputs: int
    output_table: int
    bias: int
    filters: int  # Transformed.
    filter_point_step: int
    filter_group_step: int
    adds: int  # 1 to add to the filters' gradient, and 0 to begin it.
    input_scratch: int
    output_scratch: int
    zeros: int  # Read in place of a pixel that is off the image,
    discard: int  # and written in place of one.


class IndexJob(NamedTuple):
    """Index number i is at `indices + index_offsets[i]`, and its row at `rows + row_offsets[i]`."""

    row_count: int
    indices: int
    index_offsets: int
    rows: int
    row_offsets: int
    width: int
    table: int
    table_step: int
    length: int
    fault: int  # A word that is set to 1 by an index outside the table.


class RunJob(NamedTuple):
    state: int  # The address of the `PoolState`, or 0 to work alone.
    stages: int  # A list of stages. A stage is a list of parts, and a part a list of (kernel, job). Lists end in 0.


class PoolState:
    """Word positions in the thread pool's shared state. What different threads write lies on different cache lines."""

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
