"""Runs the equations of your own layers, losses and optimizers.

They get copies of their arrays, and their results' shapes are checked. An equation runs as plain NumPy, between the
compiled kernels, unless it is marked `@compiled`. A container's equation is always traced, so that its children are.
"""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from glassnet import compute
from glassnet.compute import Tracer
from glassnet.errors import InputError, unknown
from glassnet.nn.layer import arguments_of, children_of, map_each

_ONLY = object()  # The name of an equation's result, if it has just one.


def is_built_in(part: Any) -> bool:
    return type(part).__module__.startswith("glassnet.")


def signature_of(parts: Iterable[Any]) -> Any:
    """Equal for equal built-in parts, which can share compiled programs. Your own share none."""
    parts = tuple(parts)
    return parts if all(map(is_built_in, parts)) else object()


def apply(part: Any, equation: str, scope: Mapping[str, Any], shapes: Any) -> Any:
    """`shapes` is the result's shape, or a list or dict of shapes for several results. None accepts any one array."""
    if not hasattr(part, equation):
        raise InputError(f"{type(part).__name__} has no {equation} method.")
    call = _Call(getattr(part, equation), scope, shapes, children_of(part))
    if not any(isinstance(each, Tracer) for each in call.arrays):
        results: Sequence[Any] = call.run(*call.arrays)
    else:
        results = call.traced_with_children() if call.children else call.traced()
    return _arranged(shapes, dict(zip(_named(shapes), results, strict=True)))


class _Call:
    """An equation with its arguments, as a function from a list of arrays to a list of arrays."""

    def __init__(self, method: Any, scope: Mapping[str, Any], shapes: Any, fields: Mapping[str, Any]) -> None:
        self.method, self.shapes = method, shapes
        wanted = arguments_of(method)
        wanted = tuple(name for name in wanted if name in scope or not _has_default(method, name))
        if strangers := [name for name in wanted if name not in scope]:
            raise unknown(f"argument of {method.__qualname__}:", strangers[0], scope)
        self.children = {name: scope[name] for name in wanted if name in fields}
        self.settings = {name: scope[name] for name in wanted if isinstance(scope[name], bool) or name == "remember"}
        self.names = [name for name in wanted if name not in self.children and name not in self.settings]
        self.arrays = [scope[name] for name in self.names]
        if not any(isinstance(each, Tracer) for each in self.arrays):  # It must still be called at every step.
            self.arrays += [each for each in scope.values() if isinstance(each, Tracer)][:1]
        floats = [
            each.dtype for each in scope.values() if isinstance(each, Tracer | np.ndarray) and each.dtype.kind == "f"
        ]
        self.dtype = min(floats, default=np.dtype(np.float32))

    def run(self, *arrays: Any, on_call: Callable[..., Any] | None = None) -> list[Any]:
        children = map_each(self.children, lambda context: _Child(partial(on_call or _pass_on, context)))
        arguments = dict(zip(self.names, map(_copied, arrays), strict=False)) | self.settings | children
        returned = _checked(self.method, self.shapes, _without_side_effects(self.method, arguments))
        return [each.astype(self.dtype, copy=False) for each in returned]

    def traced(self) -> Sequence[Any]:
        function = getattr(self.method, "__func__", self.method)
        if getattr(function, "is_compiled", False) or function.__module__.startswith("glassnet."):
            try:
                compute.check_against_numpy(self.run, self.arrays)
                return compute.trace_exactly(self.run, self.arrays, self.method)
            except InputError:
                raise
            except Exception as error:  # If NumPy fails too, it will say so when the equation runs.
                message = f"{self.method.__qualname__} runs as plain NumPy, which is slower: {error}."
                warnings.warn(message, stacklevel=2)
        shapes = list(_named(self.shapes).values())
        arrays, self.arrays = self.arrays, []  # The program keeps this object, but needs no graph.
        return compute.callback(self.run, arrays, shapes)

    def traced_with_children(self) -> Sequence[Any]:
        """In the check against NumPy, what the children give is an input, and what they are given is a result."""
        answers: list[Any] = []

        def record(*call: Any) -> Any:
            answers.append(_pass_on(*call))
            return answers[-1]

        def replay(*arrays: Any) -> list[Any]:
            given: list[Any] = []
            replies = iter(arrays[len(self.arrays) :])

            def reply(_: Any, __: str, *arguments: Any) -> Any:
                given.extend(arguments)
                return next(replies)

            return [*self.run(*arrays[: len(self.arrays)], on_call=reply), *given]

        try:
            results = compute.trace_exactly(partial(self.run, on_call=record), self.arrays, self.method)
            compute.check_against_numpy(replay, [*self.arrays, *answers])
        except (InputError, compute.NeedsEagerMode):
            raise
        except Exception as error:
            raise compute.NeedsEagerMode(f"{self.method.__qualname__} cannot be compiled: {error}") from error
        return results


