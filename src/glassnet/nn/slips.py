"""Hints for a gradient that fails its check, from how it differs from the numerical one."""

import numpy as np

from glassnet.compute import Array
from glassnet.errors import InputError


def failure(error: ValueError) -> str:
    """For an equation that raised an error. glassnet's own name their cure, and NumPy's are mostly about shapes."""
    if isinstance(error, InputError):
        return f"cannot be worked out. {error}"
    return (
        "cannot be worked out. Is a transpose missing, or is a product the wrong way round? Write each array's shape "
        f"under the equation.\n         The error was: {str(error).strip()}"
    )


def slip(found: Array, right: Array, batch_size: int) -> str:
    if not np.isfinite(found).all():
        return "is not finite. Look for a division by 0, or the log of 0."
    if not found.any():
        return "is all zeros. Is it written yet?"
    factor = float(np.vdot(found, right) / (np.vdot(right, right) or 1))
    if _is_near(found, factor * right):
        return _factor_slip(factor, batch_size)
    if found.shape == right.shape[::-1] and _is_near(found, right.T):
        return "is the transpose of the right one. Swap the two sides of its product."
    is_zero = np.abs(right) < 1e-7 * np.abs(right).max()
    if is_zero.any() and _is_near(found[~is_zero], right[~is_zero]):
        return "is right, except where it should be 0. What had no effect on the output gets no gradient."
    return "differs in more than its size. Check that it uses dY, each transpose, and any sum over other outputs."


def _is_near(one: Array, other: Array) -> bool:
    return bool(np.linalg.norm(one - other) <= 1e-4 * np.linalg.norm(one))


def _factor_slip(factor: float, batch_size: int) -> str:
    if np.isclose(factor, 1 / batch_size, rtol=1e-4):
        return "is too small by the batch size. Sum, and do not divide: the network takes the batch's mean, once."
    if np.isclose(factor, batch_size, rtol=1e-4):
        return "is too large by the batch size. The network takes the batch's mean itself, so there is nothing to undo."
    if np.isclose(factor, -1, rtol=1e-4):
        return "has the wrong sign. A gradient points uphill, and the optimizer subtracts it."
    return f"is {factor:.4g} times the right one. Look for a lost constant."
