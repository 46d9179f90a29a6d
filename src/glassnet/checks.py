"""Checks on the settings and arrays that users pass."""

import dataclasses
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.errors import InputError, unknown

LARGEST = float(np.finfo(np.float32).max)


def check_part(part: Any, kind: type) -> None:
    """That a layer, loss or optimizer is an instance, and has no setting that its dataclass would ignore."""
    if not isinstance(part, kind):
        raise InputError(f"{part!r} is not a {kind.__name__.lower()}. Write it as a call, such as ReLU() or Dense(10).")
    for field in dataclasses.fields(part) if dataclasses.is_dataclass(part) else ():
        if getattr(type(part), field.name, field.default) != field.default:
            raise InputError(
                f"{type(part).__name__}.{field.name} would be ignored. Mark the class @dataclass(frozen=True), "
                f"and give the setting a type, as in `{field.name}: float = 0.1`."
            )


def check_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_number(name: str, value: Any, below: float = math.inf, zero: bool = True) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < below or not (zero or value):
        bounds = ("0 or more" if zero else "above 0") + (f" and below {below:g}" if below < math.inf else "")
        raise InputError(f"{name} must be a number, {bounds}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, str(value), choices)


def as_numbers(values: ArrayLike, what: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The {what} must be an array of numbers, with rows of one length.") from error
    if array.dtype.kind not in "buif":
        raise InputError(f"The {what} must be numbers, not {array.dtype}.")
    return array


def check_finite(rows: np.ndarray, what: str) -> None:
    if rows.dtype.kind == "f" and rows.size and not -LARGEST <= float(rows.min()) <= float(rows.max()) <= LARGEST:
        table = rows.reshape(len(rows), -1)
        row, column = np.argwhere(~(np.abs(table) <= np.float64(LARGEST)))[0]
        raise InputError(f"The {what} hold {table[row, column]} at row {row}, column {column}. Replace or drop it.")
