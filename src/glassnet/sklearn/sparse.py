"""Inputs that are nearly all zeros, such as word counts. Making a batch of them dense would be most of the work."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.sparse import issparse

from glassnet.compute import Array, Rows, Shape, compiled
from glassnet.nn.layer import Layer
from glassnet.nn.network import Network
from glassnet.nn.running.workspace import Batch
from glassnet.sklearn.engine import Design, Engine

MOST_DENSITY = 0.02


def is_very_sparse(X: Any) -> bool:
    return issparse(X) and X.nnz < MOST_DENSITY * X.shape[0] * X.shape[1]


class _SparseDense(Layer):
    """A dense layer whose two products with the sparse `rows` are SciPy's. Its X is already rows @ W."""

    def __init__(self, inputs: int, units: int) -> None:
        self.shape = inputs, units
        self.rows: Any = None

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"W": np.zeros(self.shape), "b": np.zeros(self.shape[1])}

    @compiled
    def forward(self, X: Array, b: Array) -> Array:
        return X + b

    def gradients(self, dY: Array) -> dict[str, Array]:
        return {"W": self.rows.T @ dY, "b": dY.sum(axis=0)}


class SparseEngine(Engine):
    def _network(self, design: Design, layers: list[Layer]) -> Network:
        self._first = _SparseDense(*design.widths[:2])
        return Network([self._first, *layers[1:]], design.widths[1], design.loss, dtype=design.dtype)

    def _times_weights(self, rows: Any) -> Rows:
        W = self.network.parameters["W1"]
        with_padding = as_strided(W, (len(W), W.strides[0] // W.itemsize))  # SciPy would copy an array that has gaps.
        return Rows((rows @ with_padding)[:, : W.shape[1]])

    def _as_taken(self, batch: Batch) -> Batch:
        source, indices, targets, weights = super()._as_taken(batch)
        self._first.rows = source.values[indices]
        return Batch(self._times_weights(self._first.rows), range(len(indices)), targets, weights)

    def logits(self, source: Rows) -> Array:
        return super().logits(self._times_weights(source.values))

    def release(self) -> None:
        super().release()
        self._first.rows = None
