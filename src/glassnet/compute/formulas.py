"""Turns element-wise expressions into one compiled loop, and binds that loop to its arrays."""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from glassnet.compute.buffers import Array, Keeper, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.expression import REDUCTIONS, Expression
from glassnet.compute.jobs import Formula, FormulaJob
from glassnet.compute.sharing import Share, Sharing
from glassnet.compute.stages import Piece


class Loop:
    """Stores each value in its destination, all in one pass.

    The values hold no product, except `sums`: that one's groups of rows are handed over as they are finished.
    """

    def __init__(self, destinations: Sequence[Array], values: Sequence[Expression], sums: Expression | None = None):
        self.dtype = values[0].dtype
        self.steps: list[tuple] = []
        self.operands: list[Array] = []
        self.numbers: dict[Hashable, int] = {}
        if sums is not None:
            self.numbers[sums.key] = self._add("operand", self._operand(np.broadcast_to(self.dtype.type(), sums.shape)))
        steps = [self._step(value) for value in values]
        self.read_count = len(self.operands)
        self.written = list(map(self._operand, destinations))
        results = tuple(zip(self.written, steps, strict=True))
        self.shape = np.broadcast_shapes((1, 1), *(array.shape for array in self.operands))
        self.reduces = any(step[0] in REDUCTIONS for step in self.steps)
        kinds = tuple((self._kind(array, sums is not None), array.dtype.name) for array in self.operands)
        self.kernel = kernel("formula.loop", Formula(self.dtype.name, kinds, tuple(self.steps), results))

    def _add(self, *step: object) -> int:
        self.steps.append(step)
        return len(self.steps) - 1

    def _operand(self, array: Array) -> int:
        for number, known in enumerate(self.operands):
            if known.__array_interface__ == array.__array_interface__:
                return number
        self.operands.append(array)
        return len(self.operands) - 1

    def _step(self, value: Expression) -> int:
        if value.key not in self.numbers:
            if value.operation == "array":
                inputs = [self._operand(value.inputs[0])]
            else:
                inputs = list(value.inputs) if value.operation == "constant" else list(map(self._step, value.inputs))
            self.numbers[value.key] = self._add("operand" if value.operation == "array" else value.operation, *inputs)
        return self.numbers[value.key]

    def _kind(self, array: Array, follows_product: bool) -> str:
        if array.ndim == 0:
            return "scalar"
        if array.shape[-1] != self.shape[-1]:
            return "column"
        # A product walks down narrow panels, which the CPU does not foresee.
        return "distant row" if follows_product and array.flags.writeable else "row"

    def _part(self, array: Array, share: Share) -> Array:
        rows = np.broadcast_to(array, (*self.shape[:-1], array.shape[-1] if array.ndim else 1))[share.rows]
        return rows[..., share.columns] if rows.shape[-1] == self.shape[-1] else rows

    def piece(self, share: Share, keep: Keeper) -> Piece:
        parts = [self._part(array, share) for array in self.operands]
        places = [keep(each) for part in parts for each in (part, offsets(part.shape[:-1], part.strides[:-1]))]
        rows = math.prod(parts[0].shape[:-1])
        job = keep.words([*FormulaJob(0, rows, 0, share.columns.stop - share.columns.start, rows - 1), *places])
        return Piece(share.thread, self.kernel, job, parts[: self.read_count], [parts[each] for each in self.written])

    def pieces(self, sharing: Sharing, keep: Keeper) -> Iterator[Piece]:
        shares = sharing.shares(self.shape[0], self.shape[-1], whole_rows=self.reduces or len(self.shape) > 2)
        return (self.piece(share, keep) for share in shares)
