"""Rewrites of a graph that keep its meaning. Each rule takes a node, and gives the node that replaces it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from glassnet.compute.bfloat16 import pair_products
from glassnet.compute.graph import Graph, Node, reachable
from glassnet.compute.tiling import tile_products
from glassnet.compute.tracer import Tracer
from glassnet.compute.winograd import choose_winograd

HUGE_MATRIX = 1 << 22  # Numbers.

Rule = Callable[[Graph, Node, Callable[[Node], bool]], Node]  # The function tells whether a node has only one use.


def optimise(graph: Graph, roots: Sequence[Node], bfloat16: bool = False) -> tuple[Graph, list[Node]]:
    """The new graph and roots. Whatever no root needs is left behind."""
    roots = list(roots)
    rules: list[Rule] = [simplify, find_convolutions, choose_winograd, expand_sums, fold_bias]
    for rule in [*rules, pair_products] if bfloat16 else rules:
        graph, roots = rewrite(graph.dtype, roots, rule)
    return tile_products(graph, roots)


def rewrite(dtype: np.dtype, roots: Sequence[Node], rule: Rule) -> tuple[Graph, list[Node]]:
    """Builds the graph again in the same order, with the rule applied to each node after its inputs."""
    graph, nodes = Graph(dtype), reachable(roots)
    old_uses = Counter([*roots, *(each for node in nodes for each in node.inputs)])
    uses: Counter[Node] = Counter()
    replacements: dict[Node, Node] = {}
    for node in nodes:
        rebuilt = graph.rebuilt(node, [replacements[each] for each in node.inputs])
        replacements[node] = rule(graph, rebuilt, lambda each: uses[each] <= 1)
        uses[replacements[node]] += old_uses[node]
    return graph, [replacements[root] for root in roots]


def _is_number(node: Node, number: float) -> bool:
    return node.operation == "constant" and node.shape == () and node.value == number


def _is_repeated(part: Node, whole: Node) -> bool:
    """A row counts as repeated even in a batch of one, whose result must have the same bits as in a larger batch."""
    return part.size < whole.size or part.ndim < whole.ndim


def simplify(graph: Graph, node: Node, _: object) -> Node:
    """Drops arithmetic that changes nothing, divides once in place of many times, and gives views one spelling."""
    if node.operation in ("add", "multiply"):
        for kept, other in (node.inputs, node.inputs[::-1]):
            if kept.dtype == node.dtype and _is_number(other, 0 if node.operation == "add" else 1):
                return kept
    if node.operation == "divide" and not node.attributes and _is_repeated(node.inputs[1], node):
        dividend, divisor = node.inputs
        if divisor.operation == "constant":
            with np.errstate(divide="ignore"):
                return graph.element_wise("multiply", dividend, graph.constant(1 / divisor.value.astype(float)))
        return graph.element_wise("multiply", dividend, graph.element_wise("divide", graph.constant(1.0), divisor))
    if node.operation == "matmul":
        return _row_times_transpose(graph, node)
    if node.operation in ("gather", "scatter_add"):  # Their kernels can take the floats themselves.
        place = int(node.operation == "gather")
        if node.inputs[place].operation == "to_int":
            inputs = [each.inputs[0] if number == place else each for number, each in enumerate(node.inputs)]
            return graph.rebuilt(node, inputs)
    if node.operation == "transpose":
        return graph.transpose(node.inputs[0], node.attributes)
    if node.operation == "reshape":
        return _transposed_last(graph, graph.reshape(node.inputs[0], node.shape))
    return node


def _row_times_transpose(graph: Graph, node: Node) -> Node:
    """For one row, transposing a huge matrix would cost more than the product. Its rows are summed as they lie."""
    a, b = node.inputs
    if b.operation != "transpose" or a.size != b.shape[0] or b.size < HUGE_MATRIX:
        return node
    terms = graph.element_wise("multiply", b.inputs[0], graph.reshape(a, (a.size,)))
    return graph.reshape(graph.add("sum", [terms], (b.shape[1], 1), 1), node.shape)


def _transposed_last(graph: Graph, node: Node) -> Node:
    """Moving the last axis to the front and flattening the others is the transpose of flattening them first."""
    if node.operation == "reshape" and node.ndim == 2 and (moved := node.inputs[0]).operation == "transpose":
        source = moved.inputs[0]
        if moved.attributes == (source.ndim - 1, *range(source.ndim - 1)) and node.shape[0] == source.shape[-1]:
            return graph.transpose(graph.reshape(source, node.shape[::-1]))
    return node


def _unfolded(node: Node) -> Node | None:
    """The unfold node whose windows are this one's rows."""
    source = node.inputs[0] if node.operation == "reshape" else node
    return source if source.operation == "unfold" and source.shape[-1] == node.shape[-1] else None


