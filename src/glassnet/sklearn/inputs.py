"""Checks on the arrays that an estimator is given."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from glassnet.compute import Array
from glassnet.errors import InputError

FEW_ROWS = 100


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
