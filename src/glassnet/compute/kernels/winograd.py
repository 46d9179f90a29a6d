"""Winograd's F(4×4, 3×3), after Lavin and Gray (2016): 36 multiplications for a tile of 16 pixels, in place of 144.

A convolution multiplies polynomials, which is cheap once they are evaluated at enough points. With d a 6 × 6 tile of
the input and g a filter, a tile of the output is Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A. Summed over the channels, the ⊙ is a
matrix product for each of the 36 points.

A transformed array has a vector for each point, each group of a vector's worth of channels, and each row. A row is a
tile, or for filters an input channel. Neighbouring rows lie at fixed offsets, which a product builds into its code.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.jobs import WINOGRAD_BLOCK, WINOGRAD_GROUP, WORD, Source, WinogradJob
from glassnet.compute.kernels.vectors import Code, Value, Variable, itemsize, written
from glassnet.compute.target import host

# The sixth point is ∞. These round about a third as much as the usual 0, ±1, ±2.
_POINTS = np.array([0, 0.625, -0.625, 1.5, -1.5])


def _powers(count: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


_OTHERS = [np.delete(_POINTS, index) for index in range(5)]
A = _powers(4)
G = _powers(3) / np.array([*(np.prod(point - rest) for point, rest in zip(_POINTS, _OTHERS, strict=True)), 1])[:, None]
B_T = np.array([*(np.append(np.poly(rest)[::-1], 0) for rest in _OTHERS), np.poly(_POINTS)[::-1]])

Types = tuple[str, str]  # Of the numbers in a job's `inputs` and `outputs`.
_FLOATS = "float32", "float32"
Place = Callable[[int, int], Value]  # The address of a tile's vector in this row and column.
Load = Callable[[Value], Value]
Store = Callable[[Value, Value], None]


def _dot(factors: Sequence[float], values: Sequence[Value]) -> Value:
    terms = [(float(factor), value) for factor, value in zip(factors, values, strict=True) if factor]
    (first, total), *rest = sorted(terms, key=lambda term: term[0] != 1)
    total = total if first == 1 else total * first
    for factor, value in rest:
        total = total + value if factor == 1 else value.call("fmuladd", factor, total)
    return total


def _times(matrix: np.ndarray, x: Sequence[Value]) -> list[Value]:
    """matrix @ x. The points come in pairs ±p, whose even powers are equal and whose odd ones are opposite."""
    if len(matrix) < 6:
        sums, differences = [x[1] + x[2], x[3] + x[4]], [x[1] - x[2], x[3] - x[4]]
        return [
            _dot(row[[0, 1, 3, 5]], [x[0], *(differences if power % 2 else sums), x[5]])
            for power, row in enumerate(matrix)
        ]
    results = [_dot(matrix[0], x)]
    for row in matrix[[1, 3]]:
        even, odd = _dot(row[::2], x[::2]), _dot(row[1::2], x[1::2])
        results += [even + odd, even - odd]
    return [*results, _dot(matrix[5], x)]


def _transform(matrix: np.ndarray, source: Place, load: Load, destination: Place, store: Store) -> None:
    """Stores matrix @ tile @ matrix.T, for a tile of vectors."""
    size = matrix.shape[1]
    rows = [_times(matrix, [load(source(i, j)) for j in range(size)]) for i in range(size)]
    for j, column in enumerate(zip(*rows, strict=True)):
        for i, value in enumerate(_times(matrix, column)):
            store(destination(i, j), value)


def _store_in_pair(row: Value, address: Value, value: Value) -> None:
    """As bfloat16: an even row begins the pairs, and the next row completes them."""
    code, is_second = value.code, (row & 1).cast("trunc", "int32").splat()
    earlier = code.load(address, dtype="int32") & is_second * 0xFFFF
    code.store(address, earlier | value.bfloat16_bits().shifted_down((is_second ^ 1) * 16))


class _Transformed(NamedTuple):
    address: Value
    point_step: Value
    group_step: Value
    row_step: int

    def vectors(self, point: Value, group: Value, row: Value, count: int = 1) -> list[Value]:
        """The addresses of a row's vectors in neighbouring groups."""
        first = self.address + point * self.point_step + group * self.group_step + row * self.row_step
        return [first + self.group_step * vector for vector in range(count)]

    def place(self, group: Value, row: Value) -> Place:
        first = self.address + group * self.group_step + row * self.row_step
        return lambda i, j: first + self.point_step * (6 * i + j)