def find_convolutions(graph: Graph, node: Node, _: object) -> Node:
    """Finds the three products with an image's windows, however they are spelt, so that no window is copied."""
    if node.operation == "place":
        return _input_gradient(graph, node) or node
    if node.operation in ("reshape", "transpose"):
        return simplify(graph, node, None)
    if node.operation != "matmul":
        return node
    a, b = node.inputs
    if windows := _unfolded(a):
        shape = (*windows.shape[:3], b.shape[1])
        return graph.reshape(graph.add("conv", [windows.inputs[0], b], shape, *windows.attributes), node.shape)
    if a.operation == "transpose" and a.ndim == 2 and (windows := _unfolded(a.inputs[0])):
        return _weight_gradient(graph, windows, b)
    if a.ndim == 2 and (windows := _unfolded(b)):
        return graph.transpose(_weight_gradient(graph, windows, graph.transpose(a)))
    return node


def _weight_gradient(graph: Graph, windows: Node, rows: Node) -> Node:
    """(windows as rows)ᵀ @ rows"""
    images = graph.reshape(rows, (*windows.shape[:3], rows.shape[1]))
    shape = windows.shape[-1], rows.shape[1]
    return graph.add("conv_weight_gradient", [windows.inputs[0], images], shape, *windows.attributes)


def _input_gradient(graph: Graph, place: Node) -> Node | None:
    """`Windows.fold` of a product, which places each cell of the product's rows in turn."""
    cells, whole = place.inputs, (None, None, None)
    if any(cell.operation != "slice" or cell.attributes != (whole, whole, whole, k) for k, cell in enumerate(cells)):
        return None
    source = cells[0].inputs[0]
    if any(cell.inputs[0] is not source for cell in cells) or source.operation != "reshape" or source.ndim != 5:
        return None
    product = source.inputs[0]
    if product.operation != "matmul" or product.shape[-1] != len(cells) * place.shape[-1] != 0:
        return None
    if product.shape[-1] != math.prod(source.shape[3:]):
        return None
    a, b = product.inputs
    images = graph.reshape(a, (*source.shape[:3], a.shape[-1]))
    return graph.add("conv_input_gradient", [images, graph.transpose(b)], place.shape, *place.attributes)


def expand_sums(graph: Graph, node: Node, _: object) -> Node:
    """A loop sums only along rows. A sum down the first axis is a product with ones, and any other an inner sum."""
    if node.operation == "reshape":
        return graph.reshape(node.inputs[0], node.shape)
    if node.operation != "sum" or node.attributes[0] == node.ndim - 1:
        return node
    (terms,), (axis,) = node.inputs, node.attributes
    if axis > 0:
        return graph.add("inner_sum", [terms], node.shape, axis, dtype=node.dtype, bound=node.bound)
    source = terms.inputs[0] if terms.operation == "reshape" else terms
    if terms.ndim == 2 and source.ndim > 2 and source.shape[-1] == terms.shape[1]:
        # Summing each image's rows first does most of the work chunk by chunk, while the image is in cache.
        partial = _squared_deviations(graph, source) or _sum_down(graph, source)
        terms = graph.reshape(partial, (partial.size // terms.shape[1], terms.shape[1]))
    matrix = graph.reshape(terms, (terms.shape[0], node.size))
    ones = graph.constant(np.ones(terms.shape[0]))
    total = graph.add("matmul", [ones, matrix], (node.size,), dtype=node.dtype, bound=node.bound)
    return graph.reshape(total, node.shape)


def _sum_down(graph: Graph, images: Node) -> Node:
    return graph.add("inner_sum", [images], (images.shape[0], 1, *images.shape[2:]), 1)


def _squared_deviations(graph: Graph, terms: Node) -> Node | None:
    """`_sum_down` of (X − row)², in a way that need not wait for the row, which is usually the whole batch's mean.

    With m the mean of each few numbers, Σ (x − row)² = Σ (x − m)² + count · (m − row)². Unlike Σx², it does not cancel.
    """
    if terms.operation != "multiply" or terms.inputs[0] is not terms.inputs[1]:
        return None
    difference = terms.inputs[0]
    if (
        difference.operation != "subtract"
        or difference.inputs[1].ndim != 1
        or difference.inputs[0].shape != terms.shape
    ):
        return None
    (X, row), count = (Tracer(graph, each) for each in difference.inputs), terms.shape[1]
    m = Tracer(graph, _sum_down(graph, X.node)) * (1 / count)
    within = Tracer(graph, _sum_down(graph, ((X - m) * (X - m)).node))
    return (within + count * ((m - row) * (m - row))).node


def fold_bias(graph: Graph, node: Node, has_one_use: Callable[[Node], bool]) -> Node:
    """A row that is added to every row of a product becomes its third input, from which the sums start."""
    if node.operation == "add" and node.ndim > 1:
        for product, row in (node.inputs, node.inputs[::-1]):
            is_product = product.operation in ("matmul", "conv", "winograd_conv") and len(product.inputs) == 2
            if is_product and has_one_use(product) and row.shape == product.shape[-1:] and row.dtype == graph.dtype:
                return graph.rebuilt(product, [*product.inputs, row])
    return node
