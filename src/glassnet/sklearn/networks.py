"""The network behind an estimator, which itself holds only plain arrays. They are copied in and out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array, NamedArrays
from glassnet.interop.dense import dense_layers
from glassnet.nn.layer import Layer
from glassnet.nn.losses import Loss
from glassnet.nn.network import Network


class Architecture(NamedTuple):
    """`widths` runs from the inputs to the outputs."""

    widths: tuple[int, ...]
    activation: Layer
    dropout: float
    loss: Loss
    dtype: np.dtype

    def network(self, weights: Sequence[Array]) -> Network:
        names = [f"{name}{number}" for number in range(1, len(self.widths)) for name in "Wb"]
        layers = dense_layers(self.widths[1:], self.activation, self.dropout)
        return Network(
            layers, self.widths[0], self.loss, dtype=self.dtype, values=dict(zip(names, weights, strict=True))
        )


def copy_in(parameters: NamedArrays, arrays: Sequence[Array]) -> None:
    parameters.update(dict(zip(parameters, arrays, strict=True)))


def copy_out(parameters: NamedArrays) -> list[Array]:
    """W1, b1, W2, b2 and so on."""
    return [array.copy() for array in parameters.values()]
