"""Which thread computes what. Moving data between cores can cost more than the arithmetic, so two rules serve all:

A matrix is cut along its longest side, and in a product that may be the side that is summed over. The largest array
then stays with its cores, and the next operation tends to cut it in the same place.

A batch of images is cut into chunks of a few samples, which stay in one core's cache from operation to operation.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from glassnet.compute.buffers import Array, Shape

MOST_CHUNKS = 32  # For one thread.
COLUMN_UNIT = 16  # Threads never share a cache line of a row.
NARROW = 112  # Rows of up to this many numbers are never cut.
SMALLEST_CUT = 256  # Numbers in a result.


class Shard(NamedTuple):
    """The block of a result that one call computes. `rows` cuts the first axis, and `columns` the last."""

    thread: int
    rows: slice = slice(None)
    columns: slice = slice(None)
    chunk: int = -1  # Its number among the thread's chunks,
    samples: int = 0  # and the batch's size, which tells its chunks from those of a 4-D parameter.


def ranges(length: int, count: int, unit: int = 1) -> list[slice]:
    """At most `count` nearly equal ranges, cut at multiples of `unit`."""
    units = -(-length // unit)
    count = min(count, units)
    return [slice(*edge) for edge in pairwise(min(length, -(-units * i // count) * unit) for i in range(count + 1))]


@dataclass(frozen=True)
class Partitioner:
    threads: int = 1
    rows_first: bool = False  # For programs that only read their large arrays. No sum is then cut, so bits never vary.
    chunk: int = 1_000_000  # Samples.

    def shards(self, shape: Shape, whole_rows: bool = False) -> list[Shard]:
        if len(shape) > 2:
            return self.chunks(shape[0])
        rows, columns = shape
        threads = self.threads if rows * columns >= SMALLEST_CUT else 1
        if whole_rows or columns <= max(rows, NARROW) or (self.rows_first and rows >= 4 * threads):
            return [Shard(thread, part) for thread, part in enumerate(ranges(rows, threads))]
        return [Shard(thread, columns=part) for thread, part in enumerate(ranges(columns, threads, COLUMN_UNIT))]

    def chunks(self, samples: int) -> list[Shard]:
        found = []
        for thread, own in enumerate(ranges(samples, self.threads)):
            count = own.stop - own.start
            for number, part in enumerate(ranges(count, min(MOST_CHUNKS, -(-count // self.chunk)))):
                found.append(
                    Shard(thread, slice(own.start + part.start, own.start + part.stop), chunk=number, samples=samples)
                )
        return found

    def terms(self, a: Array, columns: int) -> list[slice]:
        """The ranges of k whose terms in a product `a @ b` different threads add up."""
        rows, depth = a.shape
        along_memory = a.strides[1] == a.itemsize and rows > 1  # Then k runs along a row, and a tie goes to the rows.
        if self.rows_first or depth < columns or depth < (max(rows, NARROW) + 1 if along_memory else rows):
            return [slice(0, depth)]
        return ranges(depth, self.threads, COLUMN_UNIT if along_memory else 1)