class _Images(NamedTuple):
    address: Value
    stored: str  # The type of their numbers.


class _Writer:
    """With `has_pairs`, the products' factors are pairs of bfloat16 terms."""

    def __init__(self, code: Code, address: Value, has_pairs: bool = False, stored: Types = _FLOATS) -> None:
        self.code, self.has_pairs = code, has_pairs
        self.job: Any = code.record(WinogradJob, address)
        job, vector = self.job, code.vector_bytes
        self.input_images, self.output_images = map(_Images, (job.inputs, job.outputs), stored)
        steps = code.integer(vector), code.integer(WINOGRAD_GROUP * vector), 37 * vector
        self.inputs, self.outputs = _Transformed(job.input_scratch, *steps), _Transformed(job.output_scratch, *steps)
        self.filters = _Transformed(job.filters, job.filter_point_step, job.filter_group_step, vector)

    def image_place(self, images: _Images, table: Value, size: int, tile: Value, group: Value, outside: Value) -> Place:
        """The table has each tile's row offsets and then its column offsets. Those off the image are very negative."""
        code, entry = self.code, table + tile * (2 * size * WORD)
        first = images.address + group * (code.lanes * itemsize(images.stored))
        rows = [first + code.word(entry, i) for i in range(size)]

        def place(i: int, j: int) -> Value:
            address = rows[i] + code.word(entry, size + j)
            return (address < 0).choose(outside, address)

        return place

    def to_points(
        self,
        matrix: np.ndarray,
        images: _Images,
        table: Value,
        channels: Value,
        count: Value,
        into: _Transformed,
        sums_rows: bool = True,
    ) -> None:
        """The product that follows sums over the rows, or else over the channels, and pairs must lie that way."""
        code, load = self.code, partial(self.code.load_floats, stored=images.stored)
        with code.loop(code.integer(0), count) as tile, code.loop(code.integer(0), self.groups(channels)) as group:
            source = self.image_place(images, table, matrix.shape[1], tile, group, self.job.zeros)
            if not self.has_pairs:
                _transform(matrix, source, load, into.place(group, tile), code.store)
            elif sums_rows:
                _transform(matrix, source, load, into.place(group, tile >> 1), partial(_store_in_pair, tile))
            else:
                _transform(matrix, source, load, into.place(group, tile), partial(code.store_floats, stored="bfloat16"))

    def from_points(
        self, matrix: np.ndarray, points: _Transformed, table: Value, count: Value, has_bias: bool = False
    ) -> None:
        code, job = self.code, self.job
        with (
            code.loop(code.integer(0), count) as tile,
            code.loop(code.integer(0), self.groups(job.filter_count)) as group,
        ):
            destination = self.image_place(self.output_images, table, len(matrix), tile, group, job.discard)
            bias = code.load(job.bias + group * code.vector_bytes) if has_bias else -0.0

            def store(address: Value, value: Value) -> None:
                code.store_floats(address, value + bias, self.output_images.stored)

            _transform(matrix, points.place(group, tile), code.load, destination, store)

    def terms(self, count: Value) -> Value:
        return count + 1 >> 1 if self.has_pairs else count

    def groups(self, channels: Value) -> Value:
        return (channels + (self.code.lanes - 1)) / self.code.lanes

    def blocks(self, write: Callable[[Value, Value, Value, Value], None]) -> None:
        """Takes the tiles a block at a time, so that their transforms stay in the cache."""
        code, job = self.code, self.job
        with code.loop(code.integer(0), job.tiles, WINOGRAD_BLOCK) as first:
            count = (job.tiles - first).call("smin", WINOGRAD_BLOCK)
            write(first, count, job.input_table + first * (12 * WORD), job.output_table + first * (8 * WORD))

    def each_product_tile(self, vectors: int, rows: Value, write: Callable[[Value, Value, Value, int], None]) -> None:
        code = self.code
        height = min(code.lanes, host().registers // 2 // (2 if vectors == 3 else vectors))
        with (
            code.loop(code.integer(0), code.integer(36)) as point,
            code.loop(code.integer(0), self.groups(self.job.filter_count), vectors) as group,
            code.loop(code.integer(0), rows, height) as top,
        ):
            write(point, group, top, height)

    def add_term(self, sums: list[list[Variable]], a: Value, a_step: int, b: Sequence[Value]) -> None:
        code = self.code
        b_vectors = [code.load(place) for place in b]
        for row, totals in enumerate(sums):
            number = code.read(a + row * a_step, code.dtype).splat()
            for b_vector, total in zip(b_vectors, totals, strict=True):
                total.set(number.multiply_add(b_vector, total.get(), self.has_pairs))

    def store_sums(self, sums: list[list[Variable]], first_row: Sequence[Value], row_step: int) -> None:
        for row, totals in enumerate(sums):
            for place, total in zip(first_row, totals, strict=True):
                self.code.store(place + row * row_step, total.get())


def convolution(vectors: int, has_pairs: bool, stored: Types) -> Source:
    """outputs = inputs ∗ filters + bias. A tile of each product is so many vectors wide."""

    def write(code: Code, address: Value) -> None:
        writer = _Writer(code, address, has_pairs, stored)
        job = writer.job

        def multiply(point: Value, group: Value, top: Value, height: int) -> None:
            sums = [[Variable(code.constant(0)) for _ in range(vectors)] for _ in range(height)]
            ahead = ((top / height) % vectors + vectors) * job.filter_group_step  # Its share of the next filters.
            with code.loop(code.integer(0), writer.groups(job.channels)) as input_group:
                (a,), first = writer.inputs.vectors(point, input_group, top), input_group * code.lanes
                with code.loop(code.integer(0), writer.terms((job.channels - first).call("smin", code.lanes))) as lane:
                    b = writer.filters.vectors(point, group, writer.terms(first) + lane, vectors)
                    writer.add_term(sums, a + lane * code.dtype.itemsize, writer.inputs.row_step, b)
                    code.prefetch(b[0] + ahead, cache_level=2)
            writer.store_sums(sums, writer.outputs.vectors(point, group, top, vectors), writer.outputs.row_step)

        def block(_: Value, count: Value, input_table: Value, output_table: Value) -> None:
            writer.to_points(B_T, writer.input_images, input_table, job.channels, count, writer.inputs, sums_rows=False)
            writer.each_product_tile(vectors, count, multiply)
            writer.from_points(A.T, writer.outputs, output_table, count, has_bias=True)

        writer.blocks(block)

    return written("float32", write)


def filter_gradient(vectors: int, has_pairs: bool, stored: Types) -> Source:
    """The transformed filters' gradient, Σ over tiles of (Bᵀ d B) ⊙ (A dY Aᵀ), where `outputs` holds dY."""

    def write(code: Code, address: Value) -> None:
        writer = _Writer(code, address, has_pairs, stored)
        job = writer.job

        def block(first: Value, count: Value, input_table: Value, output_table: Value) -> None:
            def multiply(point: Value, group: Value, top: Value, height: int) -> None:
                places, goes_on = writer.filters.vectors(point, group, top, vectors), job.adds + first > 0
                starts = [goes_on.choose(place, job.zeros) for place in places]
                sums = [[Variable(code.load(at + row * code.vector_bytes)) for at in starts] for row in range(height)]
                with code.loop(code.integer(0), writer.terms(count)) as tile:
                    (a,) = writer.inputs.vectors(point, top / code.lanes, tile)
                    b = writer.outputs.vectors(point, group, tile, vectors)
                    writer.add_term(sums, a + (top & code.lanes - 1) * code.dtype.itemsize, code.dtype.itemsize, b)
                writer.store_sums(sums, places, writer.filters.row_step)

            writer.to_points(B_T, writer.input_images, input_table, job.channels, count, writer.inputs)
            writer.to_points(A, writer.output_images, output_table, job.filter_count, count, writer.outputs)
            writer.each_product_tile(vectors, job.channels, multiply)

        writer.blocks(block)

    return written("float32", write)


def filters_to_points(has_pairs: bool) -> Source:
    """G g Gᵀ. Each input channel of the filters in `inputs` counts as a tile."""

    def write(code: Code, address: Value) -> None:
        writer = _Writer(code, address, has_pairs)
        writer.to_points(
            G, writer.input_images, writer.job.input_table, writer.job.filter_count, writer.job.tiles, writer.filters
        )

    return written("float32", write)


def filters_from_points() -> Source:
    """The way back for a gradient: Gᵀ dU G, into `outputs`."""

    def write(code: Code, address: Value) -> None:
        writer = _Writer(code, address)
        writer.from_points(G.T, writer.filters, writer.job.output_table, writer.job.tiles)

    return written("float32", write)
