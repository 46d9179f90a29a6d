"""One compiled loop of fused element-wise operations, bound to its arrays."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glassnet.compute.arena import Arena, KernelCall
from glassnet.compute.buffers import CACHE_LINE, Array, Shape, allocation, offsets, type_name
from glassnet.compute.compiler import kernel
from glassnet.compute.graph import REDUCTIONS
from glassnet.compute.jobs import FusedOp, LoopJob
from glassnet.compute.partitioning import Shard

WHOLE_ROW = {*REDUCTIONS, "take"}


class Loop:
    """Built step by step, and then given its results: it stores them all in one pass, row by row in order."""

    def __init__(self, dtype: np.dtype, shape: Shape) -> None:
        self.dtype, self.shape = dtype, shape
        self.steps: list[tuple] = []
        self.operands: list[Array] = []

    def step(self, *step: object) -> int:
        """Adds a step of a `FusedOp`, and gives its number."""
        self.steps.append(step)
        return len(self.steps) - 1

    def read(self, array: Array) -> int:
        return self.step("operand", self._operand(array))

    def write(self, destinations: Sequence[Array], steps: Sequence[int], padded: bool) -> None:
        """With `padded`, each destination's rows are a buffer's whole rows, whose padding may be written too."""
        self.read_count = len(self.operands)
        self.written = list(map(self._operand, destinations))
        self.shape = np.broadcast_shapes((1, 1), *(array.shape for array in self.operands))
        self.needs_whole_rows = any(step[0] in WHOLE_ROW for step in self.steps)
        self.writes_padding = padded and len(self.shape) > 2 and not self.needs_whole_rows
        kinds = tuple((self._kind(array), type_name(array)) for array in self.operands)
        results = tuple(zip(self.written, steps, strict=True))
        self.fused = FusedOp(self.dtype.name, kinds, tuple(self.steps), results)

    def _operand(self, array: Array) -> int:
        for number, known in enumerate(self.operands):
            if known.shape == array.shape and known.__array_interface__ == array.__array_interface__:
                return number
        self.operands.append(array)
        return len(self.operands) - 1

    def _kind(self, array: Array) -> str:
        if array.ndim == 0:
            return "scalar"
        if array.shape[-1] != self.shape[-1]:
            return "column"
        return "fixed row" if array.ndim == 1 and array.strides != (0,) else "row"

    def _part(self, array: Array, shard: Shard) -> Array:
        rows = np.broadcast_to(array, (*self.shape[:-1], array.shape[-1] if array.ndim else 1))[shard.rows]
        if array.ndim == 0 or rows.shape[-1] != self.shape[-1]:
            return rows
        if self.writes_padding and (short := -rows.shape[-1] % (CACHE_LINE // self.dtype.itemsize)):
            # An image's rows are so short that a masked last vector would be much of the work.
            return as_strided(rows, (*rows.shape[:-1], rows.shape[-1] + short), (*rows.strides[:-1], rows.itemsize))
        return rows[..., shard.columns]

    def _widened(self, parts: list[Array]) -> list[Array]:
        """An image's rows are short. Where every operand allows it, neighbouring rows run as one."""
        width = max(part.shape[-1] for part in parts)
        can_repeat = parts[0].ndim < len(self.shape) or (width.bit_count() == 1 and width >= CACHE_LINE // 4)
        is_repeated = [kind == "scalar" or (kind == "fixed row" and can_repeat) for kind, _ in self.fused.operands]
        shaped = [part for part, is_fixed in zip(parts, is_repeated, strict=True) if not is_fixed]
        may_overlap = len({id(allocation(parts[each])) for each in self.written}) < len(self.written)
        if (
            self.needs_whole_rows
            or may_overlap
            or parts[0].ndim <= 2
            or any(is_repeated[each] for each in self.written)
        ):
            return parts
        if not all(part.shape == shaped[0].shape and part.strides[-2] == width * part.itemsize for part in shaped):
            return parts
        joined = zip(parts, is_repeated, strict=True)
        return self._widened(
            [part[..., 0, :] if is_fixed else part.reshape(*part.shape[:-2], -1) for part, is_fixed in joined]
        )

    def bound(self, shard: Shard, arena: Arena) -> tuple[int, list[Array], list[Array]]:
        """The address of a `LoopJob` for this shard, and the arrays that it reads and writes."""
        parts = self._widened([self._part(array, shard) for array in self.operands])
        places = [arena.address(each) for part in parts for each in (part, offsets(part.shape[:-1], part.strides[:-1]))]
        rows, columns = math.prod(parts[0].shape[:-1]), max(part.shape[-1] for part in parts)
        fixed = [
            part.shape[-1] for part, (kind, _) in zip(parts, self.fused.operands, strict=True) if kind == "fixed row"
        ]
        is_merged = fixed and fixed[0] < columns  # Then the fixed rows repeat, and their width is a power of two.
        job = arena.words([*LoopJob(0, rows, 0, columns, fixed[0] - 1 if is_merged else -1), *places])
        return job, parts[: self.read_count], [parts[each] for each in self.written]

    def call(self, shard: Shard, arena: Arena) -> KernelCall:
        return KernelCall(shard, kernel("loop.loop", self.fused), *self.bound(shard, arena))
