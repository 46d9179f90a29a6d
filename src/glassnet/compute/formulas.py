"""Turns element-wise expressions into one compiled loop, and binds that loop to its arrays."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glassnet.compute.buffers import CACHE_LINE, Array, Keeper, allocation, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.expression import WHOLE_ROW, Expression
from glassnet.compute.jobs import Formula, FormulaJob
from glassnet.compute.sharing import Share, Sharing
from glassnet.compute.stages import Piece


class Loop:
    """Stores each value in its destination, all in one pass, row by row in order.

    The values hold no product, except `sums`: that one's tiles run the formula as they are finished.
    """

    def __init__(
        self, destinations: Sequence[Array], values: Sequence[Expression], sums: Expression | None, padded: bool
    ):
        self.dtype = values[0].dtype
        self.steps: list[tuple] = []
        self.operands: list[Array] = []
        self.numbers: dict[int, int] = {}
        if sums is not None:
            self.numbers[sums.key] = self._add("sums")
        steps = [self._step(value) for value in values]
        self.read_count = len(self.operands)
        self.written = list(map(self._operand, destinations))
        self.shape = np.broadcast_shapes((1, 1), *(array.shape for array in self.operands))
        self.needs_whole_rows = any(step[0] in WHOLE_ROW for step in self.steps)
        self.spills = padded and len(self.shape) > 2 and not self.needs_whole_rows
        kinds = tuple((self._kind(array), array.dtype.name) for array in self.operands)
        results = tuple(zip(self.written, steps, strict=True))
        self.formula = Formula(self.dtype.name, kinds, tuple(self.steps), results)

    def _add(self, *step: object) -> int:
        self.steps.append(step)
        return len(self.steps) - 1

    def _operand(self, array: Array) -> int:
        for number, known in enumerate(self.operands):
            if known.shape == array.shape and known.__array_interface__ == array.__array_interface__:
                return number
        self.operands.append(array)
        return len(self.operands) - 1

    def _step(self, value: Expression) -> int:
        if value.key not in self.numbers:
            if value.operation == "array":
                step: tuple = ("operand", self._operand(value.inputs[0]))
            else:
                step = (
                    value.operation,
                    *(value.inputs if value.operation == "constant" else map(self._step, value.inputs)),
                )
            self.numbers[value.key] = self._add(*step)
        return self.numbers[value.key]

    def _kind(self, array: Array) -> str:
        if array.ndim == 0:
            return "scalar"
        if array.shape[-1] != self.shape[-1]:
            return "column"
        return "fixed row" if array.ndim == 1 and array.strides != (0,) else "row"

    def _part(self, array: Array, share: Share) -> Array:
        rows = np.broadcast_to(array, (*self.shape[:-1], array.shape[-1] if array.ndim else 1))[share.rows]
        if array.ndim == 0 or rows.shape[-1] != self.shape[-1]:
            return rows
        if self.spills and (short := -rows.shape[-1] % (CACHE_LINE // rows.itemsize)):
            # An image's rows are so short that a masked last vector would be much of the work.
            return as_strided(rows, (*rows.shape[:-1], rows.shape[-1] + short), (*rows.strides[:-1], rows.itemsize))
        return rows[..., share.columns]

    def _widened(self, parts: list[Array]) -> list[Array]:
        """An image's rows are short. Where every operand allows it, neighbouring rows run as one."""
        shaped = [part for part, array in zip(parts, self.operands, strict=True) if array.ndim]
        may_overlap = len({id(allocation(parts[each])) for each in self.written}) < len(self.written)
        if self.needs_whole_rows or may_overlap or parts[0].ndim <= 2:
            return parts
        if not all(
            part.shape == shaped[0].shape and part.strides[-2] == part.shape[-1] * part.itemsize for part in shaped
        ):
            return parts
        joined = zip(parts, self.operands, strict=True)
        return self._widened(
            [part.reshape(*part.shape[:-2], -1) if array.ndim else part[..., 0, :] for part, array in joined]
        )

    def bound(self, share: Share, keep: Keeper) -> tuple[int, list[Array], list[Array]]:
        """The address of a `FormulaJob` for this share, and the arrays that it reads and writes."""
        parts = self._widened([self._part(array, share) for array in self.operands])
        places = [keep(each) for part in parts for each in (part, offsets(part.shape[:-1], part.strides[:-1]))]
        rows, columns = math.prod(parts[0].shape[:-1]), max(part.shape[-1] for part in parts)
        job = keep.words([*FormulaJob(0, rows, 0, columns), *places])
        return job, parts[: self.read_count], [parts[each] for each in self.written]

    def pieces(self, sharing: Sharing, keep: Keeper) -> list[Piece]:
        loop, shares = kernel("formula.loop", self.formula), sharing.shares(self.shape, self.needs_whole_rows)
        return [Piece(share, loop, *self.bound(share, keep)) for share in shares]
