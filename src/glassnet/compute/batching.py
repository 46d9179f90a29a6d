"""Runs a function of rows on any number of them, a batch at a time, in memory that does not grow with their number."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.arguments import Stateful
from glassnet.compute.buffers import Array, NamedArrays, Shape
from glassnet.compute.cache import jit
from glassnet.compute.primitives import peak
from glassnet.compute.rows import Batch, Rows, Samples
from glassnet.compute.thread_pool import thread_count

CACHED_NUMBERS = 300_000  # A thread takes as many rows at a time as keep all that they give in its cache,
USUAL_ROWS = (48, 288)  # within these bounds, which make reading the matrices worth while,
MOST_NUMBERS = 4_000_000  # and never more than this.
FEWEST_ROWS = 32  # Where the weights outgrow the cache.
MOST_NUMBERS_IN_CHUNKS = 400_000_000  # Chunks of images share their memory, so few of these are ever held at once.
TILE_ROWS = 24  # A multiple of every tile's height.

RowFunction = Callable[[Any, Samples], Sequence[Any]]


class Mappable(Stateful):
    """What `map_rows` needs to know of the object that a function is given."""

    parameters: NamedArrays
    rows_per_thread: int
    may_pad: bool  # Whether extra rows in a batch cannot change the results of the others.

    @property
    def shapes(self) -> Sequence[Shape]:
        """Of the arrays that one row gives rise to."""
        raise NotImplementedError


def rows_per_thread(numbers_per_row: int, matrix_numbers: int) -> int:
    """For a function that makes so many numbers from each row, and multiplies rows by matrices of that total size."""
    rows = int(np.clip(CACHED_NUMBERS // numbers_per_row // TILE_ROWS * TILE_ROWS, *USUAL_ROWS))
    if matrix_numbers > CACHED_NUMBERS:
        rows = USUAL_ROWS[1]  # The matrices do not fit in the cache, so they are what costs.
    return max(1, min(rows, MOST_NUMBERS // numbers_per_row))


def _rows_at_once(owner: Mappable) -> int:
    """Large weights are fetched from memory, and perhaps transformed, for each batch. That needs enough rows to pay."""
    weights = owner.parameters.layout.size
    if owner.rows_per_thread >= FEWEST_ROWS or weights <= CACHED_NUMBERS:
        return owner.rows_per_thread
    room = min(FEWEST_ROWS * weights, MOST_NUMBERS_IN_CHUNKS)
    return max(owner.rows_per_thread, min(FEWEST_ROWS, room // sum(map(math.prod, owner.shapes))))


@lru_cache(maxsize=1024)
def _batch_size(total: int, most: int) -> int:
    """Equal batches, rounded up to one of a few sizes for each power of two, as each size needs its own program."""
    size = math.ceil(total / math.ceil(total / most))
    leading_bits = 3 if total <= most else 4
    unit = 1 << max(0, size.bit_length() - leading_bits)
    return min(most, math.ceil(size / unit) * unit)


def _zero_if_finite(vector: Any) -> Any:
    parts = vector.reshape(4 if len(vector) % 4 == 0 else 1, -1)  # The CPU reads four streams faster than one.
    return reduce(np.add, [parts[number] * 0 for number in range(len(parts))]).sum()


_check = jit(lambda arrays: [_zero_if_finite(arrays.vector)])


def all_finite(arrays: NamedArrays) -> bool:
    return _check(arrays)[0] == 0


def _with_checks(function: RowFunction, owner: Any, samples: Samples, checks_parameters: bool) -> list[Any]:
    """A NaN parameter shows in the results, unless a product that skips zeros has passed over it."""
    results = function(owner, samples)
    suspects = owner.parameters.vector if checks_parameters else results[0][0].reshape(-1)
    return [*results, peak(samples.X), _zero_if_finite(suspects)]


# Each is a pair, for float32 and for bfloat16. In one row, skipping would save less than checking the parameters costs.
_MANY_ROWS = jit(_with_checks), jit(_with_checks, bfloat16=True)
_ONE_ROW = jit(_with_checks, skips_zeros=False), jit(_with_checks, skips_zeros=False, bfloat16=True)


class Mapped(NamedTuple):
    results: list[Array]  # Each has a row for each row of the source.
    largest_input: float  # In size, after scaling. It is NaN if any input is.
    seems_finite: bool  # If not, a parameter may be NaN or infinite.


def map_rows(
    function: RowFunction, owner: Mappable, source: Rows, targets: Array | None = None, bfloat16: bool = False
) -> Mapped:
    """`function(owner, samples)` gives arrays that have a row for each sample."""
    total, many_rows = len(source), _MANY_ROWS[bfloat16]
    if total == 1:
        *results, largest, zero = _ONE_ROW[bfloat16](function, owner, Batch(source, range(1), targets), False)
        return Mapped(results, largest, zero == 0)
    size = _batch_size(total, thread_count() * _rows_at_once(owner))
    padded_size = size if owner.may_pad else 0

    def batch(start: int) -> Batch:
        stop = min(start + size, total)
        return Batch(source, range(start, stop), None if targets is None else targets[start:stop], None, padded_size)

    # A single batch can be over in microseconds, so its check goes in the same call.
    *first, largest, zero = many_rows(function, owner, batch(0), total <= size)
    if total <= size:
        return Mapped([each[:total] for each in first], largest, zero == 0)
    results, peaks = [np.empty((total, *each.shape[1:]), each.dtype) for each in first], [largest]
    for result, each in zip(results, first, strict=True):
        result[:size] = each
    for start in range(size, total, size):
        parts = [result[start : start + size] for result in results]
        peaks.append(many_rows(function, owner, batch(start), False, into=parts)[0])
    return Mapped(results, float(np.max(peaks)), all_finite(owner.parameters))
