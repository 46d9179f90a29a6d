"""A computation as a pure graph: nodes say what is computed, and hold no buffers, addresses or kernels.

    leaves          constant, input, scalar, rows
    element-wise    `ELEMENT_WISE`, with NumPy's broadcasting
    reductions      sum, max and min along one axis, which stays with the length 1
    views           reshape, transpose, slice, broadcast
    products        matmul, batched_matmul
    images          pad, unfold, place
    indexing        gather, scatter_add, concatenate, to_int
    others          uniform, peak, callback (a NumPy function) and result (one of a callback's results)

`passes.py` adds conv, conv_input_gradient, conv_weight_gradient and inner_sum, and `winograd.py`, `tiling.py` and
`bfloat16.py` their own forms.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glassnet.compute.buffers import Array, Shape

COMPARISONS = {"greater", "greater_equal", "less", "less_equal", "equal", "not_equal"}
ELEMENT_WISE = {
    *("add", "subtract", "multiply", "divide", "negative", "absolute", "sqrt", "exp", "log", "tanh", "floor"),
    *("maximum", "minimum", "where", "cast", "take", "pair", *COMPARISONS),
}
REDUCTIONS = {"sum", "max", "min"}
VIEWS = {"reshape", "transpose", "slice", "broadcast"}
LEAVES = {"constant", "input", "scalar", "rows"}

EXACT_IN_FLOAT = 2**24  # float32 holds every whole number up to this.


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    """One operation. Its `number` is greater than those of its inputs."""

    operation: str
    inputs: tuple["Node", ...]
    shape: Shape
    dtype: np.dtype
    attributes: tuple[Any, ...]
    bound: float  # No whole number in it is larger in size.
    number: int

    def __repr__(self) -> str:
        inputs = ", ".join(f"%{each.number}" for each in self.inputs)
        return f"%{self.number} = {self.operation}({inputs}): {self.dtype}{list(self.shape)}"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def fits_float(self) -> bool:
        """Whether kernels, which compute in floats, hold its values exactly. True is then 1, and False 0."""
        return self.dtype.kind in "fb" or self.bound <= EXACT_IN_FLOAT

    @property
    def value(self) -> Array:
        """A constant's."""
        return np.frombuffer(self.attributes[0], self.dtype).reshape(self.shape)


class Graph:
    """Makes nodes. Equal operations on equal inputs give the same node, so nothing is computed twice.

    All floats have the one type `dtype`.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.guards: list[Callable[[], bool]] = []  # The graph is out of date once any of these is false.
        self.is_exact = False  # While true, no new operation may be swapped for one that rounds differently.
        self._nodes: dict[Hashable, Node] = {}

    def add(
        self,
        operation: str,
        inputs: Sequence[Node],
        shape: Sequence[int],
        *attributes: Hashable,
        dtype: DTypeLike = float,
        bound: float = math.inf,
    ) -> Node:
        kind = np.dtype(dtype).kind
        fields = operation, tuple(inputs), tuple(shape), self.dtype if kind == "f" else np.dtype(dtype), attributes
        if fields not in self._nodes:
            self._nodes[fields] = Node(*fields, 1 if kind == "b" else bound, len(self._nodes))
        return self._nodes[fields]

    def rebuilt(self, node: Node, inputs: Sequence[Node]) -> Node:
        """The same operation on other inputs."""
        return self.add(node.operation, inputs, node.shape, *node.attributes, dtype=node.dtype, bound=node.bound)

    def constant(self, value: Any) -> Node:
        array = np.asarray(value)
        if array.dtype.kind == "f":
            with np.errstate(over="ignore"):
                array = array.astype(self.dtype)
        bound = float(np.abs(array.astype(float)).max(initial=0))
        return self.add("constant", (), array.shape, array.tobytes(), dtype=array.dtype, bound=bound)

    def element_wise(self, operation: str, *inputs: Node) -> Node:
        """One that gives floats."""
        return self.add(operation, inputs, np.broadcast_shapes(*(each.shape for each in inputs)))

    def view(self, operation: str, node: Node, shape: Sequence[int], *attributes: Hashable) -> Node:
        return self.add(operation, [node], shape, *attributes, dtype=node.dtype, bound=node.bound)

    def reshape(self, node: Node, shape: Sequence[int]) -> Node:
        node = node.inputs[0] if node.operation == "reshape" else node
        return node if node.shape == tuple(shape) else self.view("reshape", node, shape)

    def transpose(self, node: Node, axes: Sequence[int] = (1, 0)) -> Node:
        if node.operation == "transpose":
            node, axes = node.inputs[0], [node.attributes[axis] for axis in axes]
        if list(axes) == sorted(axes):
            return node
        return self.view("transpose", node, [node.shape[axis] for axis in axes], *axes)

    def matmul(self, a: Node, b: Node) -> Node:
        """`b` is a matrix, and all but the last of `a`'s axes count its rows."""
        return self.add("matmul", [a, b], (*a.shape[:-1], b.shape[1]))


def reachable(roots: Iterable[Node], enters: Callable[[Node], bool] = lambda _: True) -> list[Node]:
    """The roots and all that they are computed from, inputs first. It goes no further than a node it may not enter."""
    found: set[Node] = set()
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if node not in found:
            found.add(node)
            waiting += node.inputs if enters(node) else ()
    return sorted(found, key=lambda node: node.number)


def base(node: Node) -> Node:
    """The node whose memory this is a view of."""
    while node.operation in VIEWS:
        node = node.inputs[0]
    return node


def may_be_sparse(node: Node, depth: int = 6) -> bool:
    """False where many zeros would be a mere accident, so that looking for them is a waste of time."""
    if node.operation in ("matmul", "exp", "tanh", "tiled", "sqrt") or (node.operation in LEAVES and node.ndim < 2):
        return False
    if node.operation in ("pair", "column_pairs"):  # Only in data, such as pixels, are neighbours often both zero.
        return base(node.inputs[0]).operation == "rows"
    if depth and node.operation in ("add", "subtract"):
        return all(may_be_sparse(each, depth - 1) for each in node.inputs if each.shape == node.shape)
    if depth and node.operation in (*VIEWS, "multiply", "divide", "result", "concatenate", "pad"):
        return any(may_be_sparse(each, depth - 1) for each in node.inputs)
    return True
