"""What a user's function may do: return one array, a list of them or a dict of them, and change nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glassnet.errors import InputError

_ONLY = object()


def named(results: Any) -> dict[Any, Any]:
    if isinstance(results, list):
        return dict(enumerate(results))
    return results if isinstance(results, dict) else {_ONLY: results}


def arranged(like: Any, values: dict[Any, Any]) -> Any:
    """The opposite of `named`."""
    if isinstance(like, list):
        return list(values.values())
    return values if isinstance(like, dict) else values[_ONLY]


def without_side_effects(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    owner = getattr(function, "__self__", None)
    before = dict(getattr(owner, "__dict__", {}))
    with np.errstate(all="ignore"):  # A run that diverges is reported once, from its loss.
        returned = function(**arguments)
    for name, value in getattr(owner, "__dict__", {}).items():
        if before.get(name) is not value:
            raise InputError(
                f"{function.__qualname__} sets self.{name}, but one object may serve many places and threads at once. "
                "Keep nothing on self: name what an equation needs as its arguments, as in backward(self, X, Y, dY)."
            )
    return returned


def checked(function: Callable[..., Any], shapes: Any, returned: Any, convert: Callable[[Any], Any]) -> Any:
    """What the function returned, converted, if it has the shapes expected."""
    if returned is None:
        raise InputError(f"{function.__qualname__} returns nothing, but must return the shape {shapes}.")
    if isinstance(returned, tuple) or (isinstance(shapes, list) and not isinstance(returned, list)):
        returned = list(returned) if isinstance(returned, tuple) else [returned]
    values = {name: convert(value) for name, value in named(returned).items()}
    found = {name: value.shape for name, value in values.items()}
    if found != named(shapes):
        is_turned = any(shape != named(shapes).get(name) == shape[::-1] for name, shape in found.items())
        hint = " That is its transpose." if is_turned else ""
        raise InputError(
            f"{function.__qualname__} must return the shape {shapes}, not {arranged(returned, found)}.{hint}"
        )
    return arranged(shapes, {name: values[name] for name in named(shapes)})
