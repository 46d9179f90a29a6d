"""A pass that multiplies matrices in bfloat16, which has float32's range with 8 bits of precision. Sums stay float32.

The CPU's instruction takes two terms at once, packed into the 32 bits of one float. So the operands are packed by an
element-wise operation, `pair`, and the usual product then runs on matrices of half the depth.
"""

from glassnet.compute.fusion import base
from glassnet.compute.graph import Graph, Node
from glassnet.compute.tracer import Tracer

SHORTEST_SIDE = 32  # Below this, packing costs more than it saves.


def pair_products(graph: Graph, node: Node, _: object) -> Node:
    """A product whose factors are pairs has True as its last attribute."""
    if node.operation == "winograd_conv" and node.inputs[0].shape[-1] % 2:
        return node
    if node.operation.startswith("winograd"):
        return graph.add(node.operation, node.inputs, node.shape, *node.attributes, True)
    if node.operation != "matmul" or base(node.inputs[0]).operation == "rows":  # Stored rows may be mostly zeros.
        return node
    (a, b, *bias), depth = node.inputs, node.inputs[1].shape[0]
    if depth % 2 or min(depth, b.shape[1], a.size // depth) < SHORTEST_SIDE:
        return node
    # Any two terms can be a pair, if both sides agree. These keep each thread's rows with that thread.
    if a.operation == "transpose" and a.ndim == 2:
        sequences = [each.shape[:2] for each in map(base, (a, b)) if each.ndim == 3]
        length = next((length for n, length in sequences if n * length == depth and length % 2 == 0), 0)
        a, b = graph.transpose(_pair_rows(graph, a.inputs[0], length)), _pair_rows(graph, b, length)
    elif b.operation == "transpose":
        a, b = _pair_columns(graph, a), graph.transpose(_pair_columns(graph, b.inputs[0]))
    else:
        matrix = Tracer(graph, b)
        a, b = _pair_columns(graph, a), _pair(matrix[: depth // 2], matrix[depth // 2 :])
    return graph.add("matmul", [a, b, *bias], node.shape, True)


def _pair(first: Tracer, second: Tracer) -> Node:
    return first.graph.element_wise("pair", first.node, second.node)


def _pair_columns(graph: Graph, node: Node) -> Node:
    array, half = Tracer(graph, node), node.shape[-1] // 2
    return _pair(array[..., :half], array[..., half:])


def _pair_rows(graph: Graph, node: Node, length: int) -> Node:
    """Rows that come from sequences of this `length` are packed chunk by chunk, while they are in the cache."""
    width = node.shape[1]
    array = Tracer(graph, graph.reshape(node, (node.shape[0] // length, length, width)) if length else node)
    return graph.reshape(_pair(array[..., ::2, :], array[..., 1::2, :]), (node.shape[0] // 2, width))
