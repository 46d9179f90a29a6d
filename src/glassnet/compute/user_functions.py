"""Tracing code that glassnet did not write, in a way that cannot change its answer.

It is first checked against plain NumPy. It is then traced under guards: once a value that it read from outside its
arguments has changed, the program is out of date and is traced again.
"""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from glassnet.compute.compilation import Executable, Function
from glassnet.compute.graph import Graph
from glassnet.compute.tracer import Tracer, Untraceable, graph_of

TOLERANCE = 1e-3
_LIBRARIES = {*sys.stdlib_module_names, "glassnet", "numpy", "scipy"} - {"__main__"}
_GENERATORS = np.random.Generator | np.random.RandomState | random.Random


def compiled(function: Any) -> Any:
    """Marks an equation of your own to be compiled, so that it runs as fast as the built-in ones.

    On first use its compiled result is checked against plain NumPy. If the two differ, or if it needs its arrays'
    values (as `if X.max() > 0` does) or draws random numbers of its own, it runs as plain NumPy, with a warning.
    Arithmetic, comparisons, products, sums, reshaping, slices, `np.where`, `np.maximum`, `np.clip`, `np.sqrt`,
    `np.exp`, `np.log` and `np.tanh` become kernels. Other NumPy functions are called as they are, between those.
    """
    function.is_compiled = True
    return function


def trace_exactly(function: Function, arrays: Sequence[Any], source: Callable[..., Any]) -> Sequence[Any]:
    """`function(*arrays)` on tracers, with guards on all that `source`, the user's code, reads from outside."""
    graph = graph_of(*arrays)
    assert graph is not None
    graph.guards += _Captures(source).guards
    return _exactly(function, *arrays)


def _exactly(function: Function, *arrays: Any) -> Sequence[Any]:
    with exactness(next(each for each in arrays if isinstance(each, Tracer)), True):
        return function(*arrays)


@contextmanager
def exactness(value: Any, is_exact: bool) -> Iterator[None]:
    """Sets `Graph.is_exact` in the `with` block, if the value is a tracer."""
    graph = graph_of(value) or Graph(float)
    before, graph.is_exact = graph.is_exact, is_exact
    try:
        yield
    finally:
        graph.is_exact = before


def check_against_numpy(function: Function, like: Sequence[Any]) -> None:
    """Raises `Untraceable` unless the compiled function agrees with NumPy, on random arrays like these."""
    rng = np.random.default_rng(0)
    trials = [tuple(_random_like(each, rng, draw) for each in like) for draw in (rng.standard_normal, rng.random)]
    executable = Executable(partial(_exactly, function), trials[0])
    for arrays in trials:
        executable.load(arrays)
        with np.errstate(all="ignore"):
            for found, expected in zip(executable.run(), function(*arrays), strict=True):
                scale = np.abs(np.nan_to_num(np.asarray(expected, float), posinf=0, neginf=0)).max()
                if not np.allclose(found, expected, TOLERANCE, TOLERANCE * scale, equal_nan=True):
                    raise Untraceable("its compiled result differs from NumPy's")


def _random_like(value: Any, rng: np.random.Generator, draw: Callable[..., Any]) -> Any:
    if not isinstance(value, Tracer):
        return value if type(value) in (int, float) else np.asarray(value)
    if value.node.operation == "scalar":
        return int(rng.integers(1, 10)) if value.dtype.kind == "i" else float(rng.random())
    return np.asarray(draw(value.shape) if value.dtype.kind == "f" else rng.integers(2, size=value.shape), value.dtype)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


class _Captures:
    """Finds the globals, enclosed variables and attributes that a function, and those that it calls, may read."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.guards: list[Callable[[], bool]] = []
        self._names: set[str] = set()
        self._namespaces: list[Any] = []
        self._seen: dict[int, Any] = {}
        self._visit(function)
        looked_up: set[tuple[int, str]] = set()
        while waiting := [
            (namespace, name)
            for namespace in self._namespaces
            for name in self._names & namespace.keys()
            if (id(namespace), name) not in looked_up
        ]:
            for namespace, name in waiting:
                looked_up.add((id(namespace), name))
                self._watch(partial(namespace.get, name))
        if self._names & {"random", "default_rng"}:
            raise Untraceable("it draws random numbers of its own")

    def _watch(self, read: Callable[[], Any]) -> None:
        value = read()
        self.guards.append(lambda: read() is value)
        self._visit(value)

    def _visit(self, value: Any) -> None:
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, _GENERATORS) or isinstance(getattr(value, "__self__", None), _GENERATORS):
            raise Untraceable("it draws random numbers of its own")
        if isinstance(value, np.ndarray):
            content = value.tobytes()
            self.guards.append(lambda: value.tobytes() == content)
        elif isinstance(value, list | tuple | set | dict):
            self._visit_collection(value)
        elif isinstance(value, MethodType):
            self._visit((value.__func__, value.__self__))
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, property | staticmethod | classmethod | partial):
            self._visit([getattr(value, name, None) for name in ("fget", "__func__", "func", "args", "keywords")])
        elif isinstance(value, type):
            self._namespaces += [vars(each) for each in value.__mro__ if each is not object]
        elif hasattr(value, "__dict__") and not (isinstance(value, ModuleType) and _is_library(value.__name__)):
            self._namespaces.append(vars(value))
            self._visit(type(value))

    def _visit_collection(self, collection: Any) -> None:
        def items() -> list[Any]:
            return [*collection, *collection.values()] if isinstance(collection, dict) else list(collection)

        before = items()
        if not isinstance(collection, tuple):
            self.guards.append(lambda: list(map(id, items())) == list(map(id, before)))
        for item in before:
            self._visit(item)

    def _visit_function(self, function: FunctionType) -> None:
        if not _is_library(function.__module__):
            self._namespaces.append(function.__globals__)
            self._visit((function.__defaults__, function.__kwdefaults__))
            for cell in function.__closure__ or ():
                self._watch(partial(getattr, cell, "cell_contents"))
        elif not function.__module__.startswith("glassnet"):
            return
        self._names.update(_names_in(function.__code__))
