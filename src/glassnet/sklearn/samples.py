"""Checked inputs and targets, and their batches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from glassnet.compute import Array, Batch, Rows, SparseRows

COMMON_SIZES = (16, 64, 200)  # Folds and a stream's chunks come in many sizes, which can then share a few programs.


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
        """All of one size: a short one is filled up with samples that weigh nothing."""
        count = len(order)
        if count <= size:
            size = next((common for common in COMMON_SIZES if common >= count), count)
        order = np.concatenate([order, np.full(-count % size, order[-1])])
        targets = np.take(self.targets, order, axis=0)
        weights = np.ones(len(order)) if self.weights is None else self.weights[order]
        weights[count:] = 0
        for start in range(0, count, size):
            chosen, is_even = slice(start, start + size), self.weights is None and start + size <= count
            yield Batch(self.source, order[chosen], targets[chosen], None if is_even else weights[chosen])


def total_weight(batch: Batch) -> float:
    return len(batch.indices) if batch.weights is None else float(batch.weights.sum())
