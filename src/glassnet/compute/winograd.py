"""Convolutions with 3 × 3 windows by Winograd's algorithm: which ones it suits, and the calls of its kernels."""

from functools import lru_cache
from typing import Any

import numpy as np

from glassnet.compute import buffers
from glassnet.compute.arena import KernelCall
from glassnet.compute.buffers import Array, Shape
from glassnet.compute.compiler import kernel
from glassnet.compute.graph import Graph, Node, base
from glassnet.compute.jobs import WINOGRAD_GROUP, WORD, WinogradJob
from glassnet.compute.partitioning import Shard, ranges
from glassnet.compute.primitives import Windows
from glassnet.compute.program import Program
from glassnet.compute.target import host

FEWEST_CHANNELS = 16  # With fewer, the transforms cost more than they save.
LEAST_SAVING = 2  # Tiles that hang over a small image's edge waste multiplications.
_OUTSIDE = -(2**61)


def choose_winograd(graph: Graph, node: Node, _: object) -> Node:
    """A pass that decides by the layer's shape alone, so that a sample's result does not depend on its batch."""
    if node.operation not in ("conv", "conv_input_gradient", "conv_weight_gradient") or graph.dtype != np.float32:
        return node
    (windows,), (first, second) = node.attributes, node.inputs
    if node.operation == "conv_input_gradient":
        if is_very_sparse(first) or not _suits(windows, first.shape, node.shape[-1]):
            return node
        # It is itself a convolution, with the filters turned by half a turn and their channels swapped.
        filters, backwards = graph.reshape(second, (3, 3, node.shape[-1], first.shape[-1])), (None, None, -1)
        turned = graph.transpose(graph.view("slice", filters, filters.shape, backwards, backwards), (0, 1, 3, 2))
        return graph.add("winograd_conv", [first, turned], node.shape, tuple(2 - pad for pad in windows.padding))
    images = unpadded(node)  # The kernels supply the border of zeros.
    if node.operation == "conv" and _suits(windows, node.shape, images.shape[-1]):
        filters = graph.reshape(second, (3, 3, images.shape[-1], node.shape[-1]))
        return graph.add("winograd_conv", [images, filters], node.shape, windows.padding)
    if node.operation != "conv" and not is_very_sparse(second) and _suits(windows, second.shape, images.shape[-1]):
        return graph.add("winograd_weight_gradient", [images, second], node.shape, windows.padding)
    return node


def unpadded(convolution: Node) -> Node:
    """Its first input, without any border. An input gradient's is a gradient, which has none."""
    first, (windows,) = convolution.inputs[0], convolution.attributes
    return first if windows.padding == (0, 0) or convolution.operation == "conv_input_gradient" else first.inputs[0]


def is_very_sparse(gradient: Node) -> bool:
    """Behind both a max-pool and a ReLU, about nine numbers in ten are 0, and the direct product skips those."""
    cell = gradient.inputs[0] if gradient.operation == "place" else gradient
    return cell is not gradient and cell.operation == "where" and base(cell.inputs[1]).operation == "where"


