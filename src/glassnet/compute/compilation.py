"""The way from a NumPy function to a program: trace, rewrite, plan the fusions, lower."""

import operator
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from glassnet.compute import fusion, numpy_functions, passes
from glassnet.compute.arguments import Inputs, precision
from glassnet.compute.buffers import Array
from glassnet.compute.graph import ELEMENT_WISE, Graph, Node, reachable
from glassnet.compute.lowering import Lowering
from glassnet.compute.partitioning import Partitioner
from glassnet.compute.program import Program
from glassnet.compute.thread_pool import thread_count
from glassnet.compute.tracer import Untraceable, node_of

WORK_PER_THREAD = 1_000_000  # Multiply-adds.
CHUNK_NUMBERS = 100_000  # In all of a chunk's images together.

Function = Callable[..., Sequence[Any]]

numpy_functions.register()


class Executable:
    """A function compiled for arguments like these: traced to a graph, rewritten by the passes, and lowered."""

    def __init__(
        self, function: Function, arguments: tuple[Any, ...], trains: bool = False, skips_zeros: bool = True
    ) -> None:
        self.threads, self.lock, self.last_use = thread_count(), threading.Lock(), 0
        self.program = program = Program(precision(arguments))
        traced = Graph(program.dtype)
        inputs = Inputs(traced, program)
        stand_ins, self.loaders = zip(*map(inputs.trace, arguments), strict=True)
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
        graph, roots = passes.optimise(traced, [*returned, *assigned, *assigned.values()])
        results, others = roots[: len(returned)], roots[len(returned) :]
        updates = dict(zip(others[: len(assigned)], others[len(assigned) :], strict=True))
        steps = fusion.plan(graph, results, updates)
        nodes = reachable(roots)
        program.partitioner, program.skips_zeros = _partitioner(nodes, steps, trains), skips_zeros
        lowering = Lowering(graph, nodes, program, inputs.sources)
        lowering.run(steps)
        self.results = [lowering.array(node) for node in results]
        self.readers = [_reader(array, node) for array, node in zip(self.results, results, strict=True)]
        program.bind(self.results)

    def load(self, arguments: tuple[Any, ...]) -> bool:
        """Loads the arguments, or says False if this was not compiled for them."""
        for load, argument in zip(self.loaders, arguments):  # noqa: B905  The lengths are equal, and this is hot.
            if not load(argument):
                return False
        return not self.guards or all(guard() for guard in self.guards)

    def run(self) -> list[Any]:
        for call in self.program.calls:
            call()
        return [*map(operator.call, self.readers)]


class NeedsEagerMode(Untraceable):
    """A part that calls other parts cannot be traced, so nothing round it can be either."""


def _apart_from_inputs(graph: Graph, result: Node) -> Node:
    """A result that is a view of an input is copied, as the input may be updated, or be another caller's next time."""
    is_view = fusion.base(result).operation in ("input", "rows") and result.dtype.kind == "f"
    return graph.element_wise("cast", result) if is_view else result


def _reader(array: Array, node: Node) -> Callable[[], Any]:
    if node.shape:
        return array.copy if array.dtype == node.dtype else partial(array.astype, node.dtype, "C")
    dtype = node.dtype
    return array.item if array.dtype == dtype else lambda: array.astype(dtype).item()


def _partitioner(nodes: Sequence[Node], steps: Sequence[Node | fusion.Update], trains: bool) -> Partitioner:
    """As many threads as the work pays for, and chunks of as many samples as have their images fit a core's cache."""
    work = sum(map(_multiply_adds, nodes)) // (2 if trains else 1)
    threads = max(1, min(thread_count(), work // WORK_PER_THREAD))
    images = [node for node in steps if isinstance(node, Node) and node.ndim > 2]
    # A chunk's forward pass has left the cache before its backward pass begins.
    passes_made = 2 if any(node.operation.endswith("_gradient") for node in nodes) else 1
    numbers = sum(node.size // node.shape[0] for node in images) // passes_made
    return Partitioner(threads, not trains, max(1, CHUNK_NUMBERS // max(1, numbers)))


def _multiply_adds(node: Node) -> int:
    """An element-wise operation waits for memory, and so counts as several."""
    if node.operation in ("matmul", "batched_matmul", "conv"):
        return node.size * node.inputs[1].shape[-2]
    if node.operation in ("conv_weight_gradient", "conv_input_gradient"):
        images = node.inputs[node.operation == "conv_weight_gradient"]
        weights = node if node.operation == "conv_weight_gradient" else node.inputs[1]
        return images.size * weights.shape[0]
    return 4 * node.size if node.operation in ELEMENT_WISE else 0
