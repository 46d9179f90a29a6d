"""A layer and a corruption of your own, in plain NumPy.

glassnet gradcheck examples/own_parts.py:Swish
glassnet train --plugin examples/own_parts.py --activation Swish
glassnet study examples/own_study.toml --plugin examples/own_parts.py
"""

from dataclasses import dataclass

import numpy as np

import glassnet as gn


@dataclass(frozen=True)
class Swish(gn.Layer):
    """Y = X · sigmoid(beta · X), where each unit learns its own beta."""

    start: float = 1.0

    def initial_parameters(self, input_shape, rng):
        return {"beta": np.full(input_shape, self.start)}

    def forward(self, X, beta):
        return X * gn.sigmoid(beta * X)

    def backward(self, X, dY, beta):
        gate = gn.sigmoid(beta * X)
        return dY * (gate + beta * X * gate * (1 - gate))

    def gradients(self, X, dY, beta):
        gate = gn.sigmoid(beta * X)
        return {"beta": (dY * X**2 * gate * (1 - gate)).sum(axis=0)}


@dataclass(frozen=True)
class Stripes(gn.Corruption):
    """Turns `severity` random rows of each image white, as a faulty scanner might."""

    severity: int = 3

    def apply(self, images, rng):
        count, height = images.shape[:2]
        is_white = rng.random((count, height)).argsort(axis=1) < self.severity
        return np.where(is_white[:, :, None, None], 1, images)
