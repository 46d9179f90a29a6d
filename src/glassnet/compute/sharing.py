"""Which thread computes what. Moving data between cores can cost more than the arithmetic, so one rule serves all:

Cut along the longest side, and in a product that may be the side that is summed over. The largest array then stays
with its cores, and the next operation tends to cut it in the same place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from glassnet.compute import team
from glassnet.compute.buffers import Array

WORK_PER_THREAD = 1_500_000  # Multiply-adds.
COLUMN_UNIT = 16  # Threads never share a cache line of a row.
SMALLEST_CUT = 256  # Numbers in a result.


class Share(NamedTuple):
    """The block of a result that one thread computes."""

    thread: int
    rows: slice
    columns: slice


def ranges(length: int, count: int, unit: int = 1) -> list[slice]:
    """At most `count` nearly equal ranges, cut at multiples of `unit`."""
    units = -(-length // unit)
    count = min(count, units)
    return [slice(*edge) for edge in pairwise(min(length, -(-units * i // count) * unit) for i in range(count + 1))]


@dataclass(frozen=True)
class Sharing:
    threads: int = 1
    rows_first: bool = False  # For programs that only read their large arrays. No sum is then cut, so bits never vary.

    @classmethod
    def for_work(cls, multiply_adds: int, rows_first: bool = False) -> "Sharing":
        return cls(max(1, min(team.thread_count(), multiply_adds // WORK_PER_THREAD)), rows_first)

    def shares(self, rows: int, columns: int, whole_rows: bool = False) -> Iterator[Share]:
        threads = self.threads if rows * columns >= SMALLEST_CUT else 1
        if whole_rows or rows >= columns or (self.rows_first and rows >= 8 * threads):
            return (Share(thread, part, slice(0, columns)) for thread, part in enumerate(ranges(rows, threads)))
        return (
            Share(thread, slice(0, rows), part) for thread, part in enumerate(ranges(columns, threads, COLUMN_UNIT))
        )

    def terms(self, a: Array, columns: int) -> list[slice]:
        """The ranges of k whose terms in a product `a @ b` different threads add up."""
        rows, depth = a.shape
        along_memory = a.strides[1] == a.itemsize and rows > 1  # Then k runs along a row, and a tie goes to the rows.
        if self.rows_first or depth < columns or depth < rows + along_memory:
            return [slice(0, depth)]
        return ranges(depth, self.threads, COLUMN_UNIT if along_memory else 1)
