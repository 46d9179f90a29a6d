"""Convolution: a dense layer applied to every window of an image, so again one product forward and two back."""

from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_count
from glassnet.compute import Array, Shape, Windows
from glassnet.errors import InputError
from glassnet.nn.images import Pair, pair, rows, windows_in
from glassnet.nn.initialisation import check_init, initial_weights
from glassnet.nn.intervals import Interval
from glassnet.nn.layer import Layer


@dataclass(frozen=True)
class Conv(Layer):
    """Each filter is a weighted sum of a window's pixels, plus a bias. `padding="same"` keeps the image's size.

    Shapes: X (n, height, width, channels), W (size, size, channels, filters), b (filters,),
    Y (n, down, across, filters). Unfolded, X is (n, down, across, size · size · channels): a row for each window.
    """

    filters: int
    size: Pair = 3
    stride: Pair = 1
    padding: Pair | str = 0
    init: str | float = "he"
    bias: bool = True  # Batch normalisation straight after it would only subtract the bias again.

    takes = "images"
    kind = "convolution"
    equations = "y = Σ_{window} x W + b", "dx = Σ_{windows} dy W"

    def __post_init__(self) -> None:
        check_count("filters", self.filters)
        check_init(self.init)
        if self.padding == "same" and not all(side % 2 for side in self.windows.size):
            raise InputError(f"padding='same' needs an odd size, not {self.size}. Give the padding as a number.")
        _ = self.windows  # This checks the size, the stride and the padding.

    @property
    def windows(self) -> Windows:
        size, stride = pair("size", self.size), pair("stride", self.stride)
        if self.padding == "same":
            return Windows(size, stride, (size[0] // 2, size[1] // 2))
        return Windows(size, stride, pair("padding, unless it is 'same',", self.padding, least=0))  # type: ignore[arg-type]

    def output_shape(self, input_shape: Shape) -> Shape:
        return (*windows_in(input_shape, self.windows), self.filters)

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        shape = (*self.windows.size, input_shape[-1], self.filters)
        W = initial_weights(shape, self.init, rng)
        return {"W": W, "b": np.zeros(self.filters)} if self.bias else {"W": W}

    def forward(self, X: Array, W: Array, b: Array | int = 0) -> Array:
        return self.windows.unfold(X) @ rows(W) + b

    def bounds(self, X: Interval, W: Array, b: Array | int = 0) -> Interval:
        return Interval.around(self.forward(X.centre, W, b), self.forward(X.radius, np.abs(W)))

    def backward(self, X: Array, dY: Array, W: Array) -> Array:
        """Each pixel gathers gradient from every window that it was in."""
        return self.windows.fold(dY @ rows(W).T, X.shape)

    def gradients(self, X: Array, dY: Array, W: Array) -> dict[str, Array]:
        dW = rows(self.windows.unfold(X)).T @ rows(dY)
        return {"W": dW.reshape(W.shape), "b": rows(dY).sum(axis=0)}
