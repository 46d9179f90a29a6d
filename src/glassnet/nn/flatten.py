"""From images to rows."""

import math
from dataclasses import dataclass

from glassnet.compute import Array, Shape
from glassnet.nn.layer import Layer


@dataclass(frozen=True)
class Flatten(Layer):
    """Lays each sample out as one row, channels last. A dense layer does this by itself if need be."""

    kind = "reshape"
    equations = "y = x", "dx = dy"

    def output_shape(self, input_shape: Shape) -> Shape:
        return (math.prod(input_shape),)

    def forward(self, X: Array) -> Array:
        return X.reshape(len(X), -1)

    def backward(self, X: Array, dY: Array) -> Array:
        return dY.reshape(X.shape)
