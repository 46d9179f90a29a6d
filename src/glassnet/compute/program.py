"""A list of array assignments, bound once to buffers and kernels, and then run many times."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, groupby
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glassnet.compute import buffers, products, random, results
from glassnet.compute.buffers import Array, Keeper, Shape
from glassnet.compute.expression import REDUCTIONS, Expression
from glassnet.compute.formulas import Loop
from glassnet.compute.sharing import Share, Sharing
from glassnet.compute.stages import Piece, Schedule


class Program:
    """Expressions are lazy: each reads its arrays when it is stored. So store it before anything overwrites them."""

    def __init__(self, dtype: DTypeLike, sharing: Sharing | None = None) -> None:
        self.dtype, self.sharing, self.keep = np.dtype(dtype), sharing or Sharing(), Keeper()
        self._steps: list[Piece | Callable[[], None]] = []
        self._stored: dict[Hashable, Array] = {}
        self._salts = count()
        self._schedules: list[Schedule] = []
        self._calls: list[Callable[[], None]] | None = None

    def buffer(self, shape: Shape) -> Array:
        return buffers.zeros(shape, self.dtype) if shape else buffers.flat(1, self.dtype).reshape(())

    def wrap(self, value: Any) -> Expression:
        """An expression for a buffer or a view of one, or for a copy of any other number or array."""
        if isinstance(value, Expression):
            return value
        if np.ndim(value) == 0 and not isinstance(value, np.ndarray) and value in (0, 0.5, 1, 2):
            return Expression(self, "constant", (float(value),), ())
        # Other numbers are operands, so that a new setting needs no new kernel.
        if buffers.allocation(value) is None or value.dtype != self.dtype:
            value, given = self.buffer(np.shape(value)), value
            value[...] = given
        return Expression(self, "array", (value,), value.shape)

    def add(self, pieces: Iterable[Piece]) -> None:
        self._steps += pieces

    def array(self, value: Expression) -> Array:
        """The buffer that holds this value from here on."""
        if value.operation == "array":
            return value.inputs[0]
        if value.key not in self._stored:
            result = self.buffer(value.shape)
            self._assign([result], [value], padded=True)
            self._stored[value.key] = result
        return self._stored[value.key]

    def computed(self, value: Expression) -> Expression:
        return self.wrap(self.array(value))

    def store(self, destinations: Sequence[Array], values: Sequence[Any]) -> None:
        """Stores the values in one pass. Each sees the destinations as they were before."""
        self._assign(destinations, list(map(self.wrap, values)), padded=False)

    def reshaped(self, value: Expression, shape: Shape) -> Expression:
        source = self.array(value)
        with suppress(ValueError):
            return self.wrap(source.reshape(shape, copy=False))
        tight = buffers.flat(source.size, self.dtype)
        self.store([tight.reshape(source.shape)], [source])
        return self.wrap(tight.reshape(shape))

    def uniform(self, shape: Shape, key: Array) -> Expression:
        """Random numbers in [0, 1), which are new whenever `key`, an array of one int64, is."""
        result = self.buffer(shape)
        self.add(random.uniform(result, key, next(self._salts), self.sharing, self.keep))
        return self.wrap(result)

    def apply(self, function: Callable[..., Any], arguments: Mapping[str, Any], shapes: Any) -> Any:
        """The function's result as expressions. `shapes` is its shape, or a list or dict of shapes for several.

        A function that is not `@compiled` is called at each run, on copies of its arguments.
        """
        if getattr(function, "is_compiled", False):
            return results.checked(function, shapes, function(**arguments), self.wrap)
        given = {name: self.array(each) if isinstance(each, Expression) else each for name, each in arguments.items()}
        kept = {name: self.buffer(shape) for name, shape in results.named(shapes).items()}

        def call() -> None:
            copies = {name: each.copy() if isinstance(each, np.ndarray) else each for name, each in given.items()}
            with np.errstate(all="ignore"):  # A run that diverges is reported once, from its loss.
                returned = function(**copies)
            for name, value in results.named(results.checked(function, shapes, returned, np.asarray)).items():
                kept[name][...] = value

        self._steps.append(call)
        return results.arranged(shapes, {name: self.wrap(result) for name, result in kept.items()})

    def run(self) -> None:
        if self._calls is None:
            self._calls = list(self._bind())
        for call in self._calls:
            call()

    def _bind(self) -> Iterator[Any]:
        for is_native, steps in groupby(self._steps, lambda step: isinstance(step, Piece)):
            if is_native:
                self._schedules.append(Schedule(list(steps), self.keep))  # type: ignore[arg-type]
                yield self._schedules[-1].run
            else:
                yield from steps

    def _assign(self, destinations: Sequence[Array], values: Sequence[Expression], padded: bool) -> None:
        if padded and (parts := self._product_and_start(values[0])):
            return self._multiply(parts[0], np.atleast_2d(destinations[0]), parts[1])
        shape = np.broadcast_shapes(*(array.shape for array in destinations))
        sums = self._fusable_product(values, destinations, shape)
        width = [shape[-1] if shape else 1]
        loop = Loop(destinations, [self._element_wise(value, shape, width, sums) for value in values], sums)
        if sums is None:
            self.add(loop.pieces(self.sharing, self.keep))
        else:
            self._multiply(sums, loop, None)

    def _product_and_start(self, value: Expression) -> tuple[Expression, Array | None] | None:
        if value.operation == "matmul":
            return value, None
        if (
            value.operation == "add"
            and value.inputs[0].operation == "matmul"
            and value.inputs[1].shape == value.shape[-1:]
            and value.inputs[0].thread is None
        ):
            return value.inputs[0], self.array(value.inputs[1])
        return None

    def _nodes(self, value: Expression) -> Iterator[Expression]:
        if value.key not in self._stored and value.operation not in ("array", "constant"):
            yield value
            for operand in value.inputs:
                yield from self._nodes(operand)

    def _fusable_product(self, values: Sequence[Expression], into: Sequence[Array], shape: Shape) -> Expression | None:
        """A product whose sums can go straight into the loop, without being stored."""
        nodes = [node for value in values for node in self._nodes(value)]
        if any(node.operation in REDUCTIONS for node in nodes):
            return None
        for node in nodes:
            is_whole_product = node.operation == "matmul" and node.shape == shape and node.thread is None
            if is_whole_product and not any(np.may_share_memory(a, b) for a in node.arrays() for b in into):
                return node
        return None

    def _element_wise(self, value: Expression, shape: Shape, width: list[int], sums: Expression | None) -> Expression:
        """The value with everything that one loop cannot do, or would do again for each row, computed beforehand."""
        if value.operation == "array":
            return self.wrap(self._row_major(value.inputs[0]))
        if value.operation == "constant" or (sums is not None and value.key == sums.key):
            return value
        if value.operation in REDUCTIONS and width[0] == 1:
            width[0] = value.inputs[0].shape[-1]
        if (
            value.key in self._stored
            or value.operation == "matmul"
            or (value.shape and value.shape[:-1] != shape[:-1])
            or (value.operation in REDUCTIONS and value.inputs[0].shape[-1] != width[0])
        ):
            return self.computed(value)
        inputs = tuple(self._element_wise(operand, shape, width, sums) for operand in value.inputs)
        return Expression(self, value.operation, inputs, value.shape)

    def _multiply(self, product: Expression, into: Array | Loop, start: Array | None) -> None:
        a, b = (np.atleast_2d(operand.inputs[0]) for operand in product.inputs)
        b = self._row_major(b)
        shares = self.sharing.shares(len(a), b.shape[1])
        if product.thread is not None:
            shares = iter([Share(product.thread, slice(None), slice(None))])
        self.add(products.product(a, b, into, start, share, self.keep) for share in shares)

    def _row_major(self, array: Array) -> Array:
        if array.ndim < 2 or array.shape[-1] == 1 or array.strides[-1] == array.itemsize:
            return array
        result = self.buffer(array.shape)
        self.add(products.transposition(array.T, result, self.sharing, self.keep))
        return result
