"""Lowers the "tiled" nodes of `tiling.py`. A thread copies each matrix to its own buffers, and works in blocks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassnet.compute import products
from glassnet.compute.arena import Arena, KernelCall
from glassnet.compute.bfloat16 import SHORTEST_SIDE
from glassnet.compute.buffers import BFLOAT16, Array, Shape, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.graph import COMPARISONS, REDUCTIONS, Node
from glassnet.compute.jobs import FusedOp, LoopJob
from glassnet.compute.matrix import Matrix
from glassnet.compute.partitioning import COLUMN_UNIT, Shard, ranges
from glassnet.compute.tiling import Chain

BLOCK_ROWS = 48
_ROW_UNIT = 8


def lower(lowering: Any, node: Node, built: dict[Any, "_Blocks"]) -> list[Array]:
    """The results of a "tiled" node. `built` keeps the blocks' calls, which other chunks and layers can use again."""
    (chain, *shapes), program = node.attributes, lowering.program
    inputs = [_contiguous(lowering, each) for each in node.inputs]
    results = [_result(program, shape, inputs[each.right]) for shape, each in zip(shapes, chain.products, strict=True)]
    batch = shapes[0][:-2]
    stacks = [np.broadcast_to(each, (*batch, *each.shape[-2:])) for each in inputs if each.ndim > 2]
    others = [each for each in inputs if each.ndim <= 2]
    kinds = tuple(each.shape[-2:] if each.ndim > 2 else each for each in node.inputs)

    def call(shard: Shard, index: tuple[slice, ...]) -> KernelCall:
        if (key := (chain, kinds, shard.thread)) not in built:
            built[key] = _Blocks(lowering, node, inputs, shard.thread)
        reads, writes = ([each[index] for each in some] for some in (stacks, results))
        return KernelCall(shard, kernel("thread_pool.in_turn"), built[key].calls(reads, writes), reads + others, writes)

    if batch[0] == 1 and len(batch) > 1:  # One sample, whose heads the threads share.
        parts = enumerate(ranges(batch[1], program.partitioner.threads))
        program.add([call(Shard(thread), (slice(None), part)) for thread, part in parts])
    else:
        program.add([call(shard, (shard.rows,)) for shard in program.partitioner.chunks(batch[0])])
    return results


def _contiguous(lowering: Any, node: Node) -> Array:
    """A stack of transposed matrices can stay as it is, since each is copied anyway."""
    array = lowering.as_floats(node)
    return array if array.ndim > 2 and array.strides[-2] == array.itemsize else lowering.rows_of(node)


def _result(program: Any, shape: Shape, like: Array) -> Array:
    """Heads that were split from the rows of one array will be merged again, so they are put side by side."""
    if len(shape) == like.ndim == 4 and 0 < like.strides[1] < like.strides[2]:
        n, heads, rows, width = shape
        return program.temporary((n, rows, heads * width)).reshape(n, rows, heads, width, copy=False).swapaxes(1, 2)
    return program.temporary(shape)


