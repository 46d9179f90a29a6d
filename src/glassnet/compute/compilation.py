"""The way from a NumPy function to a program: trace, rewrite, plan the fusions, lower."""

import operator
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from glassnet.compute import fusion, numpy_functions, passes
from glassnet.compute.arguments import Inputs, precision
from glassnet.compute.bfloat16 import stored_in_bfloat16
from glassnet.compute.buffers import Array
from glassnet.compute.graph import Graph, Node, base, reachable
from glassnet.compute.lowering import Lowering
from glassnet.compute.partitioning import partitioner_for
from glassnet.compute.program import Program
from glassnet.compute.target import has_fast_bfloat16
from glassnet.compute.thread_pool import thread_count
from glassnet.compute.tracer import Untraceable, node_of

Function = Callable[..., Sequence[Any]]

numpy_functions.register()


class Executable:
    """A function compiled for arguments like these: traced to a graph, rewritten by the passes, and lowered."""

    def __init__(
        self,
        function: Function,
        arguments: tuple[Any, ...],
        trains: bool = False,
        skips_zeros: bool = True,
        bfloat16: bool = False,
    ) -> None:
        self.threads, self.lock, self.last_use = thread_count(), threading.Lock(), 0
        self.program = program = Program(precision(arguments))
        traced = Graph(program.dtype)
        inputs = Inputs(traced, program)
        stand_ins, loaders = zip(*map(inputs.trace, arguments), strict=True)
        self.loaders = list(enumerate(loaders))  # Numbered once, as a zip in each call would cost as much as loading.
        self.guards = traced.guards
        try:
            returned = [node_of(traced, each) for each in function(*stand_ins)]
        except NeedsEagerMode as reason:
            warnings.warn(f"{reason}. The whole network runs as plain NumPy, which is slower.", stacklevel=2)
            self.results: list[Array] | None = None
            program.bind([])
            return
        assigned = inputs.updates()
        returned = [_apart_from_inputs(traced, each) for each in returned]
        program.bfloat16 = bfloat16 = bfloat16 and has_fast_bfloat16() and program.dtype == "float32"
        graph, roots = passes.optimise(traced, [*returned, *assigned, *assigned.values()], bfloat16)
        results, others = roots[: len(returned)], roots[len(returned) :]
        updates = dict(zip(others[: len(assigned)], others[len(assigned) :], strict=True))
        steps = fusion.plan(graph, results, updates)
        nodes = reachable(roots)
        program.partitioner, program.skips_zeros = partitioner_for(nodes, steps, self.threads, trains), skips_zeros
        lowering = Lowering(graph, nodes, program, inputs.sources, stored_in_bfloat16(roots) if bfloat16 else ())
        lowering.run(steps)
        self.results = [lowering.array(node) for node in results]
        self.readers = [_reader(array, node) for array, node in zip(self.results, results, strict=True)]
        program.bind(self.results)

    def load(self, arguments: tuple[Any, ...]) -> bool:
        """Loads the arguments, or says False if this was not compiled for them."""
        for position, load in self.loaders:
            if not load(arguments[position]):
                return False
        return not self.guards or all(guard() for guard in self.guards)

    def run(self, into: Sequence[Array] = ()) -> list[Any]:
        for call in self.program.calls:
            call()
        if not into:
            return [*map(operator.call, self.readers)]
        for destination, result in zip(into, self.results or (), strict=False):
            destination[...] = result[: len(destination)]
        return [*map(operator.call, self.readers[len(into) :])]


class NeedsEagerMode(Untraceable):
    """A part that calls other parts cannot be traced, so nothing round it can be either."""


def _apart_from_inputs(graph: Graph, result: Node) -> Node:
    """A result that is a view of an input is copied, as the input may be updated, or be another caller's next time."""
    is_view = base(result).operation in ("input", "rows") and result.dtype.kind == "f"
    return graph.element_wise("cast", result) if is_view else result


def _reader(array: Array, node: Node) -> Callable[[], Any]:
    if node.shape:
        return array.copy if array.dtype == node.dtype else partial(array.astype, node.dtype, "C")
    dtype = node.dtype
    return array.item if array.dtype == dtype else lambda: array.astype(dtype).item()
