"""Checked inputs and targets, and their batches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from glassnet.compute import Array, Rows, SparseRows
from glassnet.nn.running.workspace import Batch


class Samples(NamedTuple):
    """`targets` are class numbers for a softmax, and otherwise a column for each output."""

    source: Rows
    targets: Array
    weights: Array | None

    @classmethod
    def of(cls, X: Any, targets: Array, weights: Array | None) -> "Samples":
        return cls(SparseRows(X) if issparse(X) else Rows(X), targets, weights)

    def some(self, chosen: Array) -> "Samples":
        weights = None if self.weights is None else self.weights[chosen]
        return self.of(self.source.values[chosen], self.targets[chosen], weights)

    def batches(self, order: Array, size: int) -> Iterator[Batch]:
        targets = np.take(self.targets, order, axis=0)
        weights = None if self.weights is None else self.weights[order]
        for start in range(0, len(order), size):
            chosen = slice(start, start + size)
            yield Batch(self.source, order[chosen], targets[chosen], None if weights is None else weights[chosen])


def total_weight(batch: Batch) -> float:
    return len(batch.indices) if batch.weights is None else float(batch.weights.sum())
