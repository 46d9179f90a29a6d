"""NumPy functions on tracers, each written with the graph's own operations so that it compiles to kernels."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from glassnet.compute.tracer import COMPOSITES, Tracer, element_wise, graph_of, node_of, numpy_call


def _tracers(*values: Any) -> list[Any]:
    graph = graph_of(*values)
    assert graph is not None
    return [each if isinstance(each, Tracer) else Tracer(graph, node_of(graph, each)) for each in values]


def _matmul(*operands: Any) -> Any:
    a, b = _tracers(*operands)
    if "f" not in (a.dtype.kind, b.dtype.kind):
        return numpy_call(np.matmul, a, b)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ValueError(f"Cannot multiply matrices of shapes {a.shape} and {b.shape}.")
    a, b, graph = a.astype(float), b.astype(float), a.graph
    if b.ndim == 1:
        return _matmul(a, b.reshape(-1, 1)).reshape(a.shape[:-1]).copy()
    if b.ndim == 2:
        return Tracer(graph, graph.matmul(a.node, b.node))
    if a.ndim == 1:
        return _matmul(a.reshape(1, -1), b).reshape(*b.shape[:-2], -1).copy()
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    nodes = [each.broadcast_to((*batch, *each.shape[-2:])).node for each in (a, b)]
    return Tracer(graph, graph.add("batched_matmul", nodes, (*batch, a.shape[-2], b.shape[-1])))


def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = _tracers(a, b)
    a_axes, b_axes = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    a_axes, b_axes = normalize_axis_tuple(a_axes, a.ndim), normalize_axis_tuple(b_axes, b.ndim)
    if [a.shape[axis] for axis in a_axes] != [b.shape[axis] for axis in b_axes]:
        raise ValueError(f"Cannot sum over the axes {axes} of the shapes {a.shape} and {b.shape}.")
    a_free, b_free = (
        [axis for axis in range(x.ndim) if axis not in summed] for x, summed in ((a, a_axes), (b, b_axes))
    )
    depth = math.prod(a.shape[axis] for axis in a_axes)
    left = a.copy().transpose([*a_free, *a_axes]).reshape(-1, depth)
    right = b.copy().transpose([*b_axes, *b_free]).reshape(depth, -1)
    return (left @ right).reshape([a.shape[axis] for axis in a_free] + [b.shape[axis] for axis in b_free]).copy()


def _einsum(subscripts: Any, *operands: Any, **options: Any) -> Any:
    """A product of two arrays that sums over all their common letters is a `tensordot`."""
    if isinstance(subscripts, str) and len(operands) == 2 and "->" in subscripts and options.keys() <= {"optimize"}:
        given, result = subscripts.replace(" ", "").split("->")
        left, _, right = given.partition(",")
        free = [letter for letter in left + right if (left + right).count(letter) == 1]
        summed = [letter for letter in left if letter in right]
        if sorted(free) == sorted(result) and all(
            len(set(each)) == len(each) and each.isalpha() for each in (left, right)
        ):
            axes = [[each.index(letter) for letter in summed] for each in (left, right)]
            return _tensordot(*operands, axes=axes).transpose([free.index(letter) for letter in result]).copy()
    return numpy_call(np.einsum, subscripts, *operands, **options)


def _dot(a: Any, b: Any) -> Any:
    return _matmul(a, b) if np.ndim(a) and np.ndim(b) in (1, 2) else numpy_call(np.dot, a, b)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, int | float) and base.dtype.kind == "f":
        if exponent in (1, 2, 3, 4):
            return reduce(np.multiply, [base] * int(exponent)).copy()
        if exponent == 0.5:
            return np.sqrt(base)
    if type(base) is float and base > 0 and exponent.ndim == 0:  # Such as a decay rate to the power of the step.
        return np.exp(exponent * math.log(base))
    return numpy_call(np.power, base, exponent)


def _truth(value: Any) -> Any:
    return value if np.result_type(value).kind == "b" else np.not_equal(value, 0)


def _where(condition: Any, *choices: Any) -> Any:
    return element_wise(np.where, condition, *choices) if len(choices) == 2 else numpy_call(np.where, condition)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    raised = a.copy() if low is None else np.maximum(a, low)
    return raised if high is None else np.minimum(raised, high)


def _sign(x: Tracer) -> Any:
    return np.where(x > 0, 1, np.where(x < 0, -1, x)) if x.dtype.kind == "f" else numpy_call(np.sign, x)


def _invert(x: Tracer) -> Any:
    return x == 0 if x.dtype == bool else numpy_call(np.invert, x)


def _var(a: Tracer, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    squares = ((a - a.mean(axis, keepdims=True)) ** 2).sum(axis, keepdims=keepdims)
    return squares / max(0, a.size // squares.size - ddof)


def _full_like(a: Tracer, fill_value: Any, dtype: Any = None) -> Any:
    filling = Tracer(a.graph, node_of(a.graph, np.asarray(fill_value, a.dtype if dtype is None else dtype)))
    return filling.broadcast_to(a.shape).copy()


def _concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Any:
    parts = _tracers(*arrays)
    if axis is None or any(part.dtype.kind != "f" for part in parts):
        return numpy_call(np.concatenate, parts, axis)
    axis, first = normalize_axis_index(axis, parts[0].ndim), parts[0]
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    if any(part.ndim != first.ndim or (part.shape[:axis], part.shape[axis + 1 :]) != (before, after) for part in parts):
        raise ValueError(f"Cannot concatenate the shapes {[part.shape for part in parts]} along axis {axis}.")
    shape = (*before, sum(part.shape[axis] for part in parts), *after)
    return Tracer(first.graph, first.graph.add("concatenate", [part.node for part in parts], shape, axis))


def _take(a: Any, indices: Any, axis: int | None = None, **options: Any) -> Any:
    is_gather = axis == 0 and not options and isinstance(indices, Tracer) and indices.dtype.kind in "iu"
    return _tracers(a, indices)[0][indices] if is_gather else numpy_call(np.take, a, indices, axis, **options)


def _swapaxes(a: Tracer, axis1: int, axis2: int) -> Tracer:
    order = list(range(a.ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return a.transpose(order)


def _moveaxis(a: Tracer, source: Any, destination: Any) -> Tracer:
    numbered = np.broadcast_to(0, range(1, a.ndim + 1))  # Each axis's length tells where it has gone.
    return a.transpose([length - 1 for length in np.moveaxis(numbered, source, destination).shape])


def _reshaping(function: Callable[..., Any], a: Tracer, *arguments: Any, **options: Any) -> Tracer:
    return a.reshape(function(np.broadcast_to(0, a.shape), *arguments, **options).shape)


def _split(function: Callable[..., Any], ary: Tracer, indices_or_sections: Any, axis: int = 0) -> list[Tracer]:
    parts = function(np.arange(ary.shape[axis]), indices_or_sections)
    before = (slice(None),) * normalize_axis_index(axis, ary.ndim)
    return [ary[*before, int(part[0]) : int(part[-1]) + 1] for part in parts]


def _stack(arrays: Sequence[Any], axis: int = 0) -> Any:
    return _concatenate([np.expand_dims(each, axis) for each in arrays], axis)


def register() -> None:
    COMPOSITES.update(
        {
            np.matmul: _matmul,
            np.dot: _dot,
            np.tensordot: _tensordot,
            np.einsum: _einsum,
            np.power: _power,
            np.square: lambda x: _power(x, 2),
            np.sign: _sign,
            np.invert: _invert,
            np.logical_not: lambda x: x == 0,
            np.logical_and: lambda a, b: _truth(a) & _truth(b),
            np.logical_or: lambda a, b: _truth(a) | _truth(b),
            np.where: _where,
            np.clip: _clip,
            np.sum: Tracer.sum,
            np.mean: Tracer.mean,
            np.max: Tracer.max,
            np.min: Tracer.min,
            np.argmax: Tracer.argmax,
            np.all: lambda a, axis=None, *, keepdims=False: _truth(a).min(axis, keepdims=keepdims),
            np.any: lambda a, axis=None, *, keepdims=False: _truth(a).max(axis, keepdims=keepdims),
            np.var: _var,
            np.std: lambda *arguments, **options: np.sqrt(_var(*arguments, **options)),
            np.copy: Tracer.copy,
            np.full_like: _full_like,
            np.zeros_like: partial(_full_like, fill_value=0),
            np.ones_like: partial(_full_like, fill_value=1),
            np.concatenate: _concatenate,
            np.stack: _stack,
            np.split: partial(_split, np.split),
            np.array_split: partial(_split, np.array_split),
            np.take: _take,
            np.reshape: lambda a, shape: a.reshape(shape),
            np.ravel: lambda a: a.reshape(-1),
            np.squeeze: partial(_reshaping, np.squeeze),
            np.expand_dims: partial(_reshaping, np.expand_dims),
            np.transpose: lambda a, axes=None: a.transpose(axes),
            np.swapaxes: _swapaxes,
            np.moveaxis: _moveaxis,
            np.broadcast_to: Tracer.broadcast_to,
            np.shape: lambda a: a.shape,
            np.ndim: lambda a: a.ndim,
            np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
            np.result_type: lambda *values: np.result_type(*(getattr(each, "dtype", each) for each in values)),
        }
    )
