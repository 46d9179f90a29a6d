"""A request's checked parameters, and the response as JSON."""

import base64
import json
import math
from collections.abc import Collection
from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.errors import InputError, unknown


class Query:
    """A JSON object. A key that is missing or null takes its default, if it has one."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, dict):
            raise InputError("The lab expected a JSON object.")
        self._given = {key: value for key, value in given.items() if value is not None}

    @classmethod
    def parsed(cls, body: bytes) -> "Query":
        try:
            given = json.loads(body)
        except (ValueError, RecursionError):
            given = None
        return cls(given)

    def __contains__(self, key: str) -> bool:
        return key in self._given

    def __hash__(self) -> int:
        return hash(tuple(self._given))

    def __eq__(self, other: object) -> bool:
        """Equal queries may share a cached result."""
        return isinstance(other, Query) and self._given == other._given

    def only(self, *keys: str) -> "Query":
        return Query({key: self._given.get(key) for key in keys})

    def part(self, key: str) -> "Query":
        return Query(self._given.get(key, {}))

    def flag(self, key: str) -> bool:
        return self._given.get(key) is True

    def number(self, key: str, low: float, high: float, default: float | None = None) -> float:
        value: Any = self._given.get(key, default)
        if type(value) not in (int, float) or not low <= value <= high:
            raise InputError(f"{key} must be a number from {low:,} to {high:,}, not {value!r:.40}.")
        return value

    def whole(self, key: str, low: int, high: int, default: int | None = None) -> int:
        value = self._given.get(key, default)
        if type(value) is not int or not low <= value <= high:
            raise InputError(f"{key} must be a whole number from {low:,} to {high:,}, not {value!r:.40}.")
        return value

    def wholes(self, key: str, low: int, high: int, most: int) -> list[int]:
        values = self._given.get(key, [])
        if not isinstance(values, list) or len(values) > most:
            raise InputError(f"{key} takes at most {most:,} numbers in the lab.")
        return [Query({f"Each of {key}": value}).whole(f"Each of {key}", low, high) for value in values]

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        value = self._given.get(key, default)
        if not isinstance(value, str) or value not in choices:
            raise unknown(key, str(value)[:40], choices)
        return value

    def text(self, key: str, most: int) -> str:
        value = self._given.get(key, "")
        if not isinstance(value, str) or len(value) > most:
            raise InputError(f"{key} must be text of at most {most:,} characters.")
        return value

    def array(self, key: str, size: int) -> Array:
        """A null stands for NaN."""
        try:
            return np.array(self._given[key], float).reshape(size)
        except (KeyError, ValueError, TypeError, OverflowError) as error:
            raise InputError(f"{key} must be {size:,} numbers.") from error

    def content(self, key: str) -> bytes:
        try:
            return base64.b64decode(self._given[key], validate=True)
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(f"{key} must be bytes in base 64.") from error


def plain(value: Any) -> Any:
    """With NumPy's values as Python's, and None for a number that JSON cannot hold."""
    if isinstance(value, np.ndarray | np.generic):
        is_clean = value.dtype.kind != "f" or np.isfinite(value).all()
        return value.tolist() if is_clean else plain(value.tolist())
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
