"""The back end's result: kernel calls and NumPy calls, bound once to their buffers and then run many times."""

import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from glassnet.compute import buffers
from glassnet.compute.arena import Arena, KernelCall
from glassnet.compute.buffers import Array, Layout, Shape, allocation
from glassnet.compute.partitioning import Partitioner
from glassnet.compute.scheduling import Schedule


class NumPyCall(NamedTuple):
    """Stores the results of `function(*reads)` in `writes`."""

    function: Callable[..., Sequence[Any]]
    reads: Sequence[Array]
    writes: Sequence[Array]


class VectorSlot:
    """A program's place for a caller's flat vector, which it reads and updates where it lies.

    The program is built on a placeholder. `point_at` then moves its addresses to any vector of the same layout, so one
    program serves every network of one design, and no network or trainer ever holds an address.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.placeholder: Any = layout.zeros()
        self._address = buffers.address(self.placeholder)
        self._vector: Callable[[], Any] = lambda: None
        self._places: list[tuple[Array, Array]] = []

    def detach(self, arena: Arena) -> None:
        self._places, self.placeholder = arena.detach(self.placeholder), None

    def point_at(self, vector: Array) -> None:
        if vector is not self._vector():
            address = buffers.address(vector)
            for block, positions in self._places:
                block[positions] += address - self._address
            self._address, self._vector = address, weakref.ref(vector)

    def same_view(self, view: Array) -> Callable[[], Array]:
        """For a view of the placeholder, a function that gives that view of the present vector."""
        shape, offset, strides = view.shape, buffers.address(view) - self._address, view.strides
        return lambda: np.ndarray(shape, self.layout.dtype, self._vector(), offset, strides)


class Program:
    """Steps are added in the order in which they must seem to run. `bind` then makes it ready."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype, self.partitioner, self.arena = np.dtype(dtype), Partitioner(), Arena()
        self.skips_zeros = True  # In a left operand's rows. That may also pass over a NaN in the right one.
        self.bfloat16 = False  # Whether large products round their factors to that type.
        self.slots: list[VectorSlot] = []
        self.calls: list[Callable[[], None]] = []
        self.nbytes = 0
        self._steps: list[list[KernelCall] | NumPyCall] = []
        self._buffers: list[Array] = []
        self._temporaries: list[Array] = []
        self._fault: Array | None = None

    def buffer(self, shape: Shape, dtype: DTypeLike | None = None) -> Array:
        self._buffers.append(buffer := buffers.zeros(shape, self.dtype if dtype is None else dtype))
        self.nbytes += buffer.nbytes
        return buffer

    def temporary(self, shape: Shape, dtype: DTypeLike | None = None) -> Array:
        """A buffer that each run writes whole before it reads any, so that it can share its memory."""
        self._temporaries.append(buffer := self.buffer(shape, dtype))
        return buffer

    def add(self, calls: Iterable[KernelCall]) -> None:
        """Adds one operation, as the kernel calls that the threads share."""
        self._steps.append(list(calls))

    @contextmanager
    def recording(self) -> Iterator[list[KernelCall]]:
        """The kernel calls that are added in the `with` block go to this list, and not to the program."""
        calls: list[KernelCall] = []
        steps, self._steps = self._steps, []
        yield calls
        calls += [call for step in self._steps for call in step]  # type: ignore[misc]
        self._steps = steps

    def index_fault(self) -> Array:
        """A word that a kernel sets when an index is out of range. The run then ends with an IndexError."""
        self._fault = buffers.flat(1, np.int64) if self._fault is None else self._fault
        return self._fault

    def add_numpy(
        self, function: Callable[..., Sequence[Any]], reads: Sequence[Array], writes: Sequence[Array]
    ) -> None:
        self._steps.append(NumPyCall(function, reads, writes))

    def bind(self, results: Iterable[Array]) -> None:
        """Joins each run of kernel calls into one native call. Afterwards, only `results` may be read."""
        segments = [list(steps) for _, steps in groupby(self._steps, type)]
        users = Counter(
            [*(id(allocation(each)) for each in results), *(key for each in segments for key in _used(each))]
        )
        for segment in segments:
            if isinstance(segment[0], NumPyCall):
                self.calls += [self._bound(step) for step in segment]  # type: ignore[arg-type]
            else:
                private = [each for each in self._buffers if users[id(allocation(each))] == 1]
                schedule = Schedule(segment, self.arena, private, self._temporaries)  # type: ignore[arg-type]
                self.calls.append(schedule.run)
        if self._fault is not None:
            self.calls.append(partial(_check_indices, self._fault))
        self._steps = []
        for slot in self.slots:
            slot.detach(self.arena)

    def _bound(self, step: NumPyCall) -> Callable[[], None]:
        reads, writes = ([self._getter(array) for array in arrays] for arrays in (step.reads, step.writes))
        return partial(_call_numpy, step.function, reads, writes)

    def _getter(self, array: Array) -> Callable[[], Array]:
        slot = next((slot for slot in self.slots if allocation(slot.placeholder) is allocation(array)), None)
        return slot.same_view(array) if slot else lambda: array


def _check_indices(fault: Array) -> None:
    if fault[0]:
        fault[0] = 0
        raise IndexError("An index is out of bounds for its table.")


def _used(steps: Sequence[list[KernelCall] | NumPyCall]) -> set[int]:
    calls = [call for step in steps for call in (step if isinstance(step, list) else [step])]
    return {id(allocation(array)) for call in calls for array in (*call.reads, *call.writes)}


def _call_numpy(
    function: Callable[..., Sequence[Any]], reads: Sequence[Callable[[], Array]], writes: Sequence[Callable[[], Array]]
) -> None:
    with np.errstate(all="ignore"):  # Kernels give no warnings either. A run that diverges is reported from its loss.
        for write, value in zip(writes, function(*(read() for read in reads)), strict=True):
            destination = write()
            if np.shape(value) != destination.shape:
                raise ValueError(f"A compiled function's array changed from {destination.shape} to {np.shape(value)}.")
            destination[...] = value
