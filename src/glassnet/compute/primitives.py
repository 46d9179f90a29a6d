"""Operations that NumPy lacks. Each has its NumPy definition here, and on tracers becomes one node."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glassnet.compute.buffers import Array, Shape
from glassnet.compute.tracer import Tracer, callback_nodes, graph_of, node_of


def _traced(operation: str, inputs: Sequence[Any], shape: Shape, *attributes: Any) -> Any:
    """The operation's tracer, or None if the inputs are real arrays."""
    graph = graph_of(*inputs)
    return graph and Tracer(graph, graph.add(operation, [node_of(graph, each) for each in inputs], shape, *attributes))


class Windows(NamedTuple):
    """Windows that slide over images, (n, height, width, channels). Each setting is (down, across)."""

    size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int] = (0, 0)  # On both sides.

    def fitting(self, height: int, width: int) -> tuple[int, int]:
        """How many windows fit down and across."""
        down, across = (
            (side + 2 * pad - size) // step + 1 for side, size, step, pad in zip((height, width), *self, strict=True)
        )
        return down, across

    def padded_shape(self, shape: Shape) -> Shape:
        n, height, width, channels = shape
        return n, height + 2 * self.padding[0], width + 2 * self.padding[1], channels

    def interior(self, padded: Array) -> Array:
        """A view of padded images without their padding."""
        (top, left), (_, height, width, _) = self.padding, padded.shape
        return padded[:, top : height - top, left : width - left]

    def pad(self, X: Array, fill: float = 0.0) -> Array:
        if self.padding == (0, 0):
            return X
        if (node := _traced("pad", [X], self.padded_shape(X.shape), self.padding, fill)) is not None:
            return node
        padded = np.full(self.padded_shape(X.shape), fill, X.dtype)
        self.interior(padded)[...] = X
        return padded

    def view(self, padded: Array) -> Array:
        """Every window of padded images, with no copy: (n, down, across, window height, window width, channels)."""
        n, height, width, channels = padded.shape
        sample, row, column, channel = padded.strides
        shape = (n, *self._replace(padding=(0, 0)).fitting(height, width), *self.size, channels)
        return as_strided(padded, shape, (sample, row * self.stride[0], column * self.stride[1], row, column, channel))

    def unfold(self, X: Array) -> Array:
        """Each window's numbers in a row: (n, down, across, window height · window width · channels)."""
        padded, shape = self.pad(X), (len(X), *self.fitting(*X.shape[1:3]), math.prod(self.size) * X.shape[3])
        node = _traced("unfold", [padded], shape, self)
        return self.view(padded).reshape(shape) if node is None else node

    def fold(self, unfolded: Array, shape: Shape) -> Array:
        """The way back from `unfold`: images of this shape, in which each pixel is the sum of its copies."""
        cells = unfolded.reshape(shape[0], *self.fitting(*shape[1:3]), math.prod(self.size), shape[3])
        return self.place([cells[:, :, :, cell] for cell in range(cells.shape[3])], shape)

    def cells(self, X: Array, fill: float = 0.0) -> list[Array]:
        """For each place in a window, the pixel in that place of every window: (n, down, across, channels)."""
        return self.cells_in(self.pad(X, fill))

    def cells_in(self, padded: Array) -> list[Array]:
        (down, across), (rows, columns) = self.stride, self._replace(padding=(0, 0)).fitting(*padded.shape[1:3])
        return [
            padded[:, top : top + (rows - 1) * down + 1 : down, left : left + (columns - 1) * across + 1 : across]
            for top, left in np.ndindex(self.size)
        ]

    def place(self, cells: Sequence[Array], shape: Shape) -> Array:
        """The way back from `cells`: images of this shape, which add up where windows overlap."""
        expected = (shape[0], *self.fitting(*shape[1:3]), shape[3])
        if len(cells) != math.prod(self.size) or any(cell.shape != expected for cell in cells):
            raise ValueError(f"These windows have {math.prod(self.size)} cells, each of the shape {expected}.")
        if (node := _traced("place", cells, shape, self)) is not None:
            return node
        padded = np.zeros(self.padded_shape(shape), np.result_type(*cells))
        for place, cell in zip(self.cells_in(padded), cells, strict=True):
            place += cell
        return self.interior(padded)


def scatter_add(length: int, indices: Array, values: Array) -> Array:
    """The way back from `table[indices]`: a table of this length, whose row i sums the values whose index is i."""
    shape = (length, *values.shape[indices.ndim :])
    if (node := _traced("scatter_add", [indices, values], shape)) is not None:
        return node
    table = np.zeros(shape, np.result_type(values, np.float32))
    np.add.at(table, indices, values)
    return table


def take_clipped(rows: Array, places: Array) -> Array:
    """Each row's numbers at that row's places. The places are floats, and any outside the row count as its ends."""
    if (node := _traced("take", [rows, places], np.broadcast_shapes(rows.shape, places.shape))) is not None:
        return node
    return np.take_along_axis(rows, np.clip(places, 0, rows.shape[-1] - 1).astype(np.intp), axis=-1)


def peak(X: Array) -> Array:
    """The largest size of any number in a batch's rows, as they were loaded. It is NaN if any of them is."""
    node = _traced("peak", [X], ())
    return np.abs(X).max() if node is None else node


def uniform(key: Any, stream: int, shape: Shape, dtype: Any) -> Array:
    """Random numbers in [0, 1), which depend only on the key, the stream's number and their position."""
    if (node := _traced("uniform", [key], shape, stream)) is not None:
        return node
    low, high = np.array([_split_mix(key, stream)], "<u8").view("<u4")
    bits = _murmur_mix(_murmur_mix(np.arange(math.prod(shape), dtype=np.uint32) ^ low) + high)
    return ((bits & 0xFFFFFF) * 2.0**-24).astype(dtype).reshape(shape)


def _split_mix(key: int, number: int) -> int:
    """Output `number` of SplitMix64 from this key."""
    bits = (int(key) + (number + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def _murmur_mix(bits: Array) -> Array:
    """MurmurHash3's finaliser: each bit of 32 affects every other."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def callback(function: Callable[..., Sequence[Any]], arrays: Sequence[Any], shapes: Sequence[Shape]) -> list[Any]:
    """Calls a function that is never traced. It is given real arrays at each run, and gives floats of these shapes."""
    tracers = [each for each in arrays if isinstance(each, Tracer)]
    if not tracers:
        return list(function(*arrays))
    others = [None if isinstance(each, Tracer) else each for each in arrays]

    def call(*values: Any) -> Sequence[Any]:
        given = iter(values)
        return function(*(next(given) if each is None else each for each in others))

    return callback_nodes(call, tracers, [np.broadcast_to(0.0, shape) for shape in shapes])
