"""Which layer feeds which, in a network whose layers may be nested. A position is a place in `bound_layers`."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from glassnet.compute import Array
from glassnet.nn.backpropagation import apply
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.layer import BoundLayer, listed
from glassnet.nn.network import Network
from glassnet.seeds import stream

INPUT = -1  # In place of a position: the network's own input.


class Dataflow:
    """The network as chains of layers, in which each layer's output goes to the next and nowhere else.

    `trunk` is the chain from the input to the output, where a container counts as one layer. Each of its children is
    a chain too, in `branches`. `sources` has the position whose output each layer takes, and lacks a layer that is
    given something else by its container.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._positions = {bound: position for position, bound in enumerate(network.bound_layers)}
        self.branches: dict[int, list[list[int]]] = {}
        self.sources: dict[int, int] = {}
        self.successors: dict[int, int] = {}  # The last layer of a chain has none.
        self.trunk = self._add_chain(network.root, INPUT)

    def _add_chain(self, group: BoundLayer, source: int | None) -> list[int]:
        chain = list(self._ungrouped(group))
        self.successors |= dict(pairwise(chain))
        for position in chain:
            if source is not None:
                self.sources[position] = source
            if (bound := self._network.bound_layers[position]).children:
                children = _given_the_input(self._network, bound).items()
                self.branches[position] = sorted(
                    self._add_chain(each, source if is_given else None) for each, is_given in children
                )
            source = position
        return chain

    def _ungrouped(self, bound: BoundLayer) -> Iterator[int]:
        if bound in self._positions:
            yield self._positions[bound]
        else:
            for child in bound.children["layers"]:
                yield from self._ungrouped(child)

    def after(self, position: int) -> Iterator[int]:
        """The rest of a layer's chain."""
        while position in self.successors:
            yield (position := self.successors[position])

    def before(self, position: int) -> Iterator[int]:
        """A layer's source, that one's source, and so on. It ends with `INPUT` if they are all known."""
        while position in self.sources:
            yield (position := self.sources[position])

    def container_of(self, position: int) -> tuple[int, str] | None:
        """The position of the container round a layer, and if that has several branches, a name such as "branch 2"."""
        for container, chains in self.branches.items():
            for number, chain in enumerate(chains, 1):
                if position in chain:
                    noun = "member" if isinstance(self._network.bound_layers[container].layer, Ensemble) else "branch"
                    return container, f"{noun} {number}" if len(chains) > 1 else ""
        return None

    def backward_order(self, chain: list[int] | None = None) -> Iterator[int]:
        """The order in which the layers' dX are found: a container needs its children's first."""
        for position in reversed(chain or self.trunk):
            for branch in reversed(self.branches.get(position, [])):
                yield from self.backward_order(branch)
            yield position


class _Recorder:
    """Stands in for a container's child, and keeps the input of each call."""

    def __init__(self, bound: BoundLayer) -> None:
        self.bound = bound
        self.inputs: list[Array] = []

    def forward(self, X: Array) -> Array:
        self.inputs.append(X.copy())
        self.X, self.Y = X, np.ones((len(X), *self.bound.output_shape), X.dtype)
        return self.Y


def _given_the_input(network: Network, container: BoundLayer) -> dict[BoundLayer, bool]:
    """For each child, whether it gets the container's own X. Only the container's code knows, so it is run once."""
    X = stream(0, "dataflow").normal(0, 100, (1, *container.input_shape)).astype(network.dtype)
    children = container.map_children(_Recorder)
    scope = {"X": X.copy(), "training": False, "random": np.full_like(X, 0.5), **container.own_arrays(network)}
    with np.errstate(all="ignore"):
        apply(container.layer, "forward", scope | children, None)
    return {
        child.bound: bool(child.inputs) and all(np.array_equal(each, X) for each in child.inputs)
        for value in children.values()
        for child in listed(value)
    }
