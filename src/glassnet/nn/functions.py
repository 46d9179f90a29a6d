"""The textbook's functions for one row or a batch of them, to call by hand."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import as_numbers
from glassnet.compute import Array, Tracer
from glassnet.errors import InputError
from glassnet.nn import losses, more_losses
from glassnet.nn.activations import Sigmoid
from glassnet.nn.inputs import as_targets


def _floats(values: ArrayLike) -> Array:
    array: Any = values if isinstance(values, Tracer) else as_numbers(values, "values")
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)


def _with_target_rows(y: ArrayLike, t: ArrayLike) -> tuple[Array, Array]:
    Y = np.atleast_2d(_floats(y))
    T = as_targets(t, len(Y), Y.shape[1])
    return Y, T if T.ndim == 2 else T[:, None] == np.arange(Y.shape[1])


def sigmoid(x: ArrayLike) -> Array:
    """1 / (1 + exp(−x)) of each number."""
    return Sigmoid().forward(_floats(x))


def softmax(z: ArrayLike) -> Array:
    """Each row of logits as probabilities."""
    return losses.softmax(_floats(z))


def cross_entropy(y: ArrayLike, t: ArrayLike) -> float:
    """−Σ t log y for probabilities y and class numbers or one-hot rows t. For a batch, the mean over its rows."""
    Y, T = _with_target_rows(y, t)
    if Y.min() < 0 or Y.max() > 1.001:
        raise InputError("cross_entropy takes probabilities, from 0 to 1. For logits, apply softmax first.")
    log_Y = np.log(np.maximum(Y, np.finfo(Y.dtype).tiny))  # Never the log of 0.
    return float(losses.cross_entropy(log_Y, T).mean()) + 0.0  # A perfect answer then prints as 0.0, and not −0.0.


def squared_error(y: ArrayLike, t: ArrayLike) -> float:
    """½ Σ (y − t)² for outputs y and class numbers or one-hot rows t. For a batch, the mean over its rows."""
    return float(more_losses.squared_error(*_with_target_rows(y, t)).mean())
