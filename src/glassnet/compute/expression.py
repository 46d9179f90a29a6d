"""Stand-ins for arrays, which note what NumPy code does to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from glassnet.compute.buffers import Array, Shape, address

if TYPE_CHECKING:
    from glassnet.compute.program import Program

Function = TypeVar("Function", bound=Callable[..., Any])

REDUCTIONS = {"sum", "max", "min"}
_ELEMENT_WISE = {
    *("add", "subtract", "multiply", "divide", "negative", "absolute", "sqrt", "exp", "log", "tanh"),
    *("maximum", "minimum", "greater", "greater_equal", "less", "less_equal", "equal", "not_equal"),
}


def compiled(function: Function) -> Function:
    """Marks a NumPy function to be compiled. It is then called once, not at each step, so it must have no side effects.

    It may use arithmetic, comparisons, `@`, `.T`, `.reshape`, slices, `np.where`, `np.maximum`, `np.minimum`, `np.abs`,
    `np.sqrt`, `np.exp`, `np.log` and `np.tanh`; `.sum`, `.max` and `.min` along the last axis with `keepdims=True`; and
    `.sum(axis=0)`. On real arrays it remains the plain function that it is.
    """
    function.is_compiled = True  # type: ignore[attr-defined]
    return function


def _cannot(what: str) -> TypeError:
    return TypeError(f"A @compiled function cannot use {what}. Without @compiled it runs as plain NumPy.")


class Expression(NDArrayOperatorsMixin):
    """An array that a program holds (the operation "array"), or an operation on other expressions."""

    def __init__(self, program: Program, operation: str, inputs: tuple[Any, ...], shape: Shape) -> None:
        self.program, self.operation, self.inputs, self.shape = program, operation, inputs, shape
        self.thread: int | None = None  # For one thread's terms of a product.
        self.key: Hashable  # Equal for equal computations, so that a program does each only once.
        if operation == "array":
            self.key = (address(inputs[0]), shape, inputs[0].strides)
        elif operation == "constant":
            self.key = inputs[0]
        else:
            self.key = (operation, *(operand.key for operand in inputs))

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
        return self.program.wrap(self.program.array(self).T)

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        raise _cannot("`if` on an array's values")

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise _cannot("an array's values")

    def __getitem__(self, index: Any) -> Expression:
        whole = self.program.array(self)
        part = whole[index]
        if not np.may_share_memory(part, whole) or part.strides[-1] not in (0, part.itemsize):
            raise _cannot(f"the index {index}")
        return self.program.wrap(part)

    def arrays(self) -> Iterator[Array]:
        """The arrays that it reads."""
        if self.operation == "array":
            yield self.inputs[0]
        elif self.operation != "constant":
            for operand in self.inputs:
                yield from operand.arrays()

    def reshape(self, *shape: Any) -> Expression:
        target = np.broadcast_to(0, self.shape).reshape(*shape).shape
        return self if target == self.shape else self.program.reshaped(self, target)

    def _combine(self, operation: str, *operands: Any) -> Expression:
        inputs = tuple(map(self.program.wrap, operands))
        return Expression(self.program, operation, inputs, np.broadcast_shapes(*(each.shape for each in inputs)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if method != "__call__" or options:
            raise _cannot(f"{name} in place or with options")
        if name == "matmul":
            return self._product(*map(self.program.wrap, operands))
        if name == "power":
            return self._power(*operands)
        if name == "divide" and isinstance(operands[0], Expression) and np.size(operands[1]) < operands[0].size:
            return operands[0] * (1 / operands[1])  # One division for many.
        if name not in _ELEMENT_WISE:
            raise _cannot(f"np.{name}")
        return self._combine(name, *operands)

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, options: Any) -> Any:
        if function is np.where:
            return self._combine("where", *arguments)
        if function is np.size:
            return self.size
        if function.__name__ in {*REDUCTIONS, "mean"}:
            return getattr(self, function.__name__)(*arguments[1:], **options)
        raise _cannot(f"np.{function.__name__}")

    def _product(self, a: Expression, b: Expression) -> Expression:
        if a.ndim > 2 or b.ndim != 2 or a.shape[-1] != b.shape[0]:
            raise ValueError(f"Cannot multiply matrices of shapes {a.shape} and {b.shape}.")
        left, right = map(self.program.array, (a, b))
        shape = (*a.shape[:-1], b.shape[1])
        parts = [
            Expression(self.program, "matmul", (self.program.wrap(left[..., k]), self.program.wrap(right[k])), shape)
            for k in self.program.sharing.terms(np.atleast_2d(left), b.shape[1])
        ]
        if len(parts) > 1:
            for thread, part in enumerate(parts):
                part.thread = thread
        return sum(parts[1:], start=parts[0])

    def _power(self, base: Any, exponent: Any) -> Any:
        if isinstance(base, Expression):
            if isinstance(exponent, Expression) or exponent not in (1, 2, 3, 4):
                raise _cannot("powers other than 1, 2, 3 and 4")
            return math.prod([base] * (int(exponent) - 1), start=base)
        return np.exp(exponent * (math.log(base) if base else -math.inf))

    def _reduce(self, operation: str, axis: Any, keepdims: bool) -> Expression:
        if axis not in (-1, self.ndim - 1) or not keepdims:
            raise _cannot(f"{operation} with axis={axis}, keepdims={keepdims}")
        return Expression(self.program, operation, (self,), (*self.shape[:-1], 1))

    def sum(self, axis: Any = None, keepdims: bool = False) -> Expression:
        if axis == 0 and self.ndim == 2:
            return self.program.wrap(np.ones((1, len(self)) if keepdims else len(self))) @ self
        return self._reduce("sum", axis, keepdims)

    def mean(self, axis: Any = None, keepdims: bool = False) -> Expression:
        total = self.sum(axis, keepdims)
        return total * (total.size / self.size)

    def max(self, axis: Any = None, keepdims: bool = False) -> Expression:
        return self._reduce("max", axis, keepdims)

    def min(self, axis: Any = None, keepdims: bool = False) -> Expression:
        return self._reduce("min", axis, keepdims)
