"""Checks on the settings of layers, losses, optimizers and schedules."""

import math
from numbers import Integral, Real
from typing import Any

from glassnet.errors import InputError


def check_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_number(name: str, value: Any, below: float = math.inf, zero: bool = True) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < below or not (zero or value):
        bounds = ("0 or more" if zero else "above 0") + (f" and below {below:g}" if below < math.inf else "")
        raise InputError(f"{name} must be a number, {bounds}, not {value!r}.")
