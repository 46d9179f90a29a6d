"""A layer of your own, in plain NumPy.

glassnet gradcheck examples/own_layer.py:Swish
glassnet train --plugin examples/own_layer.py --activation Swish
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
