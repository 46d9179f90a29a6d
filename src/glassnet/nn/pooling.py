"""Pooling shrinks each channel of an image, and upsampling enlarges it. They have nothing to learn."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from glassnet.compute import Array, Shape, Windows
from glassnet.errors import InputError
from glassnet.nn.images import Pair, pair, windows_in
from glassnet.nn.intervals import increasing
from glassnet.nn.layer import Layer

MOST_CELLS = 144


@dataclass(frozen=True)
class Pool(Layer):
    """The stride is the size unless it is given. Pixels that fill no whole window are left out.

    Shapes: X (n, height, width, channels); Y, and each of the windows' cells, (n, down, across, channels).
    """

    size: Pair = 2
    stride: Pair | None = None
    padding: Pair = 0

    takes = "images"
    kind = "pooling"

    def __post_init__(self) -> None:
        if self.cell_count > MOST_CELLS:
            raise InputError(f"A pool's window holds at most {MOST_CELLS} pixels. Pool twice, or use GlobalAvgPool.")
        if any(2 * pad > size for pad, size in zip(self.windows.padding, self.windows.size, strict=True)):
            raise InputError(f"A pool's padding is at most half its size, so {self.padding} is too much.")

    @property
    def windows(self) -> Windows:
        stride = self.size if self.stride is None else self.stride
        return Windows(pair("size", self.size), pair("stride", stride), pair("padding", self.padding, least=0))

    @property
    def cell_count(self) -> int:
        return self.windows.size[0] * self.windows.size[1]

    def output_shape(self, input_shape: Shape) -> Shape:
        return (*windows_in(input_shape, self.windows), input_shape[-1])


class MaxPool(Pool):
    """The largest pixel of each window. The padding is −∞, so that it never wins."""

    equations = "y = max_{window} x", "dx = dy where x was largest, else 0"

    def forward(self, X: Array) -> Array:
        return reduce(np.maximum, self.windows.cells(X, -np.inf))

    bounds = increasing

    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        """Only the largest pixel had any effect, so it gets all the gradient. In a tie, the first one does."""
        winner: Array | int = 0
        for number, cell in reversed(list(enumerate(self.windows.cells(X, -np.inf)))):
            winner = np.where(cell == Y, number, winner)
        return self.windows.place([np.where(winner == number, dY, 0) for number in range(self.cell_count)], X.shape)


class AvgPool(Pool):
    """The mean of each window. The padding is zeros, which count."""

    equations = "y = mean_{window} x", "dx = dy / pixels in the window"

    def forward(self, X: Array) -> Array:
        return reduce(np.add, self.windows.cells(X)) / self.cell_count

    bounds = increasing

    def backward(self, X: Array, dY: Array) -> Array:
        """A window's gradient is shared equally."""
        return self.windows.place([dY / self.cell_count] * self.cell_count, X.shape)


@dataclass(frozen=True)
class GlobalAvgPool(Layer):
    """The mean of each whole channel. Shapes: X (n, height, width, channels), Y (n, channels)."""

    takes = "images"
    kind = "pooling"
    equations = "y = mean_{map} x", "dx = dy / pixels in the map"

    def output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[-1:]

    def forward(self, X: Array) -> Array:
        return X.mean(axis=1).mean(axis=1)

    bounds = increasing

    def backward(self, X: Array, dY: Array) -> Array:
        """A map's gradient is shared equally."""
        _, height, width, _ = X.shape
        return np.broadcast_to(dY[:, None, None] / (height * width), X.shape)


@dataclass(frozen=True)
class Upsample(Layer):
    """Copies each pixel to a whole window, so that Y is `factor` times as high and as wide as X."""

    factor: Pair = 2

    takes = "images"
    kind = "pooling"
    equations = "y = x, all over its window", "dx = Σ_{window} dy"

    def __post_init__(self) -> None:
        AvgPool(pair("factor", self.factor))  # The same limits hold.

    @property
    def pool(self) -> Pool:
        """The one that would undo this."""
        return AvgPool(self.factor)

    def output_shape(self, input_shape: Shape) -> Shape:
        (height, width, channels), (down, across) = input_shape, self.pool.windows.size
        return height * down, width * across, channels

    def forward(self, X: Array) -> Array:
        return self.pool.windows.place([X] * self.pool.cell_count, (len(X), *self.output_shape(X.shape[1:])))

    bounds = increasing

    def backward(self, dY: Array) -> Array:
        """A pixel gathers the gradient from all its copies."""
        return reduce(np.add, self.pool.windows.cells(dY))
