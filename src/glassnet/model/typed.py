"""Dataclasses from saved JSON, with each field's type checked."""

import math
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Kind = TypeVar("Kind")


def restored(kind: type[Kind], saved: dict[str, Any]) -> Kind:
    hints = get_type_hints(kind)
    return kind(**{name: _as(hints[name], value) for name, value in saved.items()})


def _as(hint: Any, value: Any) -> Any:
    if get_origin(hint) is tuple and isinstance(value, list):
        return tuple(_as(get_args(hint)[0], each) for each in value)
    if get_origin(hint) is dict and isinstance(value, dict):
        return {name: _as(get_args(hint)[1], each) for name, each in value.items()}
    if hint is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if hint is not float and type(value) is hint:
        return value
    raise TypeError(f"{value!r:.40} is no {hint.__name__}")
