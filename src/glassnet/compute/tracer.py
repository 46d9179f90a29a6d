"""Tracers stand in for arrays, and add to a graph whatever NumPy code does to them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from glassnet.compute.buffers import Array, Shape
from glassnet.compute.graph import COMPARISONS, ELEMENT_WISE, EXACT_IN_FLOAT, Graph, Node

_ON_BOOLEANS = {"add": "maximum", "bitwise_or": "maximum", "bitwise_and": "multiply", "bitwise_xor": "not_equal"}
_IN_PLACE_METHODS = {"sort", "partition", "put", "resize"}

# NumPy functions that are built from other operations. `numpy_functions.py` fills this in.
COMPOSITES: dict[Callable[..., Any], Callable[..., Any]] = {}


class Untraceable(TypeError):
    """A function does something that a graph cannot hold."""


def graph_of(*values: Any) -> Graph | None:
    """The graph that is being traced, if any of these is a tracer."""
    return next((value.graph for value in values if isinstance(value, Tracer)), None)


def node_of(graph: Graph, value: Any) -> Node:
    if isinstance(value, Tracer):
        return value.node
    if type(value) is not np.ndarray and not isinstance(value, np.generic | int | float | list | tuple):
        raise Untraceable(f"it computes with a {type(value).__name__}")
    if np.asarray(value).dtype.kind not in "buif":
        raise Untraceable(f"it computes with {np.asarray(value).dtype}")
    return graph.constant(value)


class Tracer(NDArrayOperatorsMixin):
    """It has an array's shape and type, but no values. `with gn.eager():` runs the same code on real arrays."""

    def __init__(self, graph: Graph, node: Node) -> None:
        if not node.size or node.dtype.kind not in "buif":
            raise Untraceable(f"it makes an array of {node.dtype} with the shape {node.shape}")
        self.graph, self.node = graph, node
        self._has_views = False

    def __repr__(self) -> str:
        return f"Tracer({self.dtype}, shape {self.shape}; run under gn.eager() to see numbers)"

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def dtype(self) -> np.dtype:
        return self.node.dtype

    @property
    def ndim(self) -> int:
        return self.node.ndim

    @property
    def size(self) -> int:
        return self.node.size

    def __len__(self) -> int:
        return len(self._placeholder())

    def _needs_values(self, *_: Any, **__: Any) -> Any:
        raise Untraceable("it needs an array's values, as `if` and np.asarray do")

    __bool__ = __array__ = __float__ = __int__ = __index__ = item = tolist = _needs_values

    def __getattr__(self, name: str) -> Any:
        """Any other method of arrays is the NumPy function of the same name."""
        if name.startswith("_") or name in _IN_PLACE_METHODS or not (hasattr(np.ndarray, name) and hasattr(np, name)):
            raise AttributeError(f"it uses .{name}")
        return partial(getattr(np, name), self)

    def _placeholder(self) -> Array:
        """An array of this shape that takes no memory, on which NumPy checks an operation and works out its shape."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    # Views

    def _view(self, node: Node) -> Tracer:
        view = Tracer(self.graph, node)
        self._has_views = view._has_views = True
        return view

    def reshape(self, *shape: Any) -> Tracer:
        return self._view(self.graph.reshape(self.node, self._placeholder().reshape(*shape).shape))

    def transpose(self, *axes: Any) -> Tracer:
        given = axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes
        order = normalize_axis_tuple(given or range(self.ndim)[::-1], self.ndim)
        self._placeholder().transpose(order)
        return self._view(self.graph.transpose(self.node, order))

    @property
    def T(self) -> Tracer:
        return self.transpose()

    @property
    def mT(self) -> Tracer:
        return self.swapaxes(-1, -2)

    def broadcast_to(self, shape: Shape) -> Tracer:
        shape = np.broadcast_to(self._placeholder(), shape).shape
        return self._view(self.node if shape == self.shape else self.graph.view("broadcast", self.node, shape))

    def __getitem__(self, index: Any) -> Tracer:
        if isinstance(index, Tracer | np.ndarray) and index.dtype.kind in "iu" and self.ndim:
            if isinstance(index, np.ndarray) and np.array_equal(index, np.arange(len(self))):
                return self.copy()
            shape, table = (*index.shape, *self.shape[1:]), self.node
            inputs = [table, node_of(self.graph, index)]
            node = self.graph.add("gather", inputs, shape, dtype=self.dtype, bound=table.bound)
            return Tracer(self.graph, node)
        parts = index if isinstance(index, tuple) else (index,)
        if not all(each is None or each is ... or type(each) in (int, slice) for each in parts):
            return numpy_call(operator.getitem, self, index)
        shape = np.shape(self._placeholder()[index])
        hashable = [(each.start, each.stop, each.step) if isinstance(each, slice) else each for each in parts]
        return self._view(self.graph.view("slice", self.node, shape, *hashable))

    # Copies

    def copy(self) -> Tracer:
        return Tracer(self.graph, self.node)

    def flatten(self) -> Tracer:
        return self.copy().reshape(-1).copy()

    def astype(self, dtype: Any, copy: bool = True) -> Tracer:
        dtype = np.dtype(dtype)
        if dtype == self.dtype and not copy:
            return self
        if dtype == self.dtype or (dtype.kind == self.dtype.kind == "f" and dtype.itemsize > self.dtype.itemsize):
            return self.copy()
        if dtype.kind == "b":
            return self != 0
        is_widened = dtype.kind == "f" and dtype.itemsize >= self.graph.dtype.itemsize
        if is_widened or (dtype == np.int64 and self.dtype.kind != "f" and self.node.fits_float):
            node = self.graph.add("cast", [self.node], self.shape, dtype=dtype, bound=self.node.bound)
            return Tracer(self.graph, node)
        if dtype == np.int64 and self.dtype.kind == "f":
            return Tracer(self.graph, self.graph.add("to_int", [self.node], self.shape, dtype=dtype))
        return numpy_call(lambda array: array.astype(dtype), self)

    # Changes in place. The tracer then stands for a new node, which its views could not follow.

    def _become(self, value: Tracer) -> Tracer:
        if self._has_views or value.shape != self.shape or not np.can_cast(value.dtype, self.dtype, "same_kind"):
            raise Untraceable("it changes part of an array in place")
        self.node = value.astype(self.dtype).node
        return self

    def __setitem__(self, mask: Any, value: Any) -> None:
        if not (isinstance(mask, Tracer) and mask.dtype == bool and mask.shape == self.shape and np.ndim(value) == 0):
            raise Untraceable("it assigns to part of an array")
        self._become(element_wise(np.where, mask, value, self))

    # Reductions

    def _reduce(self, operation: str, axis: Any, keepdims: bool) -> Tracer:
        axes = normalize_axis_tuple(range(self.ndim) if axis is None else axis, self.ndim)
        dtype = getattr(np.zeros(1, self.dtype), operation)().dtype
        count = math.prod(self.shape[each] for each in axes) if operation == "sum" else 1
        is_native = operation == "sum" or all(each == self.ndim - 1 or self.shape[each] == 1 for each in axes)
        if not is_native or (
            dtype.kind not in "fb" and (dtype != np.int64 or count * self.node.bound > EXACT_IN_FLOAT)
        ):
            return numpy_call(getattr(np, operation), self, axis=axis, keepdims=keepdims)
        kept = [1 if each in axes else length for each, length in enumerate(self.shape)]
        dropped = [length for each, length in enumerate(self.shape) if each not in axes]
        node = self.astype(dtype).node
        if operation == "sum" and len(axes) > 1 and sorted(axes) == list(range(self.ndim - 1)):
            node, axes = self.graph.reshape(node, (count, self.shape[-1])), (0,)
        for each in sorted(axes, reverse=True):
            if node.shape[each] > 1:
                shape = (*node.shape[:each], 1, *node.shape[each + 1 :])
                node = self.graph.add(operation, [node], shape, each, dtype=dtype, bound=count * self.node.bound)
        return Tracer(self.graph, self.graph.reshape(node, kept if keepdims else dropped))

    def sum(self, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Tracer:
        if dtype is not None and np.dtype(dtype).kind != "f":
            return numpy_call(np.sum, self, axis=axis, dtype=dtype, keepdims=keepdims)
        return (self if dtype is None else self.astype(dtype))._reduce("sum", axis, keepdims)

    def mean(self, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Tracer:
        if dtype is not None and np.dtype(dtype).kind != "f":
            return numpy_call(np.mean, self, axis=axis, dtype=dtype, keepdims=keepdims)
        total = self.sum(axis, dtype or float, keepdims=keepdims)
        return total / (self.size // total.size)

    def max(self, axis: Any = None, *, keepdims: bool = False) -> Tracer:
        return self._reduce("max", axis, keepdims)

    def min(self, axis: Any = None, *, keepdims: bool = False) -> Tracer:
        return self._reduce("min", axis, keepdims)

    def argmax(self, axis: Any = None, *, keepdims: bool = False) -> Tracer:
        if axis is None or normalize_axis_index(axis, self.ndim) != self.ndim - 1:
            return numpy_call(np.argmax, self, axis=axis, keepdims=keepdims)
        is_largest = (self == self.max(axis, keepdims=True)) | (self != self)  # As in NumPy, a NaN counts as largest.
        places = np.arange(self.shape[-1])
        return element_wise(np.where, is_largest, places, len(places)).min(axis, keepdims=keepdims)

    # NumPy's two protocols

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None, **options: Any) -> Any:
        if method == "at" or (out and not (len(out) == 1 and out[0] is self and not options)):
            raise Untraceable(f"it calls np.{ufunc.__name__} in place")
        if method != "__call__" or options:
            result = numpy_call(getattr(ufunc, method), *operands, **options)
        else:
            result = COMPOSITES.get(ufunc, partial(element_wise, ufunc))(*operands)
        return self._become(result) if out else result

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, options: Any) -> Any:
        if options.get("out") is not None:
            raise Untraceable(f"it calls np.{function.__name__} in place")
        if function is np.arange:  # With `like=` a tracer.
            return Tracer(self.graph, self.graph.constant(np.arange(*arguments, **options)))
        return COMPOSITES.get(function, partial(numpy_call, function))(*arguments, **options)


def element_wise(function: Callable[..., Any], *operands: Any) -> Tracer:
    """A ufunc or `np.where`. It is left to NumPy if kernels lack it, or could not hold its whole numbers exactly."""
    graph, name = graph_of(*operands), function.__name__
    if graph is None or name not in {*ELEMENT_WISE, *_ON_BOOLEANS}:
        return numpy_call(function, *operands)
    nodes = [node_of(graph, each) for each in operands]
    # NumPy lets a Python number take the type of the array beside it, so those go in as they are.
    examples = [
        each if isinstance(each, int | float) else np.ones(1, node.dtype)
        for each, node in zip(operands, nodes, strict=True)
    ]
    with np.errstate(all="ignore"):
        dtype = function(*examples).dtype
    name = _ON_BOOLEANS.get(name, name) if dtype.kind == "b" else name
    bounds = [node.bound for node in nodes[name == "where" :]]
    bound = math.prod(bounds) if name == "multiply" else sum(bounds) if name in ("add", "subtract") else max(bounds)
    if name in COMPARISONS:
        is_exact = any(node.fits_float for node in nodes)
    else:
        is_exact = dtype in (bool, np.float32, np.float64) or (dtype == np.int64 and bound <= EXACT_IN_FLOAT)
    if name not in ELEMENT_WISE or not is_exact:
        return numpy_call(function, *operands)
    shape = np.broadcast_shapes(*(node.shape for node in nodes))
    attributes = ["exact"] if name == "divide" and graph.is_exact else []
    return Tracer(graph, graph.add(name, nodes, shape, *attributes, dtype=dtype, bound=bound))


def callback_nodes(function: Callable[..., Sequence[Any]], inputs: Sequence[Tracer], results: Sequence[Any]) -> Any:
    """Tracers for a NumPy function that is called at each run, and gives arrays like `results`."""
    graph = inputs[0].graph
    kinds = [(each.shape, each.dtype) for each in results]
    call = graph.add("callback", [each.node for each in inputs], (), function, *kinds)
    nodes = [graph.add("result", [call], each.shape, number, dtype=each.dtype) for number, each in enumerate(results)]
    return [Tracer(graph, node) for node in nodes]


class _Hole(int):
    """The place of a tracer among a call's arguments."""


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(each, change) for each in value)
    return {key: _mapped(each, change) for key, each in value.items()} if type(value) is dict else change(value)


