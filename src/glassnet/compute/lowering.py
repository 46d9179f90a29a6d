"""Chooses the kernels that compute an expression."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import add
from typing import TYPE_CHECKING

import numpy as np

from glassnet.compute import buffers, convolutions, products
from glassnet.compute.buffers import Array, Shape
from glassnet.compute.expression import ELEMENT_WISE, REDUCTIONS, WHOLE_ROW, Expression
from glassnet.compute.formulas import Loop
from glassnet.compute.matrix import Matrix
from glassnet.compute.sharing import Share
from glassnet.compute.stages import Piece

if TYPE_CHECKING:
    from glassnet.compute.program import Program

_IN_A_LOOP = ELEMENT_WISE | REDUCTIONS


class Lowering:
    def __init__(self, program: "Program") -> None:
        self.program = program
        self.stored: dict[int, Array] = {}

    def array(self, value: Expression) -> Array:
        if value.operation == "array":
            return value.inputs[0]
        if value.key not in self.stored:
            self.stored[value.key] = self._compute(value)
        return self.stored[value.key]

    def assign(self, destinations: Sequence[Array], values: Sequence[Expression], padded: bool = False) -> None:
        program, shape = self.program, np.broadcast_shapes(*(array.shape for array in destinations))
        sums = self._fusable_product(values, destinations, shape)
        loop = Loop(destinations, self._element_wise(values, destinations, sums), sums, padded)
        if sums is None:
            program.add(loop.pieces(program.sharing, program.keep))
        else:
            self._multiply(sums, loop)

    def _compute(self, value: Expression) -> Array:
        first = value.inputs[0]
        if value.operation == "transpose":
            return self.array(first).T
        if value.operation == "reshape":
            return self._reshaped(self.array(first), value.shape)
        if value.operation == "windows":
            return self._reshaped(convolutions.view(value), value.shape)
        if value.operation == "inner sum":
            return self._inner_sum(*value.inputs).reshape(value.shape)
        if (parts := self._parts_by_thread(value)) is not None:
            return self.array(parts)
        result = self.program.buffer(value.shape)
        if value.operation == "matmul":
            self._multiply(value, result)
        elif value.operation == "add" and self._is_whole_product(first) and value.inputs[1].shape == first.shape[-1:]:
            self._multiply(first, result, start=self.array(value.inputs[1]))
        else:
            self.assign([result], [value], padded=True)
        return result

    def _reshaped(self, source: Array, shape: Shape) -> Array:
        with suppress(ValueError):
            view = source.reshape(shape, copy=False)
            if view.shape[-1] == 1 or view.strides[-1] == view.itemsize:
                return view
        tight = buffers.flat(source.size, source.dtype)
        self.program.store([tight.reshape(source.shape)], [source])
        return tight.reshape(shape)

    def _inner_sum(self, terms: Expression, axis: int) -> Array:
        """Every row along the axis has the same destination, and adds itself to it in turn."""
        total = self.program.buffer((*terms.shape[:axis], 1, *terms.shape[axis + 1 :]))
        shared = np.broadcast_to(total, terms.shape)
        self.program.store([total], [0])
        self.assign([shared], [self.program.wrap(shared) + terms], padded=True)
        return total

    def _cut_terms(self, product: Expression) -> list[slice]:
        a, b = product.inputs
        return self.program.sharing.terms(np.atleast_2d(self.array(a)), b.shape[1]) if a.ndim <= 2 else [slice(None)]

    def _is_whole_product(self, value: Expression) -> bool:
        if value.operation != "matmul" or value.key in self.stored:
            return False
        return not convolutions.is_correlation(value) and len(self._cut_terms(value)) == 1

    def _parts_by_thread(self, value: Expression) -> Expression | None:
        """For a product whose terms different threads add up: the sum of their results, which are then computed."""
        if value.operation != "matmul" or self._is_whole_product(value):
            return None
        program = self.program
        if convolutions.is_correlation(value):
            return convolutions.correlation(value)
        a, b = np.atleast_2d(self.array(value.inputs[0])), self._row_major(self.array(value.inputs[1]))
        cuts = self._cut_terms(value)
        parts = [program.buffer(value.shape) for _ in cuts]
        program.add(
            products.product(Matrix(a[:, k]), Matrix(b[k]), Matrix(np.atleast_2d(part)), Share(thread), program.keep)
            for thread, (k, part) in enumerate(zip(cuts, parts, strict=True))
        )
        return reduce(add, map(program.wrap, parts))

    def _fusable_product(self, values: Sequence[Expression], into: Sequence[Array], shape: Shape) -> Expression | None:
        """A product whose sums can go straight into the loop, without being stored."""
        nodes = [node for value in values for node in value.nodes(self._is_in_loop)]
        if len(shape) > 2 or any(node.operation in WHOLE_ROW for node in nodes):
            return None
        for node in nodes:
            if node.shape == shape and self._is_whole_product(node) and not any(map(node.reads, into)):
                return node
        return None

    def _is_in_loop(self, value: Expression) -> bool:
        return value.operation in _IN_A_LOOP and value.key not in self.stored

    def _element_wise(
        self, values: Sequence[Expression], into: Sequence[Array], sums: Expression | None
    ) -> list[Expression]:
        """The values, with all that one loop cannot do, or would do again for each row, computed beforehand."""
        done = {} if sums is None else {sums.key: sums}
        shape = np.broadcast_shapes(*(array.shape for array in into))
        width = shape[-1] if shape else 1

        def rewrite(value: Expression) -> Expression:
            nonlocal width
            if value.key in done or value.operation == "constant":
                return done.get(value.key, value)
            reduces = value.operation in REDUCTIONS
            if reduces and width == 1:
                width = value.inputs[0].shape[-1]
            fits = value.shape[:-1] == shape[:-1] and not (reduces and value.inputs[0].shape[-1] != width)
            if self._is_in_loop(value) and (fits or not value.shape):
                result = Expression(self.program, value.operation, tuple(map(rewrite, value.inputs)), value.shape)
            elif value.key not in self.stored and (parts := self._parts_by_thread(value)) is not None:
                result = rewrite(parts)
            else:
                result = self.program.wrap(self._apart(self._row_major(self.array(value)), into))
            done[value.key] = result
            return result

        return list(map(rewrite, values))

    def _apart(self, array: Array, destinations: Sequence[Array]) -> Array:
        """A copy, if a loop could write over part of this array before it has read that part."""
        touched = [each for each in destinations if np.may_share_memory(array, each, 1000)]  # type: ignore[arg-type]
        if not touched or any(each.__array_interface__ == array.__array_interface__ for each in touched):
            return array
        copy = self.program.buffer(array.shape)
        self.program.store([copy], [array])
        return copy

    def _multiply(self, product: Expression, into: Array | Loop, start: Array | None = None) -> None:
        program, (left, right) = self.program, product.inputs
        a = (
            Matrix(convolutions.view(left), 3)
            if left.operation == "windows"
            else Matrix(np.atleast_2d(self.array(left)))
        )
        b = self._row_major(self.array(right))

        def piece(share: Share) -> Piece:
            c = into if isinstance(into, Loop) else Matrix(np.atleast_2d(into)[share.rows, ..., share.columns])
            own_a, own_b = Matrix(a.array[share.rows], a.column_axes), Matrix(b[:, share.columns])
            return products.product(
                own_a,
                own_b,
                c,
                share,
                program.keep,
                None if start is None else start[share.columns],
                skips=program.skips_zeros,
            )

        program.add(map(piece, program.sharing.shares((1, *product.shape)[-max(2, product.ndim) :])))

    def _row_major(self, array: Array) -> Array:
        if array.ndim != 2 or array.shape[-1] == 1 or array.strides[-1] == array.itemsize:
            return array
        program, result = self.program, self.program.buffer(array.shape)
        program.add(
            products.transposition(array.T, result, each, program.keep) for each in program.sharing.shares(array.shape)
        )
        return result
