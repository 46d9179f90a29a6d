"""Compiles a `FusedOp` into one loop over rows, with a pass along the row for each sum or maximum in it."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from glassnet.compute.buffers import CACHE_LINE
from glassnet.compute.jobs import WORD, FusedOp, LoopJob, Source
from glassnet.compute.kernels import elementary
from glassnet.compute.kernels.vectors import Code, Value, Variable, itemsize, joined, written
from glassnet.compute.target import host

ROWS_AHEAD = 8
_LONG_CHAINS = {"exp", "log", "tanh"}  # Each of their many instructions waits for the one before.


def _truth(relation: str, a: Value, b: Value) -> Value:
    return a.compare(relation, b).choose(a.like(1.0), 0.0)


def _extreme(relation: str, a: Value, b: Value) -> Value:
    return (a.compare(relation, b) | a.compare("!=", a)).choose(a, b)  # A NaN on either side wins, as in NumPy.


_OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "cast": lambda a: a,
    "pair": lambda a, b: (a.bfloat16_bits().shifted_down(16) | b.bfloat16_bits()).cast("bitcast", "float32"),
    "negative": lambda a: a * -1.0,
    "absolute": lambda a: a.call("fabs"),
    "sqrt": lambda a: a.call("sqrt"),
    "floor": elementary.floor,
    "exp": elementary.exp,
    "log": elementary.log,
    "tanh": elementary.tanh,
    "maximum": partial(_extreme, ">"),
    "minimum": partial(_extreme, "<"),
    "greater": partial(_truth, ">"),
    "greater_equal": partial(_truth, ">="),
    "less": partial(_truth, "<"),
    "less_equal": partial(_truth, "<="),
    "equal": partial(_truth, "=="),
    "not_equal": partial(_truth, "!="),
    "where": lambda condition, yes, no: condition.compare("!=", 0.0).choose(yes, no),
}
# A lane's largest is one quick instruction if it may pass over a NaN, so a reduction looks for those separately.
_REDUCTIONS: dict[str, tuple[Callable[..., Value], float]] = {
    "sum": (operator.add, 0.0),
    "max": (lambda a, b: (a > b).choose(a, b), -math.inf),
    "min": (lambda a, b: (a < b).choose(a, b), math.inf),
}
_SCALAR, _COLUMN, _ROW = range(3)  # How often a step's value changes: never, with the row, or along it.


class Writer:
    """Writes a `FusedOp`'s instructions. `job` has the rows and columns to visit, and `operands` their addresses."""

    def __init__(self, code: Code, fused: FusedOp, job: Any, operands: Value) -> None:
        self.code, self.fused, self.job = code, fused, job
        self.bases = [code.word(operands, 2 * number) for number in range(len(fused.operands))]
        self.tables = [code.word(operands, 2 * number + 1) for number in range(len(fused.operands))]
        self.results = [each for each in fused.results if fused.operands[each[0]][0].endswith("row")]
        self.levels: list[int] = []
        for name, *inputs in fused.steps:
            if name == "operand":
                level = {"scalar": _SCALAR, "column": _COLUMN}.get(fused.operands[inputs[0]][0], _ROW)
            elif name in ("constant", "sums"):
                level = _SCALAR if name == "constant" else _ROW
            else:
                level = _COLUMN if name in _REDUCTIONS else max(self.levels[step] for step in inputs)
            self.levels.append(level)
        self.known: dict[int, Value] = {}
        self.rows = self.bases
        self.settle(_SCALAR)

    def write(self) -> None:
        code, job = self.code, self.job
        with code.loop(job.first_row, (job.first_row + ROWS_AHEAD).call("smin", job.stop_row)) as row:
            self.fetch(row)
        with code.loop(job.first_row, job.stop_row) as row:
            self.fetch((row + ROWS_AHEAD).call("smin", job.stop_row - 1))
            self.begin(row)
            if self.results:
                has_chains = any(step[0] in _LONG_CHAINS for step in self.fused.steps)
                self.along_row(self.store, host().registers // 8 if has_chains else 1)
            for operand, step in self.fused.results:
                if (operand, step) not in self.results:
                    code.store(self.rows[operand], self.known[step].first_lane())

    def begin(self, row: Value) -> None:
        self.rows = self.row_addresses(row)
        self.settle(_COLUMN)

    def row_addresses(self, row: Value) -> list[Value]:
        places = zip(self.fused.operands, self.bases, self.tables, strict=True)
        return [
            base if kind in ("scalar", "fixed row") else base + self.code.word(table, row)
            for (kind, _), base, table in places
        ]

    def fetch(self, row: Value) -> None:
        for (kind, dtype), start in zip(self.fused.operands, self.row_addresses(row), strict=True):
            if kind == "distant row":
                first, stop = (start + column * itemsize(dtype) for column in self.job[2:4])
                with self.code.loop(first & -CACHE_LINE, stop, CACHE_LINE) as line:
                    self.code.prefetch(line)

    def settle(self, level: int) -> None:
        for step, own_level in enumerate(self.levels):
            if own_level == level:
                self.value(step, self.known)

    def along_row(self, visit: Callable[[Sequence[Value], Value | None], None], at_once: int = 1) -> None:
        """Visits the first column of each vector. Several vectors at once keep the CPU busy while one of them waits."""
        code, job, start = self.code, self.job, self.job.first_column
        for count in sorted({at_once, 1}, reverse=True):
            stop = job.stop_column - ((job.stop_column - start) & (count * code.lanes - 1))
            with code.loop(start, stop, count * code.lanes) as column:
                visit([column + each * code.lanes for each in range(count)], None)
            start = stop
        with code.when(start < job.stop_column):
            visit([start], code.lanes_below(job.stop_column - start))

    def store(self, columns: Sequence[Value], mask: Value | None, sums: Any = None) -> None:
        known = {step: joined([value] * len(columns)) for step, value in self.known.items()}
        known |= {number: sums for number, step in enumerate(self.fused.steps) if step == ("sums",)}
        values = [self.value(step, known, columns, mask) for _, step in self.results]
        for (operand, _), value in zip(self.results, values, strict=True):
            stored = self.fused.operands[operand][1]
            for column, part in zip(columns, value.registers(), strict=True):
                self.code.store_floats(self.rows[operand] + column * itemsize(stored), part, stored, mask)

    def value(
        self, step: int, known: dict[int, Value], columns: Sequence[Value | None] = (None,), mask: Value | None = None
    ) -> Value:
        if step not in known:
            name, *inputs = self.fused.steps[step]
            if name == "constant":
                known[step] = self.code.constant(inputs[0])
            elif name == "operand":
                known[step] = joined([self.load(inputs[0], column, mask) for column in columns])
            elif name == "take":
                operand, places = self.fused.steps[inputs[0]][1], self.value(inputs[1], known, columns, mask)
                known[step] = joined([self.take(operand, each) for each in places.registers()])
            elif name in _REDUCTIONS:
                known[step] = self.reduce(name, inputs[0])
            else:
                known[step] = _OPERATIONS[name](*(self.value(earlier, known, columns, mask) for earlier in inputs))
        return known[step]

    def load(self, operand: int, column: Value | None, mask: Value | None) -> Value:
        kind, stored = self.fused.operands[operand]
        if column is None:
            return self.code.read_float(self.rows[operand], stored)
        column = column & self.job.fixed_mask if kind == "fixed row" else column
        return self.code.load_floats(self.rows[operand] + column * itemsize(stored), stored, mask)

    def take(self, operand: int, places: Value) -> Value:
        """The operand's row at these places, which are first forced into the row, NaN included."""
        last = (self.job.stop_column - 1).cast("sitofp", self.code.dtype).splat()
        places = (places > 0.0).choose(places, 0.0)
        return self.code.gather(self.rows[operand], (places < last).choose(places, last).cast("fptosi", "int32"))

    def reduce(self, name: str, step: int) -> Value:
        code, (combine, neutral) = self.code, _REDUCTIONS[name]
        running, nans = Variable(code.constant(neutral)), Variable(code.integer(0))

        def visit(columns: Sequence[Value], mask: Value | None) -> None:
            value = self.value(step, dict(self.known), columns, mask)
            value = value if mask is None else mask.choose(value, neutral)
            running.set(combine(running.get(), value))
            nans.set(nans.get() | value.compare("!=", value).bits())

        self.along_row(visit)
        total = running.get()
        for bit in range(code.lanes.bit_length() - 1):
            total = combine(total, total.shuffle(total, [lane ^ (1 << bit) for lane in range(code.lanes)]))
        return total if name == "sum" else nans.get().compare("==", 0).choose(total, math.nan)


def loop(fused: FusedOp) -> Source:
    def write(code: Code, job: Value) -> None:
        Writer(code, fused, code.record(LoopJob, job), job + WORD * len(LoopJob._fields)).write()

    return written(fused.dtype, write)