def _has_default(method: Any, argument: str) -> bool:
    return inspect.signature(method).parameters[argument].default is not inspect.Parameter.empty


def _copied(value: Any) -> Any:
    return value.copy() if isinstance(value, Tracer | np.ndarray) else value


def _pass_on(context: Any, name: str, *arguments: Any) -> Any:
    if not arguments:
        return getattr(context, name)
    with compute.exactness(arguments[0], False):  # The child is not the user's code, or sees to that itself.
        return getattr(context, name)(*arguments)


class _Child:
    """What your container is given for a child. Only copies go in and out, so it may change them in place."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def forward(self, X: Any) -> Any:
        return _copied(self._call("forward", _copied(X)))

    def backward(self, dY: Any) -> Any:
        return _copied(self._call("backward", _copied(dY)))

    @property
    def X(self) -> Any:
        return _copied(self._call("X"))

    @property
    def Y(self) -> Any:
        return _copied(self._call("Y"))


def _without_side_effects(method: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    owner = getattr(method, "__self__", None)
    before = dict(getattr(owner, "__dict__", {}))
    returned = method(**arguments)
    for name, value in getattr(owner, "__dict__", {}).items():
        if before.get(name) is not value:
            raise InputError(
                f"{method.__qualname__} sets self.{name}, but one object may serve many places and threads at once. "
                "Keep nothing on self: name what an equation needs as its arguments, as in backward(self, X, Y, dY)."
            )
    return returned


def _named(results: Any) -> dict[Any, Any]:
    if isinstance(results, list):
        return dict(enumerate(results))
    return results if isinstance(results, dict) else {_ONLY: results}


def _arranged(like: Any, values: dict[Any, Any]) -> Any:
    """The opposite of `_named`."""
    if isinstance(like, list):
        return list(values.values())
    return values if isinstance(like, dict) else values[_ONLY]


def _checked(method: Callable[..., Any], shapes: Any, returned: Any) -> list[Any]:
    """What the equation returned, as a list of arrays, if they have the shapes expected."""
    name, expected = method.__qualname__, _named(shapes)
    if returned is None:
        raise InputError(f"{name} returns nothing, but must return {f'the shape {shapes}' if shapes else 'an array'}.")
    if isinstance(returned, tuple) or (isinstance(shapes, list) and not isinstance(returned, list)):
        returned = list(returned) if isinstance(returned, tuple) else [returned]
    values = {key: each if isinstance(each, Tracer) else np.asarray(each) for key, each in _named(returned).items()}
    found = {key: value.shape for key, value in values.items()}
    if found.keys() != expected.keys() or (shapes is not None and found != expected):
        is_transposed = any(shape != expected.get(key) == shape[::-1] for key, shape in found.items())
        hint = " That is its transpose." if is_transposed else ""
        raise InputError(f"{name} must return the shape {shapes}, not {_arranged(returned, found)}.{hint}")
    return [values[key] for key in expected]
