"""How each kind of argument enters a jitted function: as plain NumPy, or as tracers and then a program's buffers.

A program keeps one loader for each argument. `load(value)` puts the value where the kernels look for it, or says False
if the program was traced for another shape or setting.
"""

import copy
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from glassnet.compute.buffers import Array, Layout, NamedArrays
from glassnet.compute.graph import Graph, Node
from glassnet.compute.program import Program, VectorSlot
from glassnet.compute.rows import Batch, RowLoader, Samples, mean_one
from glassnet.compute.tracer import Tracer, node_of

Load = Callable[[Any], bool]


class Stateful:
    """An object whose `NamedArrays` a jitted function may read and assign to, such as a network.

    Those are its attributes, in dicts or in other stateful objects. They and all else that the function uses must stay
    the same while `signature` does, and objects with equal signatures share programs.
    """

    signature: Any


def state_in(value: Any) -> Iterator[NamedArrays]:
    if isinstance(value, NamedArrays):
        yield value
    elif isinstance(value, Stateful | dict):
        for each in (value if isinstance(value, dict) else vars(value)).values():
            yield from state_in(each)


def precision(arguments: tuple[Any, ...]) -> np.dtype:
    """The type of float that a function computes in: that of its state, or else of its first array of floats."""
    dtypes = [state.vector.dtype for argument in arguments for state in state_in(argument)]
    dtypes += [each.dtype for each in arguments if isinstance(each, np.ndarray) and each.dtype == np.float64]
    return dtypes[0] if dtypes else np.dtype(np.float32)


def _target_type(targets: Array, dtype: np.dtype) -> np.dtype:
    return np.dtype(np.int64) if targets.ndim == 1 and targets.dtype.kind in "iu" else dtype


def as_numpy(argument: Any, dtype: np.dtype) -> Any:
    """What the function is given in eager mode."""
    if isinstance(argument, Batch):
        source, indices, targets, weights, _ = argument
        return Samples(
            source.take(indices, dtype),
            None if targets is None else targets.astype(_target_type(targets, dtype)),
            1 if weights is None else mean_one(weights).astype(dtype)[:, None],
        )
    return argument.astype(dtype) if isinstance(argument, np.ndarray) and argument.dtype.kind == "f" else argument


class TracedArrays(dict):
    """Stands in for `NamedArrays`. What is assigned to it is written in place when the program runs."""

    vector: Tracer

    def __setitem__(self, name: str, value: Any) -> None:
        if np.shape(value) != self[name].shape:
            raise ValueError(f"{name} has the shape {self[name].shape}, not {np.shape(value)}.")
        super().__setitem__(name, value)