class _Blocks:
    """The calls that compute a chain for one matrix of each input, on one thread."""

    def __init__(self, lowering: Any, node: Node, inputs: Sequence[Array], thread: int) -> None:
        self.lowering, self.program, self.thread = lowering, lowering.program, thread
        (self.chain, *shapes), self.nodes = node.attributes, node.inputs
        chain = self.chain
        self.inputs = [self.program.buffer(each.shape[-2:]) if each.ndim > 2 else each for each in inputs]
        self.copied = [own for own, each in zip(self.inputs, inputs, strict=True) if each.ndim > 2]
        self.results = [self.program.buffer(shape[-2:]) for shape in shapes]
        self.slots: dict[int, Array] = {}
        self.rooms: dict[str, list[Array]] = {"left": [], "right": []}
        blocks = ranges(chain.rows, -(-chain.rows // BLOCK_ROWS), _ROW_UNIT)
        with self.program.recording() as calls:
            for number, rows in enumerate(reversed(blocks)):  # The first sets the sums to which the others add.
                self._add_block(rows, _extent(chain, self.nodes, rows) if number else chain.columns, adds=number > 0)
        self.address = self.program.arena.words(word for call in calls for word in (call.kernel, call.job))

    def calls(self, stacks: Sequence[Array], results: Sequence[Array]) -> int:
        """The address of a list of calls: for each matrix, copies in, the blocks, and copies out."""
        arena, count = self.program.arena, math.prod(results[0].shape[:-2])
        before = [_copies(stack, own, arena) for stack, own in zip(stacks, self.copied, strict=True)]
        after = [_copies(own, result, arena) for own, result in zip(self.results, results, strict=True)]
        columns = [*before, [(kernel("thread_pool.in_turn"), self.address)] * count, *after]
        return arena.words(word for calls in zip(*columns, strict=True) for call in calls for word in call)

    def _add_block(self, rows: slice, extent: int, adds: bool) -> None:
        chain, lowering, graph = self.chain, self.lowering, self.lowering.graph
        values: list[Node] = []
        for number, (name, *inputs) in enumerate(chain.steps):
            if name == "input":
                node, array = self.nodes[inputs[0]], self.inputs[inputs[0]]
                value = lowering.wrap(_block_of(array, rows, extent)) if node.shape else node
            elif name == "product":
                slot = self._slot(number, (rows.stop - rows.start, extent))
                self._multiply(self.inputs[inputs[0]][rows], self.inputs[inputs[1]][:, :extent], slot)
                value = lowering.wrap(slot)
            elif name in REDUCTIONS:
                value = graph.add(name, [values[inputs[0]]], (rows.stop - rows.start, 1), 1)
            else:
                value = graph.element_wise(name, *(values[each] for each in inputs))
            # A loop with one reduction or exp is short enough for the CPU to work on several rows at once.
            is_stored = name in REDUCTIONS or name == "exp" or any(each.left == number for each in chain.products)
            if is_stored and name not in ("input", "product"):
                lowering.store([slot := self._slot(number, value.shape)], [value], thread=self.thread)
                value = lowering.wrap(slot)
            values.append(value)
        for (left, right, is_transposed), result in zip(chain.products, self.results, strict=True):
            a, b = lowering.array(values[left]), self.inputs[right]
            if is_transposed:
                self._multiply(a.T, b[rows], result[:extent], adds)
            else:
                self._multiply(a, b[:extent], result[rows])

    def _slot(self, step: int, shape: Shape) -> Array:
        if step not in self.slots:
            self.slots[step] = self.program.buffer((min(BLOCK_ROWS, self.chain.rows), shape[1]))
        return self.slots[step][: shape[0], : shape[1]]

    def _multiply(self, a: Array, b: Array, c: Array, adds: bool = False) -> None:
        shard, arena = Shard(self.thread), self.program.arena
        has_pairs = self.program.bfloat16 and min(*a.shape, b.shape[1]) >= SHORTEST_SIDE
        if has_pairs:
            a = self._column_pairs(a) if a.strides[1] == a.itemsize else self._row_pairs(a.T, "left").T
            b = self._row_pairs(b, "right")
        matrices = Matrix(a), Matrix(b), Matrix(c)
        self.program.add([products.product(*matrices, shard, arena, adds=adds, skips=False, has_pairs=has_pairs)])

    def _room(self, side: str, shape: Shape) -> Array:
        """For one side of a product. The first block is the largest, so the others use its buffers."""
        fitting = [each for each in self.rooms[side] if np.less_equal(shape, each.shape).all()]
        if not fitting:
            self.rooms[side].append(self.program.buffer(shape))
        return (fitting or self.rooms[side])[-1][: shape[0], : shape[1]]

    def _column_pairs(self, array: Array) -> Array:
        """Neighbours in a row of bfloat16 are pairs already. An odd one out gets a 0 as its partner."""
        lowering, (rows, columns) = self.lowering, array.shape
        pairs = self._room("left", (rows, -(-columns // 2)))
        if columns % 2:
            lowering.store([pairs[:, -1:]], [lowering.graph.constant(0.0)], thread=self.thread)
        lowering.store([pairs.view(BFLOAT16)[:, :columns]], [lowering.wrap(array)], thread=self.thread)
        return pairs

    def _row_pairs(self, array: Array, side: str) -> Array:
        lowering, graph, whole = self.lowering, self.lowering.graph, len(array) // 2
        pairs, even, odd = self._room(side, array[::2].shape), array[::2], lowering.wrap(array[1::2])
        for part, second in (slice(whole), odd), (slice(whole, None), graph.constant(0.0)):
            if len(pairs[part]):
                pair = graph.element_wise("pair", lowering.wrap(even[part]), second)
                lowering.store([pairs[part]], [pair], thread=self.thread)
        return pairs


def _block_of(array: Array, rows: slice, extent: int) -> Array:
    return (array[rows] if array.ndim == 2 and len(array) > 1 else array)[..., :extent]


def _copies(source: Array, destination: Array, arena: Arena) -> list[tuple[int, int]]:
    """The kernel and the job that copy each matrix. One side is a stack of them, and the other a single one."""
    sides = [np.broadcast_to(each, max(source.shape, destination.shape, key=len)) for each in (source, destination)]
    (rows, columns), dtype = source.shape[-2:], source.dtype.name
    starts = [arena.addresses(each, offsets(each.shape[:-2], each.strides[:-2])) for each in sides]
    if columns > 1 and source.strides[-1] != source.itemsize:
        steps, address = (source.strides[-1], destination.strides[-2]), kernel("transposition.transpose", dtype)
        jobs = [(columns, rows, start, steps[0], end, steps[1]) for start, end in zip(*starts, strict=True)]
    else:
        address = kernel("loop.loop", FusedOp(dtype, (("row", dtype),) * 2, (("operand", 0),), ((1, 0),)))
        tables = [arena.address(offsets((rows,), each.strides[-2:-1])) for each in sides]
        header = LoopJob(0, rows, 0, columns)
        jobs = [(*header, start, tables[0], end, tables[1]) for start, end in zip(*starts, strict=True)]  # type: ignore[misc]
    return [(address, arena.words(job)) for job in jobs]


def _extent(chain: Chain, inputs: Sequence[Node], rows: slice) -> int:
    """How many columns matter to these rows. A causal mask is a constant, beyond whose edge all terms are 0."""
    masked_value: dict[int, float] = {}  # For steps that have one known value wherever the mask hides.
    constants: dict[int, Array] = {}
    extent = 0
    for number, (name, *steps) in enumerate(chain.steps):
        known = [masked_value.get(each) for each in steps]
        if name == "input" and (node := inputs[steps[0]]).operation == "constant" and node.ndim <= 2:
            constants[number] = _block_of(node.value, rows, chain.columns) if node.shape else node.value
            masked_value |= {} if node.shape else {number: float(node.value)}
        elif name in ("input", "product"):
            continue
        elif name in COMPARISONS and all(each in constants for each in steps):
            mask = getattr(np, name)(*(constants[each] for each in steps))
            used = np.flatnonzero(np.broadcast_to(mask, (rows.stop - rows.start, chain.columns)).any(axis=0))
            extent, masked_value[number] = max(extent, used.max(initial=0) + 1), 0
        elif name in REDUCTIONS:
            if (name, known[0]) not in (("sum", 0), ("max", -math.inf)):
                return chain.columns
        elif name == "where" and known[0] == 0 and known[2] is not None:
            masked_value[number] = known[2]
        elif name == "subtract" and known[0] == -math.inf:
            masked_value[number] = -math.inf
        elif (name == "exp" and known[0] == -math.inf) or (name == "multiply" and 0 in known):
            masked_value[number] = 0
    if not extent or any(masked_value.get(each.left) != 0 for each in chain.products):
        return chain.columns
    return min(chain.columns, int(-(-extent // COLUMN_UNIT) * COLUMN_UNIT))
