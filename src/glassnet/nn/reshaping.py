"""Layers that change a sample's shape, and none of its numbers."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.errors import InputError
from glassnet.nn.intervals import increasing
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

    bounds = increasing

    def backward(self, X: Array, dY: Array) -> Array:
        return dY.reshape(X.shape)


@dataclass(frozen=True)
class Reshape(Flatten):
    """Gives each sample another shape, such as (7, 7, 32) for a decoder's first image. One length may be -1."""

    shape: tuple[int, ...]

    equations = Flatten.equations

    def __post_init__(self) -> None:
        vars(self)["shape"] = tuple(np.atleast_1d(self.shape).tolist())

    def output_shape(self, input_shape: Shape) -> Shape:
        try:
            return np.broadcast_to(0, input_shape).reshape(self.shape).shape
        except (TypeError, ValueError) as error:
            raise InputError(f"{math.prod(input_shape):,} numbers cannot take the shape {self.shape}.") from error

    def forward(self, X: Array) -> Array:
        return X.reshape(len(X), *self.shape)

    bounds = increasing
