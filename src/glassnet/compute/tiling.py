"""Finds chains of batched products, such as attention's, that can be computed a block of rows at a time.

In `f(Q @ K) @ V`, where f works along rows, a row of the result needs only the same row of the large matrix in the
middle. So that matrix is never stored whole: memory grows with its side, and not with its area. Products that need it
later, as in a backward pass, compute its blocks again. This is the idea of FlashAttention (Dao and others, 2022).
"""

from collections.abc import Sequence
from typing import NamedTuple

from glassnet.compute.fusion import FUSIBLE
from glassnet.compute.graph import REDUCTIONS, Graph, Node, reachable


class Product(NamedTuple):
    """`left` is a step of a `Chain`, and `right` one of its inputs."""

    left: int
    right: int
    is_transposed: bool  # The left side is. Then every block adds to all the result's rows.


class Chain(NamedTuple):
    """What a "tiled" node computes for each matrix of its inputs. Its steps have `rows` rows and `columns` columns."""

    rows: int
    columns: int
    steps: tuple[tuple, ...]  # ("input", input), ("product", input, input) or (fusible operation, earlier steps...)
    products: tuple[Product, ...]


def tile_products(graph: Graph, roots: Sequence[Node]) -> tuple[Graph, list[Node]]:
    """A pass that replaces each batched product with a result of a "tiled" node."""
    nodes, new = reachable(roots), Graph(graph.dtype)
    if not any(node.operation == "batched_matmul" for node in nodes):
        return graph, list(roots)
    groups = {product: group for group in _groups(nodes) for product in group.products}
    replacements: dict[Node, Node] = {}

    def needs(node: Node) -> Sequence[Node]:
        return groups[node].inputs if node in groups else node.inputs

    # A group waits for the inputs of all its products, so some nodes move ahead of their traced order.
    waiting = nodes[::-1]
    while waiting:
        if (node := waiting.pop()) in replacements:
            continue
        if missing := [each for each in needs(node) if each not in replacements]:
            waiting += [node, *missing]
            continue
        inputs = [replacements[each] for each in needs(node)]
        if group := groups.get(node):
            shapes = [product.shape for product in group.products]
            tiled = new.add("tiled", inputs, (), group.chain(), *shapes)
            replacements[node] = new.add("result", [tiled], node.shape, group.products.index(node))
        else:
            replacements[node] = new.rebuilt(node, inputs)
    return new, [replacements[root] for root in roots]


def _groups(nodes: Sequence[Node]) -> list["_Group"]:
    """Products go together if they share steps, and none needs another's result."""
    products = [node for node in nodes if node.operation == "batched_matmul"]
    singles = {product: _Group(product) for product in products}
    inside = {node for single in singles.values() for node in single.inner_products}
    groups: list[_Group] = []
    for product, alone in sorted(singles.items(), key=lambda item: item[0] in inside):
        if groups and product not in inside and groups[-1].can_take(alone):
            groups[-1].add(product)
        else:
            groups.append(alone)
    return groups


def _left_side(product: Node) -> tuple[Node, bool]:
    """Without a last transposition of its matrices, and whether there was one."""
    left, axes = product.inputs[0], product.ndim
    if left.operation == "transpose" and left.attributes == (*range(axes - 2), axes - 1, axes - 2):
        return left.inputs[0], True
    return left, False


class _Group:
    def __init__(self, product: Node) -> None:
        self.shape = _left_side(product)[0].shape
        self.products: list[Node] = []
        self.inputs: list[Node] = []
        self._numbers: dict[Node, int] = {}
        self._steps: list[tuple] = []
        self._uses: list[Product] = []
        self.add(product)

    def chain(self) -> Chain:
        return Chain(self.shape[-2], self.shape[-1], tuple(self._steps), tuple(self._uses))

    def add(self, product: Node) -> None:
        left, is_transposed = _left_side(product)
        self.products.append(product)
        self._uses.append(Product(self._step(left), self._input(product.inputs[1]), is_transposed))

    def can_take(self, other: "_Group") -> bool:
        is_alike = other.shape == self.shape and bool(self.inner_products & other.inner_products)
        return is_alike and not set(self.products) & set(reachable(other.inputs))

    @property
    def inner_products(self) -> set[Node]:
        return {node for node, number in self._numbers.items() if self._steps[number][0] == "product"}

    def _input(self, node: Node) -> int:
        if node not in self.inputs:
            self.inputs.append(node)
        return self.inputs.index(node)

    def _step(self, node: Node) -> int:
        if node not in self._numbers:
            if node.operation == "batched_matmul" and node.shape == self.shape:
                step = "product", *map(self._input, node.inputs)
            elif self._works_along_rows(node):
                step = node.operation, *map(self._step, node.inputs)
            else:
                step = "input", self._input(node)
            self._numbers[node] = len(self._steps)
            self._steps.append(step)
        return self._numbers[node]

    def _works_along_rows(self, node: Node) -> bool:
        if node.operation not in FUSIBLE - {"take"} or node.ndim < 2 or node.shape[-2] != self.shape[-2]:
            return False
        if not all(each.fits_float for each in node.inputs):
            return False
        return (node.inputs[0] if node.operation in REDUCTIONS else node).shape[-1] in (1, self.shape[-1])