def numpy_call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Any NumPy function whose result's shape does not depend on values. It runs as NumPy, between kernels."""
    tracers: list[Tracer] = []

    def take_out(value: Any) -> Any:
        if isinstance(value, Tracer):
            tracers.append(value)
            return _Hole(len(tracers) - 1)
        return value.copy() if isinstance(value, np.ndarray) else value

    template = _mapped([arguments, options], take_out)

    def call(*arrays: Any) -> Any:
        given, keywords = _mapped(template, lambda each: arrays[each] if isinstance(each, _Hole) else each)
        return function(*given, **keywords)

    name = getattr(function, "__name__", "a function")
    inputs = [_example(each.node, is_varied) for is_varied in (False, True) for each in tracers]
    with np.errstate(all="ignore"):
        first, second = call(*inputs[: len(tracers)]), call(*inputs[len(tracers) :])
    if not all(isinstance(each, np.ndarray | np.generic) for each in _listed(first)):
        raise Untraceable(f"{name} gives no array")
    if list(map(np.shape, _listed(first))) != list(map(np.shape, _listed(second))):
        raise Untraceable(f"the shape that {name} gives depends on the values")
    is_plain = isinstance(function, np.ufunc) and len(tracers) == len(arguments) and not options
    results = callback_nodes(
        _listing(function) if is_plain else lambda *each: _listed(call(*each)), tracers, _listed(first)
    )
    for tracer, given in zip(tracers, inputs, strict=False):
        for result, example in zip(results, _listed(first), strict=True):
            if np.may_share_memory(example, given):
                tracer._has_views = result._has_views = True
    return results if isinstance(first, list | tuple) else results[0]


def _listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


@cache  # Equal calls of a ufunc are then one node.
def _listing(ufunc: np.ufunc) -> Callable[..., list[Any]]:
    return lambda *arrays: _listed(ufunc(*arrays))


def _example(node: Node, is_varied: bool) -> Array:
    """Zeros, or else distinct floats. Whole numbers may be indices, and so are then only 1."""
    if is_varied and node.dtype.kind == "f":
        return np.arange(1, node.size + 1, dtype=node.dtype).reshape(node.shape)
    return np.full(node.shape, is_varied, node.dtype)
