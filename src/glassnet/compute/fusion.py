"""Decides which values get a buffer of their own, and in what order they and the updates are computed.

Any other element-wise value is fused: each loop that needs it computes it in registers.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from glassnet.compute.graph import ELEMENT_WISE, LEAVES, REDUCTIONS, VIEWS, Graph, Node, base, reachable

FUSIBLE = ELEMENT_WISE | REDUCTIONS
READ_THROUGH_A_LOOP = {"pad", "place", "inner_sum", "concatenate", "column_pairs"}
_COSTLY = {"exp", "log", "tanh", "sqrt", "divide", "take", *REDUCTIONS}
CHEAP_OPERATIONS = 2  # Up to this many are computed again, which is quicker than storing their result.
IMAGE_OPERATIONS = 16
DEEPEST_LOOP = 100


class Update(NamedTuple):
    """New values for some inputs, such as a parameter and its moments, all written in place by one loop."""

    targets: tuple[Node, ...]
    values: tuple[Node, ...]


def plan(graph: Graph, results: Sequence[Node], updates: Mapping[Node, Node]) -> list[Node | Update]:
    """The nodes to materialise and the updates, in the order in which they run."""
    nodes = reachable([*results, *updates.values()])
    consumers: dict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        for each in set(node.inputs):
            consumers[each].append(node)
    kept = {base(each) for each in results if base(each).operation not in LEAVES}
    stored = _must_be_stored(nodes, consumers) | kept
    groups = _grouped(updates, stored)
    loops = _store_where_it_pays(nodes, consumers, groups, stored)
    # A product that only one update needs, such as dW, is never stored: the update runs on its sums as an epilogue.
    stored -= {
        node for node in stored - kept if node.operation == "matmul" and list(map(type, loops[node])) == [Update]
    }
    groups = [_made_safe(graph, group, groups, stored) for group in groups]
    return _in_order(stored, groups)


def _must_be_stored(nodes: Sequence[Node], consumers: Mapping[Node, list[Node]]) -> set[Node]:
    stored, depths = set(), defaultdict[Node, int](int)
    for node in nodes:
        if node.operation in FUSIBLE:
            depth = 1 + max(depths[each] for each in node.inputs)
            if depth <= DEEPEST_LOOP and all(_can_fuse(node, each) for each in consumers[node]):
                depths[node] = depth
                continue
        if node.operation not in VIEWS | LEAVES:
            stored.add(node)
    return stored


def _can_fuse(node: Node, consumer: Node) -> bool:
    if consumer.operation in READ_THROUGH_A_LOOP:
        return True
    if consumer.operation not in FUSIBLE or (consumer.operation == "take" and consumer.inputs[0] is node):
        return False
    return node.shape == () or node.shape[:-1] == consumer.shape[:-1]  # Otherwise each row would compute it again.


def _fused(roots: Sequence[Node], stored: set[Node]) -> list[Node]:
    """The nodes that a loop for these roots computes, and the arrays that it reads."""
    return reachable(roots, lambda node: node.operation in FUSIBLE and (node in roots or node not in stored))


def _grouped(updates: Mapping[Node, Node], stored: set[Node]) -> list[Update]:
    """Updates of one shape that have any array in common go in one loop."""
    groups: list[tuple[set[Node], dict[Node, Node]]] = []
    for target, value in updates.items():
        touched = {target, *(node for node in _fused([value], stored) if node.shape == target.shape != ())}
        members = {target: value}
        for other in [group for group in groups if group[0] & touched]:
            groups.remove(other)
            touched, members = touched | other[0], other[1] | members
        groups.append((touched, members))
    return [Update(tuple(members), tuple(members.values())) for _, members in groups]


def _store_where_it_pays(
    nodes: Sequence[Node], consumers: Mapping[Node, list[Node]], groups: Sequence[Update], stored: set[Node]
) -> dict[Node, set[Node | Update]]:
    """Adds to `stored`, and gives the loops or other operations that need each node."""
    loops: dict[Node, set[Node | Update]] = defaultdict(set)
    for group in groups:
        for value in group.values:
            loops[value].add(group)
    ready: dict[Node, int] = {}  # The number of the latest buffer that a node waits for.
    for node in nodes:
        is_passed = node.operation in FUSIBLE | VIEWS | READ_THROUGH_A_LOOP
        ready[node] = max(ready[each] for each in node.inputs) if is_passed else node.number * bool(node.inputs)
    for node in reversed(nodes):
        for consumer in consumers[node]:
            loops[node] |= loops[consumer] if consumer.operation in FUSIBLE and consumer not in stored else {consumer}
        is_shared = len(consumers[node]) > 1 or len(loops[node]) > 1
        if node.operation not in FUSIBLE or node in stored or not node.shape or not is_shared:
            continue
        parts = [each for each in _fused([node], stored) if each.shape]
        operations = [each.operation for each in parts if each.operation in FUSIBLE and each not in stored]
        arrays = sum(each.shape == node.shape and (each in stored or each.operation not in FUSIBLE) for each in parts)
        is_cheap = arrays <= 1 and len(operations) <= CHEAP_OPERATIONS and not _COSTLY.intersection(operations)
        # Images and sequences outgrow the cache, so fetching one costs more than even an activation does.
        is_cheap |= (
            node.ndim > 2 and arrays <= 1 and len(operations) <= IMAGE_OPERATIONS and not REDUCTIONS & {*operations}
        )
        # Such as which pixel won each window of a pool: computed while its inputs are in cache, it then replaces them.
        is_summary = arrays >= 3 and any(isinstance(each, Node) and ready[each] > ready[node] for each in loops[node])
        if is_summary or (len(loops[node]) > 1 and not is_cheap):
            stored.add(node)
    return loops


def _inputs_read(roots: Sequence[Node], stored: set[Node]) -> set[Node]:
    """The buffers that are read at the moment when these nodes are computed."""
    nodes = reachable(roots, lambda node: node not in stored)
    return {node for node in nodes if node in stored or not node.inputs}


def _made_safe(graph: Graph, group: Update, groups: Sequence[Update], stored: set[Node]) -> Update:
    """An update that reads what another one overwrites has its values computed into buffers first."""
    others = {target for other in groups if other is not group for target in other.targets}
    if not others & _inputs_read(group.values, stored):
        return group
    copies = tuple(graph.element_wise("cast", value) for value in group.values)
    stored.update(copies)
    return Update(group.targets, copies)


def _in_order(stored: set[Node], groups: Sequence[Update]) -> list[Node | Update]:
    """As traced, but each update comes as soon as its values are there and nothing needs the old ones."""
    last_read: dict[Node, int] = defaultdict(int)
    for node in stored:
        for each in _inputs_read(node.inputs, stored):
            last_read[each] = max(last_read[each], node.number)
    places: dict[Node | Update, float] = {node: node.number for node in stored}
    for group in groups:
        needed = [node.number for node in _inputs_read(group.values, stored) if node in stored]
        places[group] = max([*needed, *(last_read[target] for target in group.targets)]) + 0.5
    return sorted(places, key=places.__getitem__)
