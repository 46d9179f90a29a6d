"""Which thread computes what. Moving data between cores can cost more than the arithmetic, so three rules serve all:

A matrix is cut along its longest side, and in a product that may be the side that is summed over. The largest array
then stays with its cores, and the next operation tends to cut it in the same place.

A batch of images is cut into chunks of a few samples, which stay in one core's cache from operation to operation.

Independent branches of a computation on matrices, such as those between a split and a concatenation, are not cut.
Each goes whole to one thread.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from glassnet.compute.buffers import Array, Shape
from glassnet.compute.fusion import Update
from glassnet.compute.graph import ELEMENT_WISE, Node
from glassnet.compute.jobs import WINOGRAD_BLOCK

WORK_PER_THREAD = 1_000_000  # Multiply-adds.
CHUNK_NUMBERS = 100_000  # In all of a chunk's images together.
WINOGRAD_ROWS = 32 * WINOGRAD_BLOCK  # Pixels enough for two blocks of tiles, each of 16.
SEQUENCE_ROWS = 192  # Positions enough to make reading a layer's weights worth while.
LEAST_BALANCE = 0.7  # Whole branches must keep the threads busy for this share of the time.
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
    samples: int = 0  # and the length of the axis that was cut, so that chunks of different arrays are not confused.


def ranges(length: int, count: int, unit: int = 1) -> list[slice]:
    """At most `count` nearly equal ranges, cut at multiples of `unit`."""
    units = -(-length // unit)
    count = min(count, units)
    return [slice(*edge) for edge in pairwise(min(length, -(-units * i // count) * unit) for i in range(count + 1))]


class Partitioner(NamedTuple):
    threads: int = 1
    rows_first: bool = False  # For programs that only read their large arrays. No sum is then cut, so bits never vary.
    chunk_size: int = 1_000_000  # Samples.
    only_thread: int | None = None  # If set, matrices are not cut at all, and go to this thread.
    chunk_rows: int = 0  # A chunk has at least this many pixels, even where that takes more samples.

    def for_node(self, node: Node, only_thread: int | None) -> "Partitioner":
        return self._replace(only_thread=only_thread, chunk_size=max(self.chunk_size, self.chunk_rows // _pixels(node)))

    def shards(self, shape: Shape, whole_rows: bool = False, row_unit: int = 1) -> list[Shard]:
        if len(shape) > 2:
            return self.chunks(shape[0])
        if self.only_thread is not None:
            return [Shard(self.only_thread)]
        rows, columns = shape
        threads = self.threads if rows * columns >= SMALLEST_CUT else 1
        if whole_rows or columns <= max(rows, NARROW) or (self.rows_first and rows >= 4 * threads):
            return [Shard(thread, part) for thread, part in enumerate(ranges(rows, threads, row_unit))]
        return [Shard(thread, columns=part) for thread, part in enumerate(ranges(columns, threads, COLUMN_UNIT))]

    def product_shards(self, shape: Shape, a: Array) -> list[Shard]:
        """For `a @ b`. If `a` is a transpose, its rows are cut where they were cut as columns."""
        if len(shape) == 3 and shape[0] == 1:  # One sequence has no chunks to share.
            return self.shards((1, shape[2]))
        return self.shards(shape, row_unit=COLUMN_UNIT if a.strides[0] == a.itemsize and len(a) > NARROW else 1)

    def chunks(self, samples: int) -> list[Shard]:
        found = []
        for thread, own in enumerate(ranges(samples, self.threads)):
            count = own.stop - own.start
            for number, part in enumerate(ranges(count, min(MOST_CHUNKS, -(-count // self.chunk_size)))):
                found.append(
                    Shard(thread, slice(own.start + part.start, own.start + part.stop), chunk=number, samples=samples)
                )
        return found

    def terms(self, a: Array, columns: int) -> list[slice]:
        """The ranges of k whose terms in a product `a @ b` different threads add up."""
        rows, depth = a.shape
        along_memory = a.strides[1] == a.itemsize and rows > 1  # Then k runs along a row, and a tie goes to the rows.
        is_short = depth < columns or depth < (max(rows, NARROW) + 1 if along_memory else rows)
        if self.rows_first or self.only_thread is not None or is_short:
            return [slice(0, depth)]
        return ranges(depth, self.threads, COLUMN_UNIT if along_memory else 1)


def _pixels(node: Node) -> int:
    """Of one sample, in the images that a node works on. A sum over pixels counts as the images that it sums."""
    if node.operation == "inner_sum" or node.operation.endswith("weight_gradient"):
        return _pixels(node.inputs[-1])
    is_of_sums = node.ndim == 4 and node.shape[1] == 1 and node.operation in ELEMENT_WISE
    return _pixels(max(node.inputs, key=lambda each: each.size)) if is_of_sums else math.prod(node.shape[1:-1])


def partitioner_for(nodes: Sequence[Node], steps: Sequence[Node | Update], threads: int, trains: bool) -> Partitioner:
    """As many threads as the work pays for, and chunks of as many samples as have their images fit a core's cache."""
    work = sum(map(_multiply_adds, nodes)) // (2 if trains else 1)
    threads = max(1, min(threads, work // WORK_PER_THREAD))
    images = [node for node in steps if isinstance(node, Node) and node.ndim > 2]
    # A chunk's forward pass has left the cache before its backward pass begins.
    passes_made = 2 if any(node.operation.endswith("_gradient") for node in nodes) else 1
    numbers = sum(node.size // node.shape[0] for node in images) // passes_made
    chunk_rows = WINOGRAD_ROWS if any(node.operation == "winograd_conv" for node in nodes) else 0
    lengths = [node.shape[1] for node in nodes if node.operation == "matmul" and node.ndim == 3]
    chunk = max(1, CHUNK_NUMBERS // max(1, numbers), *(SEQUENCE_ROWS // length for length in lengths[:1]))
    return Partitioner(threads, not trains, chunk, chunk_rows=chunk_rows)


def branch_threads(nodes: Sequence[Node], threads: int) -> dict[Node, int]:
    """The thread for each node of the independent branches. It is empty unless they would keep the threads busy."""
    if threads == 1 or any(node.ndim > 2 for node in nodes):
        return {}
    branches, work = _branches(nodes), Counter[Node]()
    for node in nodes:
        work[branches[node]] += _multiply_adds(node)
    large = [branch for branch, own in work.items() if 2 * own > max(work.values())]
    owners = {branch: thread for thread, own in enumerate(ranges(len(large), threads)) for branch in large[own]}
    loads = [sum(work[branch] for branch in large if owners[branch] == thread) for thread in range(threads)]
    if sum(loads) < LEAST_BALANCE * threads * max(loads):
        return {}
    return {node: owners[branch] for node, branch in branches.items() if branch in owners}


def _branches(nodes: Sequence[Node]) -> dict[Node, Node]:
    """For each node, one that stands for its connected component, once the graph is cut at slices and joins."""
    parents = {node: node for node in nodes}

    def root(node: Node) -> Node:
        while parents[node] is not node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    paired = {each for node in nodes if node.operation == "pair" for each in node.inputs}  # They take every other row.
    for node in nodes:
        for each in () if node.operation in ("slice", "concatenate") and node not in paired else node.inputs:
            if each.shape and each.operation != "constant":
                parents[root(node)] = root(each)
    return {node: root(node) for node in nodes}


def _multiply_adds(node: Node) -> int:
    """An element-wise operation waits for memory, and so counts as several."""
    if node.operation == "tiled":
        chain, *shapes = node.attributes
        return 2 * chain.columns * sum(map(math.prod, shapes))
    if node.operation in ("matmul", "conv"):
        return node.size * node.inputs[1].shape[-2]
    if node.operation.startswith("winograd"):
        return 3 * node.inputs[0].size * node.shape[-1]
    if node.operation in ("conv_weight_gradient", "conv_input_gradient"):
        images = node.inputs[node.operation == "conv_weight_gradient"]
        weights = node if node.operation == "conv_weight_gradient" else node.inputs[1]
        return images.size * weights.shape[0]
    return 4 * node.size if node.operation in ELEMENT_WISE else 0
