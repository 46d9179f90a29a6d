"""Multiplying and storing images in bfloat16, which has float32's range with 8 bits of precision. Sums stay float32.

The CPU's instruction takes two neighbouring terms at once, packed into the 32 bits of one float. `column_pairs` packs
neighbours in a row, and the element-wise `pair` those in two rows. The usual product then runs at half the depth.
"""

from collections import defaultdict
from collections.abc import Sequence

from glassnet.compute.fusion import FUSIBLE, READ_THROUGH_A_LOOP
from glassnet.compute.graph import ELEMENT_WISE, Graph, Node, base, reachable
from glassnet.compute.tracer import Tracer
from glassnet.compute.winograd import is_very_sparse, unpadded

SHORTEST_SIDE = 32  # Below this, packing costs more than it saves.
LANES = 16  # Channels in one vector.


def has_pairs(product: Node) -> bool:
    return bool(product.attributes) and product.attributes[-1] is True


def pair_products(graph: Graph, node: Node, _: object) -> Node:
    """A pass. A product whose factors are pairs gets True as its last attribute."""
    if node.operation in ("conv", "conv_input_gradient", "conv_weight_gradient"):
        return _pair_convolution(graph, node)
    if node.operation == "winograd_conv" and node.inputs[0].shape[-1] % 2:
        return node
    if node.operation.startswith("winograd"):
        return graph.add(node.operation, node.inputs, node.shape, *node.attributes, True)
    if node.operation != "matmul":
        return node
    (a, b, *bias), depth = node.inputs, node.inputs[1].shape[0]
    if depth % 2 or min(depth, b.shape[1], a.size // depth) < SHORTEST_SIDE:
        return node
    if a.operation == "transpose" and a.ndim == 2:
        sequences = [each.shape[:2] for each in map(base, (a, b)) if each.ndim == 3]
        length = next((length for n, length in sequences if n * length == depth and length % 2 == 0), 0)
        a, b = graph.transpose(_pair_rows(graph, a.inputs[0], length)), _pair_rows(graph, b, length)
    elif b.operation == "transpose":
        a, b = _pair_columns(graph, a), graph.transpose(_pair_columns(graph, b.inputs[0]))
    else:
        a, b = _pair_columns(graph, a), _pair_rows(graph, b)
    return graph.add("matmul", [a, b, *bias], node.shape, True)


def _pair_convolution(graph: Graph, node: Node) -> Node:
    """The pairs lie along the axis that is summed over: the channels, or for the weights' gradient the samples."""
    (first, second, *bias), (windows,) = node.inputs, node.attributes
    images = unpadded(node)
    samples, *_, channels = images.shape
    if channels < LANES or is_very_sparse(first) or is_very_sparse(second):
        return node
    if node.operation == "conv_weight_gradient":
        if samples % 2:
            return node
        a, b = (_pair(Tracer(graph, each)[::2], Tracer(graph, each)[1::2]) for each in (images, second))
    elif channels % 2:
        return node
    elif node.operation == "conv_input_gradient":
        a, b = _pair_columns(graph, images), _pair_columns(graph, second)
    else:
        a, b = _pair_columns(graph, images), _pair_rows(graph, second)
    if images is not first:
        a = graph.add("pad", [a], windows.padded_shape(a.shape), *first.attributes)
    return graph.add(node.operation, [a, b, *bias], node.shape, windows, True)


def _pair(first: Tracer, second: Tracer) -> Node:
    return first.graph.element_wise("pair", first.node, second.node)


def _pair_columns(graph: Graph, node: Node) -> Node:
    return graph.add("column_pairs", [node], (*node.shape[:-1], node.shape[-1] // 2))


def _pair_rows(graph: Graph, node: Node, length: int = 0) -> Node:
    """Rows that come from sequences of this `length` are packed chunk by chunk, while they are in the cache."""
    width = node.shape[1]
    array = Tracer(graph, graph.reshape(node, (node.shape[0] // length, length, width)) if length else node)
    return graph.reshape(_pair(array[..., ::2, :], array[..., 1::2, :]), (node.shape[0] // 2, width))


def stored_in_bfloat16(roots: Sequence[Node]) -> set[Node]:
    """The images that take half the room if they are stored. A deep network spends much of a step waiting for them."""
    nodes, consumers = reachable(roots), defaultdict(list)
    for node in nodes:
        for each in node.inputs:
            consumers[each].append(node)

    def only_kernels_read(node: Node) -> bool:
        return node not in roots and all(
            only_kernels_read(each) if _keeps_rows(each) else _can_read(each, node) for each in consumers[node]
        )

    return {
        node
        for node in nodes
        if node.operation in ELEMENT_WISE - {"pair"} | {"winograd_conv"}
        and node.dtype.kind in "fb"
        and node.ndim == 4
        and node.shape[1] > 1  # Otherwise these are sums.
        and node.shape[-1] % LANES == 0
        and only_kernels_read(node)
        # A maximum that was rounded would no longer equal the pixel that it came from.
        and not any(each.operation in ("equal", "not_equal") for each in consumers[node])
    }


def _keeps_rows(view: Node) -> bool:
    """Whether it is a slice of images in which each pixel's channels still lie side by side."""
    if view.operation != "slice" or view.ndim != 4:
        return False
    *_, last = view.attributes
    return isinstance(last, tuple) and (last[2] is None or (len(view.attributes) < 4 and ... not in view.attributes))


def _can_read(consumer: Node, images: Node) -> bool:
    if consumer.operation == "winograd_conv":
        return images is consumer.inputs[0]
    return consumer.operation in FUSIBLE - {"take"} | READ_THROUGH_A_LOOP | {"winograd_weight_gradient"}
