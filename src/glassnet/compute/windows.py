"""Windows that slide over a batch of images, (n, height, width, channels)."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute import buffers, convolutions
from glassnet.compute.buffers import Array, Shape
from glassnet.compute.expression import Expression
from glassnet.compute.program import Program

FEW_CHANNELS = 8


def _also_on_arrays(method: Callable[..., Any]) -> Callable[..., Any]:
    """Given real arrays, makes a small program of the method and runs it at once."""

    @wraps(method)
    def call(self: "Windows", given: Any, *arguments: Any) -> Any:
        first = given[0] if isinstance(given, list) else given
        if isinstance(first, Expression):
            return method(self, given, *arguments)
        program = Program(np.float32 if first.dtype == np.float32 else np.float64)
        wrapped = list(map(program.wrap, given)) if isinstance(given, list) else program.wrap(given)
        result = method(self, wrapped, *arguments)
        arrays = list(map(program.array, result)) if isinstance(result, list) else program.array(result)
        program.run()
        return arrays

    return call


class Windows(NamedTuple):
    """Each setting is (down, across). Padding is zeros on both sides."""

    size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int] = (0, 0)

    def fitting(self, height: int, width: int) -> tuple[int, int]:
        """How many windows fit down and across."""
        down, across = (
            (side + 2 * pad - size) // step + 1 for side, size, step, pad in zip((height, width), *self, strict=True)
        )
        return down, across

    @_also_on_arrays
    def unfold(self, X: Any) -> Any:
        """Each window's numbers in a row: (n, down, across, window height · window width · channels)."""
        shape = (len(X), *self.fitting(*X.shape[1:3]), self.size[0] * self.size[1] * X.shape[3])
        return Expression(X.program, "windows", (self._padded(X), self.size, self.stride), shape)

    @_also_on_arrays
    def fold(self, unfolded: Any, shape: Shape) -> Any:
        """The way back: images of this shape, in which each pixel is the sum of its copies in all the windows."""
        program = unfolded.program
        if unfolded.operation != "matmul" or unfolded.inputs[1].operation != "transpose":
            cells = unfolded.reshape(*unfolded.shape[:3], -1, shape[3])
            return self.place([cells[..., cell, :] for cell in range(cells.shape[3])], shape)
        whole, inside = self._canvas(program, shape)
        program.store([whole], [0])
        images, matrix = program.array(unfolded.inputs[0]), program.array(unfolded.inputs[1].inputs[0])
        convolutions.add_product(images, matrix, convolutions.windows(whole, self.size, self.stride), program)
        return program.wrap(inside)

    @_also_on_arrays
    def cells(self, X: Any) -> Any:
        """For each place in a window, the pixel in that place of every window: (n, down, across, channels)."""
        return list(map(X.program.wrap, self._cells(X.program.array(self._padded(X)))))

    @_also_on_arrays
    def place(self, cells: Sequence[Any], shape: Shape) -> Any:
        """The way back from `cells`, adding up where windows overlap."""
        program = cells[0].program
        whole, inside = self._canvas(program, shape, may_be_tight=False)
        places = self._cells(whole)
        if self.stride[0] < self.size[0] or self.stride[1] < self.size[1]:
            program.store([whole], [0])
            cells = [program.wrap(place) + cell for place, cell in zip(places, cells, strict=True)]
        program.store(places, cells, padded=True)
        return program.wrap(inside)

    def _cells(self, images: Array) -> list[Array]:
        windows = convolutions.windows(images, self.size, self.stride)
        return [windows[:, :, :, *cell] for cell in np.ndindex(self.size)]

    def _canvas(self, program: Program, shape: Shape, may_be_tight: bool = True) -> tuple[Array, Array]:
        """Padded images of zeros, and the view of them without the padding."""
        (n, height, width, channels), (top, left) = shape, self.padding
        padded = (n, height + 2 * top, width + 2 * left, channels)
        if may_be_tight and channels <= FEW_CHANNELS:
            # With no gaps between pixels, a window's line is a short run. A product may add zeros just past its end.
            size = padded[1] * padded[2] * channels
            whole = program.buffer((n, size + buffers.CACHE_LINE))[:, :size].reshape(padded)
        else:
            whole = program.buffer(padded)
        return whole, whole[:, top : top + height, left : left + width]

    def _padded(self, X: Expression) -> Expression:
        program, key = X.program, ("padded", X.key, self.padding)
        if self.padding == (0, 0):
            return program.computed(X)
        if key not in program.made:
            whole, inside = self._canvas(program, X.shape)
            program.store([inside], [X])
            program.made[key] = program.wrap(whole)
        return program.made[key]
