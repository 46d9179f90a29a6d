"""Pooling shrinks each channel of an image, and has nothing to learn."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from glassnet.compute import Array, Shape, Windows
from glassnet.errors import InputError
from glassnet.nn.images import Pair, pair, windows_in
from glassnet.nn.layer import Layer

MOST_CELLS = 144


@dataclass(frozen=True)
class Pool(Layer):
    """The stride is the size unless it is given. Pixels that fill no whole window are left out.

    Shapes: X (n, height, width, channels); Y, and each of the windows' cells, (n, down, across, channels).
    """

    size: Pair = 2
    stride: Pair | None = None

    takes = "images"
    kind = "pooling"

    def __post_init__(self) -> None:
        if self.cell_count > MOST_CELLS:
            raise InputError(f"A pool's window holds at most {MOST_CELLS} pixels. Pool twice, or use GlobalAvgPool.")

    @property
    def windows(self) -> Windows:
        return Windows(pair("size", self.size), pair("stride", self.size if self.stride is None else self.stride))

    @property
    def cell_count(self) -> int:
        return self.windows.size[0] * self.windows.size[1]

    def output_shape(self, input_shape: Shape) -> Shape:
        return (*windows_in(input_shape, self.windows), input_shape[-1])


class MaxPool(Pool):
    """The largest pixel of each window."""

    equations = "y = max_{window} x", "dx = dy where x was largest, else 0"

    def forward(self, X: Array) -> Array:
        return reduce(np.maximum, self.windows.cells(X))

    def backward(self, X: Array, Y: Array, dY: Array) -> Array:
        """Only the largest pixel had any effect, so it gets all the gradient. In a tie, the first one does."""
        winner: Array | int = 0
        for number, cell in reversed(list(enumerate(self.windows.cells(X)))):
            winner = np.where(cell == Y, number, winner)
        return self.windows.place([np.where(winner == number, dY, 0) for number in range(self.cell_count)], X.shape)


class AvgPool(Pool):
    """The mean of each window."""

    equations = "y = mean_{window} x", "dx = dy / pixels in the window"

    def forward(self, X: Array) -> Array:
        return reduce(np.add, self.windows.cells(X)) / self.cell_count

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

    def backward(self, X: Array, dY: Array) -> Array:
        """A map's gradient is shared equally."""
        _, height, width, _ = X.shape
        return np.broadcast_to(dY[:, None, None] / (height * width), X.shape)
