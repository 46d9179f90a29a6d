"""Checks on the arrays that an estimator is given, and their batches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from glassnet.compute import Array, Batch, Rows, SparseRows
from glassnet.errors import InputError

FEW_ROWS = 100
COMMON_SIZES = (16, 64, 200)  # Folds and a stream's chunks come in many sizes, which can then share a few programs.


def for_training(mlp: Any, X: Any, y: Any, reset: bool, y_numeric: bool) -> tuple[Any, Any]:
    X, y = validate_data(
        mlp,
        X,
        y,
        reset=reset,
        accept_sparse="csr",
        dtype=(np.float64, np.float32),
        multi_output=True,
        y_numeric=y_numeric,
    )
    return X, column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y


def for_predicting(mlp: Any, X: Any) -> Any:
    """scikit-learn's checks take longer than a few rows' prediction, so rows that are plainly fine go without them."""
    names, columns = getattr(mlp, "feature_names_in_", None), getattr(X, "columns", None)
    if names is None:
        is_as_fitted = type(X) in (np.ndarray, list)
    else:
        is_as_fitted = columns is not None and list(columns) == names.tolist()
    if is_as_fitted and getattr(X, "ndim", 2) == 2 and 0 < len(X) <= FEW_ROWS:
        rows = np.asarray(X)
        if rows.dtype.kind in "fiu" and rows.shape[1:] == (len(mlp.coefs_[0]),) and np.isfinite(rows).all():
            return rows
    return validate_data(mlp, X, reset=False, accept_sparse=["csr", "csc"])


def sample_weights(given: Any, count: int) -> Array | None:
    if given is None:
        return None
    given = np.full(count, given) if np.isscalar(given) else given
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,):
        raise InputError(f"sample_weight must have one number for each of {count:,} samples, not {weights.shape}.")
    return weights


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
