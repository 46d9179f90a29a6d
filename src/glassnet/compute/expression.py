"""Stand-ins for arrays, which note what NumPy code does to them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from glassnet.compute.buffers import Array, Shape, address

if TYPE_CHECKING:
    from glassnet.compute.program import Program

Function = TypeVar("Function", bound=Callable[..., Any])

REDUCTIONS = {"sum", "max", "min"}
WHOLE_ROW = {*REDUCTIONS, "take"}
_COMPARISONS = {"greater", "greater_equal", "less", "less_equal", "equal", "not_equal"}
ELEMENT_WISE = {
    *("add", "subtract", "multiply", "divide", "negative", "absolute", "sqrt", "exp", "log", "tanh", "floor"),
    *("where", "take"),
    *("maximum", "minimum", *_COMPARISONS),
}


def compiled(function: Function) -> Function:
    """Marks a NumPy function to be compiled. It is called only once, so it must draw no random numbers of its own.

    It may use arithmetic, comparisons, `@`, `.T`, `.reshape`, slices, `np.where`, `np.maximum`, `np.minimum`, `np.abs`,
    `np.floor`, `np.sqrt`, `np.exp`, `np.log`, `np.tanh`, `np.broadcast_to`, `.sum` and `.mean` along one axis, and
    `.max` and `.min` along the last. The last axis needs `keepdims=True`. On real arrays it remains plain NumPy,
    and if it uses anything else, it runs as such, with a warning.
    """
    function.is_compiled = True  # type: ignore[attr-defined]
    return function


def remembered(value: Any) -> Any:
    """The same value, in a buffer of its own. That is filled as soon as it can be, so its inputs need not be kept."""
    return value.program.computed(value) if isinstance(value, Expression) else value


class Untraceable(TypeError):
    """A function does something that cannot be compiled."""


def _cannot(what: str) -> Untraceable:
    return Untraceable(f"a @compiled function cannot use {what}")


class Expression(NDArrayOperatorsMixin):
    """An array that a program holds (the operation "array"), or an operation on other expressions."""

    def __init__(self, program: Program, operation: str, inputs: tuple[Any, ...], shape: Shape) -> None:
        self.program, self.operation, self.inputs, self.shape = program, operation, inputs, shape
        if operation == "array":
            content: tuple = (address(inputs[0]), inputs[0].strides)
        else:
            content = tuple(each.key if isinstance(each, Expression) else each for each in inputs)
        # Equal for equal computations, so that a program does each only once.
        self.key: int = program.keys.setdefault((operation, shape, content), len(program.keys))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return self.program.dtype

    @property
    def T(self) -> Expression:
        if self.ndim > 2:
            raise _cannot(".T on more than two axes")
        return Expression(self.program, "transpose", (self,), self.shape[::-1]) if self.ndim == 2 else self

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        raise _cannot("`if` on an array's values")

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise _cannot("an array's values")

    def __getitem__(self, index: Any) -> Expression:
        whole = self.program.array(self)
        part = whole[index]
        if not np.may_share_memory(part, whole) or (part.shape[-1] > 1 and part.strides[-1] != part.itemsize):
            raise _cannot(f"the index {index}")
        return self.program.wrap(part)

    def nodes(self, enters: Callable[[Expression], bool] = lambda _: True) -> list[Expression]:
        """This and the expressions that it is made of, once each."""
        found, waiting = {}, [self]
        while waiting:
            node = waiting.pop()
            if node.key not in found:
                found[node.key] = node
                waiting += [each for each in node.inputs if isinstance(each, Expression) and enters(node)]
        return list(found.values())

    def reads(self, array: Array) -> bool:
        return any(node.operation == "array" and np.may_share_memory(node.inputs[0], array) for node in self.nodes())

    def reshape(self, *shape: Any) -> Expression:
        target = np.broadcast_to(0, self.shape).reshape(*shape).shape
        return self if target == self.shape else Expression(self.program, "reshape", (self,), target)

    def _combine(self, operation: str, *operands: Any) -> Expression:
        inputs = tuple(map(self.program.wrap, operands))
        return Expression(self.program, operation, inputs, np.broadcast_shapes(*(each.shape for each in inputs)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if method != "__call__" or options:
            raise _cannot(f"{name} in place or with options")
        if name == "matmul":
            a, b = map(self.program.wrap, operands)
            if b.ndim != 2 or a.shape[-1:] != b.shape[:1]:
                raise ValueError(f"Cannot multiply matrices of shapes {a.shape} and {b.shape}.")
            return Expression(self.program, name, (a, b), (*a.shape[:-1], b.shape[1]))
        if name == "add" and isinstance(operands[0], int) and operands[0] == 0:
            return operands[1]  # Python's `sum` starts from 0.
        if name == "add" and all(getattr(each, "operation", "") in _COMPARISONS for each in operands):
            name = "maximum"  # NumPy adds truths as `or`.
        if name == "power":
            return self._power(*operands)
        if name == "divide" and isinstance(operands[0], Expression) and np.size(operands[1]) < operands[0].size:
            return operands[0] * (1 / operands[1])  # One division for many.
        if name not in ELEMENT_WISE:
            raise _cannot(f"np.{name}")
        return self._combine(name, *operands)

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, options: Any) -> Any:
        if function is np.where:
            return self._combine("where", *arguments)
        if function is np.take_along_axis and options == {"axis": -1} and arguments[0].shape == arguments[1].shape:
            return self._combine("take", self.program.computed(arguments[0]), arguments[1])
        if function is np.size:
            return self.size
        if function is np.broadcast_to and arguments[1][-1] == self.shape[-1]:
            return self.program.wrap(np.broadcast_to(self.program.array(self), arguments[1]))
        if function.__name__ in {*REDUCTIONS, "mean"}:
            return getattr(self, function.__name__)(*arguments[1:], **options)
        raise _cannot(f"np.{function.__name__}")

    def _power(self, base: Any, exponent: Any) -> Any:
        if isinstance(base, Expression):
            if isinstance(exponent, Expression) or exponent not in (1, 2, 3, 4):
                raise _cannot("powers other than 1, 2, 3 and 4")
            return math.prod([base] * (int(exponent) - 1), start=base)
        return np.exp(exponent * (math.log(base) if base else -math.inf))

    def _reduce(self, operation: str, axis: Any, keepdims: bool) -> Expression:
        if axis not in (-1, self.ndim - 1) or not keepdims:
            raise _cannot(f"{operation} with axis={axis}, keepdims={keepdims}")
        return self if self.shape[-1] == 1 else Expression(self.program, operation, (self,), (*self.shape[:-1], 1))

    def sum(self, axis: Any = None, keepdims: bool = False) -> Expression:
        if axis not in range(self.ndim - 1):
            return self._reduce("sum", axis, keepdims)
        shape = self.shape[:axis] + ((1,) if keepdims else ()) + self.shape[axis + 1 :]
        if axis > 0:
            return Expression(self.program, "inner sum", (self, axis), shape)
        matrix = self.reshape(len(self), -1)
        if (
            matrix.operation == "reshape"
            and self.ndim == 2
            and (images := matrix.inputs[0]).ndim > 2
            and images.shape[-1] == self.shape[1]
        ):
            matrix = images.sum(axis=1).reshape(-1, self.shape[1])  # Most of it is then summed chunk by chunk.
        return (self.program.ones(len(matrix)) @ matrix).reshape(shape)

    def mean(self, axis: Any = None, keepdims: bool = False) -> Expression:
        total = self.sum(axis, keepdims)
        return total * (total.size / self.size)

    def max(self, axis: Any = None, keepdims: bool = False) -> Expression:
        return self._reduce("max", axis, keepdims)

    def min(self, axis: Any = None, keepdims: bool = False) -> Expression:
        return self._reduce("min", axis, keepdims)
