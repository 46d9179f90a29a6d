"""Lowers a graph to a program: each node gets a buffer or a view, and the kernels that fill it."""

import math
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glassnet.compute import buffers, convolutions, products, random, tiled, winograd
from glassnet.compute.arena import KernelCall
from glassnet.compute.bfloat16 import has_pairs
from glassnet.compute.buffers import Array, Shape
from glassnet.compute.fusion import FUSIBLE, Update
from glassnet.compute.graph import REDUCTIONS, Graph, Node, may_be_sparse, reachable
from glassnet.compute.loops import WHOLE_ROW, Loop
from glassnet.compute.matrix import Matrix
from glassnet.compute.partitioning import Shard, branch_threads, ranges
from glassnet.compute.primitives import Windows, scatter_add
from glassnet.compute.program import Program
from glassnet.compute.rows import RowLoader

FEW_CHANNELS = 8
MOST_MATRICES = 256  # In a transposed stack. Each is a kernel call, and scheduling many more would take too long.
_BUILT_INTO_KERNELS = (0, 0.5, 1, 2)  # Other numbers are operands, so that a new setting needs no new kernel.


class Lowering:
    """`inputs` has the buffer, or the `RowLoader`, of each input node's number. Each operation has a method here."""

    def __init__(
        self, graph: Graph, nodes: Sequence[Node], program: Program, inputs: Sequence[Any], in_bfloat16: Container[Node]
    ) -> None:
        self._in_bfloat16 = in_bfloat16
        self.graph, self.program, self.inputs = graph, program, inputs
        self.arrays: dict[Node, Any] = {}
        self._partitioner = program.partitioner
        self._tiled_blocks: dict[Any, Any] = {}
        self._threads = branch_threads(nodes, program.partitioner.threads)
        self._reduced_shapes = {node.inputs[0].shape for node in nodes if node.operation in REDUCTIONS}
        self._peaks = {
            node.inputs[0]: program.buffer((program.partitioner.threads, node.inputs[0].shape[1]))
            for node in nodes
            if node.operation == "peak"
        }
        for node in nodes:
            if node.operation not in ("matmul", "transpose", "peak") or self._has_sparse_right_side(node):
                for loader in filter(None, map(self._sparse_loader, node.inputs)):
                    loader.stays_sparse = False

    def run(self, steps: Sequence[Node | Update]) -> None:
        for step in steps:
            if isinstance(step, Update):
                with self._on_thread_of(step.values[0]):
                    self.store([self.array(target) for target in step.targets], step.values)
            else:
                self.array(step)

    def array(self, node: Node) -> Any:
        """The array that holds this node's value from here on. It may be a view with any strides."""
        if node not in self.arrays:
            lower = self._loop if node.operation in FUSIBLE else getattr(self, f"_{node.operation}")
            with self._on_thread_of(node):
                self.arrays[node] = lower(node)
        return self.arrays[node]

    @contextmanager
    def _on_thread_of(self, node: Node) -> Iterator[None]:
        outer = self.program.partitioner
        self.program.partitioner = self._partitioner.for_node(node, self._threads.get(node))
        yield
        self.program.partitioner = outer

    def wrap(self, array: Array) -> Node:
        node = self.graph.add("array", (), array.shape, len(self.arrays), object())
        self.arrays[node] = array
        return node

    def _buffer(self, node: Node) -> Array:
        if node in self._in_bfloat16:
            return self.program.temporary(node.shape, buffers.BFLOAT16)
        return self.program.temporary(node.shape, None if node.fits_float else node.dtype)

    # Leaves

    def _input(self, node: Node) -> Array:
        return self.inputs[node.attributes[0]]

    _scalar = _input

    def _constant(self, node: Node) -> Array:
        buffer = self.program.buffer(node.shape, None if node.fits_float else node.dtype)
        buffer[...] = node.value
        return buffer

    def _rows(self, node: Node, shape: Shape | None = None) -> Array:
        """Rows that will be images are loaded in chunks, as the images are then worked on."""
        loaded = self.inputs[node.attributes[0]].add_to(self.program, shape or node.shape, self._peaks.get(node))
        return loaded.reshape(node.shape, copy=False)

    def _peak(self, node: Node) -> Array:
        (rows,), result = node.inputs, self.program.buffer(())
        if loader := self._sparse_loader(rows):
            self.program.add_numpy(lambda: [np.abs(loader.sparse_rows.data).max(initial=0)], [], [result])
            return result
        self.array(rows)
        peaks, zero = self._peaks[rows], self.graph.constant(0.0)
        largest = self.program.buffer((len(peaks), 1))
        for thread, row in enumerate(peaks):  # Each thread sums up its own row, and clears it for the next run.
            own = self.graph.add("max", [self.wrap(row[None])], (1, 1), 1) if len(row) > 1 else self.wrap(row[None])
            self.store([largest[thread][None], row[None]], [own, zero], thread=thread)
        if len(peaks) == 1:
            return largest.reshape((), copy=False)
        self.store([result[None]], [reduce(partial(self.graph.element_wise, "maximum"), map(self.wrap, largest))])
        return result

    def _uniform(self, node: Node) -> Array:
        program, result = self.program, self._buffer(node)
        key = self.array(node.inputs[0])
        program.add(random.uniform(result, key, node.attributes[0], program.partitioner, program.arena))
        return result

    # Views

    def _reshape(self, node: Node) -> Array:
        (source,) = node.inputs
        if (
            source.operation == "rows"
            and source not in self.arrays
            and node.ndim > 2
            and node.shape[0] == source.shape[0]
        ):
            self.arrays[source] = self._rows(source, node.shape)
        return self._reshaped(self.array(source), node.shape)

    def _reshaped(self, source: Array, shape: Shape) -> Array:
        with suppress(ValueError):
            return source.reshape(shape, copy=False)
        tight = buffers.flat(source.size, source.dtype)
        self.program.nbytes += tight.nbytes
        self._copy(tight.reshape(source.shape), source)
        return tight.reshape(shape)

    def _transpose(self, node: Node) -> Array:
        return self.array(node.inputs[0]).transpose(node.attributes)

    def _slice(self, node: Node) -> Array:
        index = [slice(*each) if isinstance(each, tuple) else each for each in node.attributes]
        return self.array(node.inputs[0])[tuple(index if ... in index else [*index, ...])]

    def _broadcast(self, node: Node) -> Array:
        return np.broadcast_to(self.array(node.inputs[0]), node.shape)

    def _copy(self, destination: Array, source: Array) -> None:
        if source.dtype == self.program.dtype:
            self.store([destination], [self.wrap(source)])
        else:
            self.program.add_numpy(lambda array: [array], [source], [destination])

    def _row_major(self, array: Array) -> Array:
        """The array, or a copy of it, in which each row is a run of memory."""
        if not array.ndim or array.shape[-1] == 1 or array.strides[-1] == array.itemsize:
            return array
        program, result = self.program, self.program.buffer(array.shape, array.dtype)
        if array.strides[-1] == 0:
            self._copy(result, array[..., :1] if array.dtype == program.dtype else array)
        elif array.dtype == program.dtype and array.ndim == 1:
            program.add([products.transposition(array[:, None], result[None], Shard(0), program.arena)])
        elif array.dtype != program.dtype or array.strides[-2] != array.itemsize:
            program.add_numpy(lambda source: [source], [array], [result])
        elif array.ndim == 2:
            shards = program.partitioner.shards(array.shape)
            program.add(products.transposition(array.T, result, each, program.arena) for each in shards)
        elif len(places := list(np.ndindex(array.shape[:-2]))) <= MOST_MATRICES:
            program.add(
                products.transposition(array[place].T, result[place], Shard(thread), program.arena)
                for thread, own in enumerate(ranges(len(places), program.partitioner.threads))
                for place in places[own]
            )
        else:
            program.add_numpy(lambda source: [source], [array], [result])
        return result

    # Loops

    def _loop(self, node: Node) -> Array:
        result = self._buffer(node)
        self.store([result], [node], padded=True)
        return result

    def store(
        self, destinations: Sequence[Array], values: Sequence[Node], padded: bool = False, thread: int | None = None
    ) -> None:
        """Stores the values in one pass, on all threads or one. Each sees the destinations as they were before."""
        shape = np.broadcast_shapes(*(array.shape for array in destinations))
        program, loop = self.program, Loop(self.program.dtype, shape or (1,))
        product = self._epilogue_product(values, destinations, shape)
        steps = {} if product is None else {product: loop.step("sums")}
        loop.write(destinations, [self._step(each, loop, steps, destinations) for each in values], padded)
        if product is None:
            # In a softmax, each thread then keeps its rows from one loop to the next.
            whole_rows = loop.needs_whole_rows or (loop.shape in self._reduced_shapes and loop.shape[0] > 1)
            shards = program.partitioner.shards(loop.shape, whole_rows)
            program.add(loop.call(shard, program.arena) for shard in (shards if thread is None else [Shard(thread)]))
        else:
            self._multiply(product, loop)

    def _step(self, node: Node, loop: Loop, steps: dict[Node, int], destinations: Sequence[Array]) -> int:
        """Adds a node to a loop. Whatever the loop cannot compute, or would again for each row, is computed first."""
        if node in steps:
            return steps[node]
        if node.operation in REDUCTIONS and loop.shape[-1] == 1 and self._is_fused(node):
            loop.shape = (*loop.shape[:-1], node.inputs[0].shape[-1])
        has_same_rows = node.shape[:-1] == loop.shape[:-1] or not node.shape
        has_same_width = node.operation not in REDUCTIONS or node.inputs[0].shape[-1] == loop.shape[-1]
        if node.operation == "constant" and not node.shape and node.value in _BUILT_INTO_KERNELS:
            steps[node] = loop.step("constant", float(node.value))
        elif self._is_fused(node) and has_same_rows and has_same_width:
            steps[node] = loop.step(
                node.operation, *[self._step(each, loop, steps, destinations) for each in node.inputs]
            )
        elif node not in self.arrays and (total := self._partial_sums(node)):
            steps[node] = self._step(total, loop, steps, destinations)
        else:
            steps[node] = loop.read(self._apart(self._row_major(self.array(node)), destinations))
        return steps[node]

    def _is_fused(self, node: Node) -> bool:
        return node.operation in FUSIBLE and node not in self.arrays

    def _apart(self, array: Array, destinations: Sequence[Array]) -> Array:
        """A copy, if a loop could write over part of this array before it has read that part."""
        touched = [each for each in destinations if np.may_share_memory(array, each, 1000)]  # type: ignore[arg-type]
        if not touched or any(_is_same_view(each, array) for each in touched):
            return array
        copy = self.program.buffer(array.shape)
        self._copy(copy, array)
        return copy

    def _inner_sum(self, node: Node) -> Array:
        """Every row along the axis has the same destination, and adds itself to it in turn."""
        (terms,), total = node.inputs, self._buffer(node)
        shared = np.broadcast_to(total, terms.shape)
        self.store([total], [self.graph.constant(0.0)])
        self.store([shared], [self.graph.element_wise("add", self.wrap(shared), terms)], padded=True)
        return total

    def _column_pairs(self, node: Node) -> Array:
        result = self._buffer(node)
        self.store([result.view(buffers.BFLOAT16)], node.inputs)
        return result

    def _concatenate(self, node: Node) -> Array:
        (axis,), result = node.attributes, self._buffer(node)
        edges = np.cumsum([each.shape[axis] for each in node.inputs])[:-1]
        for destination, part in zip(np.split(result, edges, axis), node.inputs, strict=True):
            self.store([destination], [part])
        return result

    # Products

    def _matmul(self, node: Node) -> Array:
        if total := self._partial_sums(node):
            return self.array(total)
        result = self._buffer(node)
        self._multiply(node, result)
        return result

    _conv = _conv_weight_gradient = _winograd_weight_gradient = _matmul

    def _left(self, node: Node) -> Matrix:
        if node.operation == "conv":
            return Matrix(node.attributes[0].view(self._row_major(self.array(node.inputs[0]))), 3)
        return Matrix(np.atleast_2d(self.as_floats(node.inputs[0])))

    def _right(self, node: Node) -> Array:
        return self.rows_of(node.inputs[1])

    def rows_of(self, node: Node) -> Array:
        return self._row_major(self.as_floats(node))

    def as_floats(self, node: Node) -> Array:
        return self.array(node if node.fits_float else self.graph.element_wise("cast", node))

    def _product_of(self, node: Node) -> Callable[..., KernelCall]:
        skips = self.program.skips_zeros and may_be_sparse(node.inputs[0])
        return partial(products.product, skips=skips, has_pairs=has_pairs(node))

    def _term_ranges(self, product: Node) -> list[slice]:
        if product.operation != "matmul" or product.ndim > 2:
            return [slice(None)]
        return self.program.partitioner.terms(self._left(product).array, product.shape[-1])

    def _partial_sums(self, node: Node) -> Node | None:
        """For a product that is computed in parts, such as one for each thread, computes them and gives their sum."""
        program = self.program
        if node.operation == "conv_weight_gradient":
            patches = node.attributes[0].view(self._row_major(self.array(node.inputs[0])))
            parts = convolutions.weight_gradient(patches, self._right(node), program, has_pairs(node))
        elif node.operation == "winograd_weight_gradient":
            parts = winograd.weight_gradient(self.rows_of(node.inputs[0]), self._right(node), program, *node.attributes)
        elif node.operation == "matmul" and (loader := self._sparse_loader(node.inputs[0])):
            parts = [self._sparse_product(loader, node)]
        elif len(cuts := self._term_ranges(node)) > 1:
            a, b = self._left(node).array, self._right(node)
            parts, multiply = [self._buffer(node) for _ in cuts], self._product_of(node)
            program.add(
                multiply(Matrix(a[:, k]), Matrix(b[k]), Matrix(np.atleast_2d(part)), Shard(thread), program.arena)
                for thread, (k, part) in enumerate(zip(cuts, parts, strict=True))
            )
        else:
            return None
        return reduce(partial(self.graph.element_wise, "add"), [*map(self.wrap, parts), *node.inputs[2:]])

    def _epilogue_product(self, values: Sequence[Node], into: Sequence[Array], shape: Shape) -> Node | None:
        """A product whose sums can go straight into the loop, without being stored."""
        nodes = reachable(values, self._is_fused)
        if len(shape) > 2 or any(node.operation in WHOLE_ROW and self._is_fused(node) for node in nodes):
            return None
        for node in nodes:
            if node.operation != "matmul" or node in self.arrays or node.shape != shape:
                continue
            if not self._sparse_loader(node.inputs[0]) and len(self._term_ranges(node)) == 1:
                operands = map(self.array, node.inputs)
                if not any(np.may_share_memory(operand, each, 1000) for operand in operands for each in into):  # type: ignore[arg-type]
                    return node
        return None

    def _multiply(self, node: Node, into: Array | Loop) -> None:
        program, a, b = self.program, self._left(node), self._right(node)
        bias = [self._row_major(self.array(each)) for each in node.inputs[2:]]

        def call(shard: Shard) -> KernelCall:
            c = into if isinstance(into, Loop) else Matrix(np.atleast_2d(into)[shard.rows, ..., shard.columns])
            own_a, own_b = Matrix(a.array[shard.rows], a.column_axes), Matrix(b[:, shard.columns])
            start = bias[0][shard.columns] if bias else None
            return self._product_of(node)(own_a, own_b, c, shard, program.arena, start)

        program.add(map(call, program.partitioner.product_shards((1, *node.shape)[-max(2, node.ndim) :], a.array)))

    def _tiled(self, node: Node) -> list[Array]:
        return tiled.lower(self, node, self._tiled_blocks)

    # Indexing

    def _gather(self, node: Node) -> Array:
        (table, indices), result, program = node.inputs, self._buffer(node), self.program
        if table.ndim != 2 or table.dtype.kind != "f" or not self._is_index(indices):
            self._in_numpy(lambda table, indices: [table[indices.astype(int)]], node.inputs, [result])
            return result
        rows, chosen = self.rows_of(table), self.array(indices)
        program.add(
            products.move_rows(rows, chosen[shard.rows], result[shard.rows], shard, program, scatters=False)
            for shard in program.partitioner.shards(node.shape, whole_rows=True)
        )
        return result

    def _scatter_add(self, node: Node) -> Array:
        (indices, values), result, length = node.inputs, self._buffer(node), node.shape[0]
        if node.ndim != 2 or values.shape[:-1] != indices.shape or not self._is_index(indices):
            self._in_numpy(lambda at, rows: [scatter_add(length, at.astype(int), rows)], node.inputs, [result])
            return result
        chosen, rows = self.array(indices), self.rows_of(values)
        self.store([result], [self.graph.constant(0.0)])
        self.program.add([products.move_rows(result, chosen, rows, Shard(0), self.program, scatters=True)])
        return result

    def _is_index(self, node: Node) -> bool:
        return bool(node.shape) and self.array(node).dtype in (self.program.dtype, np.int64)

    # Rows that are nearly all zeros stay sparse if they are only ever a product's left side. SciPy multiplies them.

    def _sparse_loader(self, node: Node) -> RowLoader | None:
        rows = node.inputs[0] if node.operation == "transpose" else node
        loader = self.inputs[rows.attributes[0]] if rows.operation == "rows" else None
        return loader if loader and loader.stays_sparse else None

    def _has_sparse_right_side(self, node: Node) -> bool:
        return any(map(self._sparse_loader, node.inputs[1:]))

    def _sparse_product(self, loader: RowLoader, node: Node) -> Array:
        is_transposed, b, result = node.inputs[0].operation == "transpose", self._right(node), self._buffer(node)
        columns = b.shape[1]
        if b.strides[0] > 0 and b.strides[0] - columns * b.itemsize in range(buffers.SLACK):
            b = as_strided(b, (len(b), b.strides[0] // b.itemsize))  # SciPy would copy an array that has gaps.

        def multiply(right: Array) -> list[Array]:
            left = loader.sparse_rows.T if is_transposed else loader.sparse_rows
            return [(left @ right)[:, :columns]]

        self.program.add_numpy(multiply, [b], [result])
        return result

    # Images

    def _canvas(self, windows: Windows, shape: Shape, may_be_tight: bool = True) -> Array:
        """Zeros for images of this shape and their padding."""
        n, *image = padded = windows.padded_shape(shape)
        if not may_be_tight or shape[-1] > FEW_CHANNELS:
            return self.program.buffer(padded)
        # With no gaps between pixels, a window's line is a short run. A product may add zeros just past its end.
        size = math.prod(image)
        return self.program.buffer((n, size + buffers.CACHE_LINE))[:, :size].reshape(padded)

    def _pad(self, node: Node) -> Array:
        padding, fill = node.attributes
        windows = Windows((1, 1), (1, 1), padding)
        canvas = self._canvas(windows, node.inputs[0].shape)
        if fill:
            canvas[...] = fill
        self.store([windows.interior(canvas)], node.inputs)
        return canvas

    def _unfold(self, node: Node) -> Array:
        return self._reshaped(node.attributes[0].view(self.as_floats(node.inputs[0])), node.shape)

    def _place(self, node: Node) -> Array:
        (windows,), cells = node.attributes, node.inputs
        canvas = self._canvas(windows, node.shape, may_be_tight=False)
        places = windows.cells_in(canvas)
        if windows.stride[0] < windows.size[0] or windows.stride[1] < windows.size[1]:
            self.store([canvas], [self.graph.constant(0.0)])
            cells = tuple(map(partial(self.graph.element_wise, "add"), map(self.wrap, places), cells))
        self.store(places, cells, padded=True)
        return windows.interior(canvas)

    def _winograd_conv(self, node: Node) -> Array:
        (images, filters, *bias), result = map(self.rows_of, node.inputs), self._buffer(node)
        winograd.convolve(images, filters, bias[0] if bias else None, result, self.program, *node.attributes)
        return result

    def _conv_input_gradient(self, node: Node) -> Array:
        windows, canvas = node.attributes[0], self._canvas(node.attributes[0], node.shape)
        self.store([canvas], [self.graph.constant(0.0)])
        convolutions.add_input_gradient(
            self.array(node.inputs[0]), self._right(node), windows.view(canvas), self.program, has_pairs(node)
        )
        return windows.interior(canvas)

    # Operations that run as NumPy, between kernels

    def _in_numpy(self, function: Callable[..., Sequence[Any]], inputs: Sequence[Node], results: list[Array]) -> None:
        converters = [_converter(node) for node in inputs]

        def call(*arrays: Array) -> Sequence[Any]:
            return function(*(convert(array) for convert, array in zip(converters, arrays, strict=True)))

        self.program.add_numpy(call, [self.array(node) for node in inputs], results)

    def _callback(self, node: Node) -> list[Array]:
        function, *kinds = node.attributes
        results = [self.program.buffer(shape, None if dtype.kind in "fb" else dtype) for shape, dtype in kinds]
        self._in_numpy(function, node.inputs, results)
        return results

    def _result(self, node: Node) -> Array:
        return self.array(node.inputs[0])[node.attributes[0]]

    def _to_int(self, node: Node) -> Array:
        self._in_numpy(lambda floats: [floats.astype(node.dtype)], node.inputs, results := [self._buffer(node)])
        return results[0]


def _is_same_view(one: Array, other: Array) -> bool:
    return (buffers.address(one), one.shape, one.strides) == (buffers.address(other), other.shape, other.strides)


def _converter(node: Node) -> Callable[[Array], Any]:
    """From a buffer to the value that NumPy would have had."""
    dtype = node.dtype
    if node.operation == "scalar":
        return lambda array: array.item()
    return lambda array: array.astype(dtype, copy=False)