class Inputs:
    """Makes the stand-in and the loader for each of a function's arguments."""

    def __init__(self, graph: Graph, program: Program) -> None:
        self.graph, self.program = graph, program
        self.sources: list[Any] = []  # The buffer or the `RowLoader` of each input node.
        self._state: list[tuple[TracedArrays, dict[str, Node]]] = []

    def trace(self, value: Any) -> tuple[Any, Load]:
        if isinstance(value, Batch):
            return self._batch(value)
        if isinstance(value, Stateful | NamedArrays):
            return self._stateful(value)
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, int | float | np.number) and not isinstance(value, bool):
            return self._number(value)
        if type(value) is dict:
            return self._numbers(value)
        return value, lambda other: other is value or (type(other) is type(value) and other == value)

    def updates(self) -> dict[Node, Node]:
        """The new value of each input that the function has assigned to."""
        found = {old: node_of(self.graph, now[name]) for now, before in self._state for name, old in before.items()}
        return {old: new for old, new in found.items() if new is not old}

    def _input(self, source: Any, shape: tuple[int, ...], dtype: Any, operation: str = "input") -> Tracer:
        self.sources.append(source)
        return Tracer(self.graph, self.graph.add(operation, (), shape, len(self.sources) - 1, dtype=dtype))

    def _buffer(self, shape: tuple[int, ...], dtype: np.dtype, operation: str = "input") -> tuple[Tracer, Array]:
        buffer = self.program.buffer(shape, None if dtype.kind in "fb" else dtype)
        return self._input(buffer, shape, dtype, operation), buffer

    def _array(self, example: Array) -> tuple[Tracer, Load]:
        shape, dtype = example.shape, example.dtype
        tracer, buffer = self._buffer(shape, dtype)

        def load(value: Any) -> bool:
            if not (isinstance(value, np.ndarray) and value.shape == shape and value.dtype == dtype):
                return False
            buffer[...] = value
            return True

        return tracer, load

    def _cell(self, kind: type) -> tuple[Tracer, Any]:
        tracer, buffer = self._buffer((), np.dtype(np.int64 if issubclass(kind, int | np.integer) else float), "scalar")
        return tracer, buffer[None].data  # Quicker to write to than an array.

    def _number(self, example: Any) -> tuple[Tracer, Load]:
        kind = type(example)
        tracer, cell = self._cell(kind)

        def load(value: Any) -> bool:
            if type(value) is not kind:
                return False
            cell[0] = value
            return True

        return tracer, load

    def _numbers(self, example: Mapping[str, float]) -> tuple[dict[str, Tracer], Load]:
        cells = {name: self._cell(type(value)) for name, value in example.items()}
        places = [(name, type(example[name]), cell) for name, (_, cell) in cells.items()]

        def load(values: Any) -> bool:
            if type(values) is not dict or len(values) != len(places):
                return False
            for name, kind, cell in places:
                if type(value := values.get(name)) is not kind:
                    return False
                cell[0] = value
            return True

        return {name: tracer for name, (tracer, _) in cells.items()}, load

    def _batch(self, example: Batch) -> tuple[Samples, Load]:
        count, dtype = example.padded_size or len(example.indices), self.graph.dtype
        rows = RowLoader(example.source, count)
        samples = Samples(self._input(rows, (count, example.source.width), dtype, "rows"), None, 1)
        target_buffer = weight_buffer = None
        target_form = None if example.targets is None else (example.targets.shape[1:], example.targets.dtype)
        if example.targets is not None:
            shape = (count, *example.targets.shape[1:])
            targets, target_buffer = self._buffer(shape, _target_type(example.targets, dtype))
            samples = samples._replace(targets=targets)
        if example.weights is not None:
            weights, weight_buffer = self._buffer((count,), dtype)
            samples = samples._replace(weights=weights[:, None])
        form, choose = rows.form, rows.choose

        def load(batch: Any) -> bool:
            source, indices, targets, weights, padded_size = batch
            if (padded_size or len(indices)) != count or source.form != form:
                return False
            if (weights is None) is not (weight_buffer is None):
                return False
            if (None if targets is None else (targets.shape[1:], targets.dtype)) != target_form:
                return False
            choose(source, indices)
            if target_buffer is not None:
                target_buffer[slice(len(targets)) if padded_size else ...] = targets
            if weight_buffer is not None:
                weight_buffer[:] = mean_one(weights)
            return True

        return samples, load

    def _stateful(self, example: Any) -> tuple[Any, Load]:
        first_slot = len(self.program.slots)
        stand_in = self._with_tracers(example)
        slots, kind = self.program.slots[first_slot:], type(example)
        expected = getattr(example, "signature", None)
        latest: Callable[[], Any] = lambda: slots  # noqa: E731  No argument is ever this.
        latest_signature = None

        def load(value: Any) -> bool:
            nonlocal latest, latest_signature
            signature = getattr(value, "signature", None)
            if value is latest() and signature is latest_signature:
                return True
            if type(value) is not kind or signature != expected:
                return False
            state = list(state_in(value))
            if len(state) != len(slots) or not all(map(_fits, state, slots)):
                return False
            latest = lambda: slots  # noqa: E731  In case of an interruption.
            for arrays, slot in zip(state, slots, strict=True):
                slot.point_at(arrays.vector)
            latest, latest_signature = weakref.ref(value), signature
            return True

        return stand_in, load

    def _with_tracers(self, value: Any) -> Any:
        if isinstance(value, NamedArrays):
            return self._traced_arrays(value.layout)
        if isinstance(value, dict):
            return {name: self._with_tracers(each) for name, each in value.items()}
        if isinstance(value, Stateful):
            value = copy.copy(value)
            vars(value).update(self._with_tracers(vars(value)))
        return value

    def _traced_arrays(self, layout: Layout) -> TracedArrays:
        self.program.slots.append(slot := VectorSlot(layout))
        views = layout.views(slot.placeholder)
        traced = TracedArrays({name: self._input(view, view.shape, view.dtype) for name, view in views.items()})
        traced.vector = self._input(slot.placeholder, slot.placeholder.shape, layout.dtype)
        self._state.append((traced, {name: tracer.node for name, tracer in traced.items()}))
        return traced


def _fits(arrays: NamedArrays, slot: VectorSlot) -> bool:
    layout = arrays.layout
    return layout.dtype == slot.layout.dtype and list(layout.shapes.items()) == list(slot.layout.shapes.items())
