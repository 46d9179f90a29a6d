"""Turns what a caller passes into batches that compiled code can safely be given."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import as_numbers, check_finite
from glassnet.compute import Array, Shape
from glassnet.errors import InputError

MOST_TOKENS = 2**24  # Batches are loaded as float32, which holds every whole number up to this.


@lru_cache(maxsize=64)
def _row_length(given: Shape, shape: Shape) -> int:
    size = math.prod(shape)

    def fits(sample: Shape) -> bool:
        lengths = [length for length in sample if length != 1]
        return sample != () and lengths in ([length for length in shape if length != 1], [size])

    if fits(given[1:]) or fits(given):
        return size
    raise InputError(f"Expected samples of shape {shape}, or flat of {size}, but received an array of shape {given}.")


def as_samples(inputs: ArrayLike, shape: Shape) -> Array:
    """One sample or several, flat or in their own shape, as rows."""
    array = as_numbers(inputs, "inputs")
    return array.reshape(-1, _row_length(array.shape, shape))


def as_sparse(inputs: Any, width: int) -> Any:
    """A SciPy sparse matrix as CSR rows of floats."""
    if inputs.ndim != 2 or inputs.shape[1] != width:
        raise InputError(f"Expected samples of {width} numbers, but received a sparse matrix of shape {inputs.shape}.")
    rows = inputs.tocsr().astype(np.result_type(inputs.dtype, np.float32), copy=False)
    if not np.isfinite(rows.data).all():
        raise InputError("The inputs hold a NaN or an infinity. Replace or drop it.")
    return rows


def check_tokens(rows: Array, count: int) -> None:
    if (wrong := (rows < 0) | (rows >= count) | (rows != np.floor(rows))).any():
        found = f"{rows[wrong][0]} at row {np.argwhere(wrong)[0][0]}"
        raise InputError(f"The first layer takes tokens: whole numbers from 0 to {count - 1:,}, not {found}.")


def as_targets(targets: ArrayLike, count: int, classes: int) -> Array:
    """Class numbers, (count,), or rows that each sum to 1, (count, classes)."""
    array = as_numbers(targets, "targets")
    if array.shape == (count, classes) != (count, 1) or (count == 1 and array.shape == (classes,) != (1,)):
        rows = array.reshape(count, classes)
        if not ((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1, atol=1e-3)):
            raise InputError("Each row of targets must be one-hot, or probabilities that sum to 1.")
        return rows
    if array.size != count or array.shape[1:] not in ((), (1,)):
        raise InputError(f"Expected targets of shape ({count},) or ({count}, {classes}), but received {array.shape}.")
    numbers = array.reshape(count)
    wrong = ~np.isin(numbers, np.arange(classes))
    if wrong.any():
        raise InputError(f"Target {numbers[wrong][0]} at row {wrong.argmax()} is not a class from 0 to {classes - 1}.")
    return numbers.astype(np.intp)


def as_values(targets: ArrayLike, count: int, outputs: int) -> Array:
    """A number for each output of each sample, (count, outputs)."""
    array = as_numbers(targets, "targets")
    if array.shape != (count, outputs) and not (
        array.ndim <= 1 and 1 in (count, outputs) and array.size == count * outputs
    ):
        raise InputError(f"Expected targets of shape ({count}, {outputs}), but received {array.shape}.")
    check_finite(rows := array.reshape(count, outputs), "targets")
    return rows


def as_weights(weights: ArrayLike | None, count: int) -> Array | None:
    if weights is None:
        return None
    array = as_numbers(weights, "sample weights").astype(np.float64)
    if array.shape != (count,) or not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"Expected {count} sample weights, each finite and 0 or more.")
    return array