def _suits(windows: Windows, output_shape: Shape, channels: int) -> bool:
    _, height, width, filters = output_shape
    saving = 9 * height * width / (36 * -(-height // 4) * -(-width // 4))
    is_wide = min(channels, filters) >= FEWEST_CHANNELS
    return windows[:2] == ((3, 3), (1, 1)) and is_wide and saving >= LEAST_SAVING


def convolve(
    images: Array,
    filters: Array,
    bias: Array | None,
    into: Array,
    program: Program,
    padding: Shape,
    has_pairs: bool = False,
) -> None:
    """`filters` is (3, 3, channels, filters)."""
    layer = _Layer(images, into, padding, program)
    points, bias = layer.filter_points(), program.buffer(into.shape[-1:]) if bias is None else bias

    def transform(thread: int, own: slice) -> KernelCall:
        part = points[:, :, own.start // 2 : own.stop // 2] if has_pairs else points[:, :, own]
        table = _filter_table(own.stop - own.start, filters.strides)
        job = layer.job(thread, part, len(table), inputs=filters[:, :, own], input_table=table)
        return KernelCall(Shard(thread), kernel("winograd.filters_to_points", has_pairs), job, [filters], [part])

    def multiply(shard: Shard) -> KernelCall:
        job = layer.chunk_job(shard, points, bias=bias)
        reads, writes = [images[shard.rows], points, bias], [into[shard.rows]]
        return KernelCall(
            shard, kernel("winograd.convolution", layer.vectors, has_pairs, layer.stored), job, reads, writes
        )

    program.add(transform(*each) for each in enumerate(ranges(images.shape[-1], program.partitioner.threads, 2)))
    program.add(map(multiply, program.partitioner.chunks(len(images))))


def weight_gradient(
    images: Array, gradient: Array, program: Program, padding: Shape, has_pairs: bool = False
) -> list[Array]:
    """(9 · channels, filters), as one partial sum for each thread."""
    layer, chunks = _Layer(images, gradient, padding, program), program.partitioner.chunks(len(images))
    sums = [layer.filter_points() for _ in range(chunks[-1].thread + 1)]
    parts = [program.buffer((3, 3, images.shape[-1], gradient.shape[-1])) for _ in sums]

    def multiply(shard: Shard) -> KernelCall:
        job = layer.chunk_job(shard, sums[shard.thread], adds=int(shard.chunk > 0))
        reads, writes = [images[shard.rows], gradient[shard.rows]], [sums[shard.thread]]
        return KernelCall(
            shard, kernel("winograd.filter_gradient", layer.vectors, has_pairs, layer.stored), job, reads, writes
        )

    def transform(thread: int, part: Array) -> KernelCall:
        table = _filter_table(part.shape[2], part.strides)
        job = layer.job(thread, sums[thread], len(table), outputs=part, output_table=table)
        return KernelCall(Shard(thread), kernel("winograd.filters_from_points"), job, [sums[thread]], [part])

    program.add(map(multiply, chunks))
    program.add(transform(*each) for each in enumerate(parts))
    return [part.reshape(-1, part.shape[-1]) for part in parts]


class _Layer:
    """What the jobs of one convolution have in common."""

    def __init__(self, inputs: Array, outputs: Array, padding: Shape, program: Program) -> None:
        self.inputs, self.outputs, self.padding, self.program = inputs, outputs, padding, program
        self.stored = buffers.type_name(inputs), buffers.type_name(outputs)
        self.lanes = host().vector_bytes // program.dtype.itemsize
        self.groups = [-(-each.shape[-1] // self.lanes) for each in (inputs, outputs)]
        widths = (4, 3, 2, 1) if host().registers == 32 else (2, 1)
        self.vectors = next(width for width in widths if self.groups[1] % width == 0)
        self.zeros = buffers.flat(self.lanes**2, np.float32)

    def filter_points(self) -> Array:
        """Its odd number of rows, like the scratch's odd steps, spreads a tile's 36 vectors over the cache's sets."""
        shape = 36, self.groups[1], self.groups[0] * self.lanes + 1, self.lanes
        points = buffers.flat(int(np.prod(shape)), np.float32).reshape(shape)
        self.program.nbytes += points.nbytes
        return points

    def chunk_job(self, shard: Shard, points: Array, **fields: Any) -> int:
        inputs, outputs = self.inputs[shard.rows], self.outputs[shard.rows]
        tiles = tuple(-(-side // 4) for side in outputs.shape[1:3])
        input_table = _tile_table(inputs.shape, inputs.strides, tiles, 6, self.padding)
        output_table = _tile_table(outputs.shape, outputs.strides, tiles, 4, (0, 0))
        places = {"inputs": inputs, "input_table": input_table, "outputs": outputs, "output_table": output_table}
        return self.job(shard.thread, points, len(input_table), **places, **fields)

    def job(self, thread: int, points: Array, tiles: int, **fields: Any) -> int:
        arena = self.program.arena
        words = [groups * WINOGRAD_GROUP * host().vector_bytes // WORD for groups in self.groups]
        scratch = arena.scratch(thread, sum(words))
        fields |= {
            "tiles": tiles,
            "channels": self.inputs.shape[-1],
            "filter_count": self.outputs.shape[-1],
            "filters": points,
            "filter_point_step": points.strides[0],
            "filter_group_step": points.strides[1],
            "input_scratch": scratch,
            "output_scratch": scratch[words[0] :],
            "zeros": self.zeros,
            "discard": arena.scratch(thread, self.lanes),
        }
        values = (fields.get(name, 0) for name in WinogradJob._fields)
        return arena.words(arena.address(each) if isinstance(each, np.ndarray) else each for each in values)


@lru_cache(maxsize=64)
def _tile_table(shape: Shape, strides: Shape, tiles: Shape, size: int, padding: Shape) -> Array:
    """For each tile of each image, the offsets of its rows and then of its columns."""
    sides = []
    for axis in (1, 2):
        places = 4 * np.arange(tiles[axis - 1])[:, None] + np.arange(size) - padding[axis - 1]
        sides.append(np.where((places >= 0) & (places < shape[axis]), places * strides[axis], _OUTSIDE))
    table = np.empty((shape[0], *tiles, 2, size), np.int64)
    table[..., 0, :] = (np.arange(shape[0]) * strides[0])[:, None, None, None] + sides[0][:, None]
    table[..., 1, :] = sides[1]
    return table.reshape(-1, 2 * size)


def _filter_table(channels: int, strides: Shape) -> Array:
    rows = np.arange(channels)[:, None] * strides[2] + np.arange(3) * strides[0]
    return np.hstack([rows, np.broadcast_to(np.arange(3) * strides[1], rows.shape)]).astype(np.int64)
