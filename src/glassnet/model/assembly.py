"""Takes trained networks apart into layers with their arrays, and puts new networks together from those."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.containers import Repeat, Sequential
from glassnet.nn.dropout import Dropout
from glassnet.nn.frozen import Frozen
from glassnet.nn.layer import BoundLayer, Layer, children_of
from glassnet.nn.losses import Loss
from glassnet.nn.more_activations import Identity
from glassnet.nn.network import Network
from glassnet.nn.normalisation import BatchNorm
from glassnet.nn.vision import Scale


class Trained(NamedTuple):
    """A layer apart from its network, with the arrays of each layer in it that has any: W and b, not W2 and b2."""

    layer: Layer
    arrays: Sequence[Mapping[str, Array]] = ()


def numbered(arrays: Iterable[Mapping[str, Array]]) -> dict[str, Array]:
    """The `values` of a network, W1, b1, W2 and so on, from the arrays of each layer that has any, in order."""
    return {
        f"{name}_{number}" if name[-1].isdigit() else f"{name}{number}": array
        for number, own in enumerate(arrays, 1)
        for name, array in own.items()
    }


def assembled(parts: Sequence[Trained], input_shape: Shape, loss: Loss | None = None) -> Network:
    values = numbered(own for part in parts for own in part.arrays)
    return Network([part.layer for part in parts], input_shape, loss, values=values)


def grouped(kind: type[Sequential], parts: Sequence[Trained]) -> Trained:
    return Trained(kind([part.layer for part in parts]), [own for part in parts for own in part.arrays])


def parts_of(network: BoundNetwork) -> list[Trained]:
    """Each of the network's `layers`, with views of its arrays."""
    seen: set[str] = set()
    return [
        Trained(bound.layer, [each.own_arrays(network) for each in _owners(bound, seen)])
        for bound in network.root.children["layers"]
    ]


def blocks_of(network: BoundNetwork) -> list[Trained]:
    """The same as they act in a prediction, with each turn of a `Repeat` apart, and nothing `Frozen`."""
    seen: set[str] = set()

    def blocks(bound: BoundLayer) -> Iterator[Trained]:
        if bound is network.root or type(bound.layer) is Frozen:
            for child in bound.children["layers"]:
                yield from blocks(child)
        elif type(bound.layer) is Repeat:
            parts, size = list(map(fixed, bound.children["layers"])), len(bound.layer.block)
            yield from (grouped(Sequential, parts[start : start + size]) for start in range(0, len(parts), size))
        else:
            yield fixed(bound)

    def fixed(bound: BoundLayer) -> Trained:
        return Trained(_fixed_layer(bound), [_fixed_arrays(each, network) for each in _owners(bound, seen)])

    return list(blocks(network.root))


def _owners(bound: BoundLayer, seen: set[str]) -> Iterator[BoundLayer]:
    """The layers in it that have arrays. Of `Shared` layers, only the first has."""
    for each in bound.walk():
        if names := {*each.parameters.values(), *each.statistics.values()} - seen:
            seen |= names
            yield each


def _fixed_layer(bound: BoundLayer) -> Layer:
    """With fixed statistics, batch normalisation is a `Scale`. Dropout does nothing."""
    layer, children = bound.layer, bound.map_children(_fixed_layer)
    if type(layer) in (BatchNorm, Dropout):
        return Scale() if type(layer) is BatchNorm else Identity()
    if children == children_of(layer):
        return layer
    return Sequential(children["layers"]) if type(layer) is Repeat else replace(layer, **children)  # type: ignore[type-var]


def _fixed_arrays(bound: BoundLayer, network: BoundNetwork) -> dict[str, Array]:
    own = bound.own_arrays(network)
    if type(bound.layer) is not BatchNorm:
        return own
    gamma = own["gamma"] / np.sqrt(own["variance"] + bound.layer.epsilon)
    return {"gamma": gamma, "beta": own["beta"] - gamma * own["mean"]}
