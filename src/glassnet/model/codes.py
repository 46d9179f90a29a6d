"""The two halves of an autoencoder: where its code is, and the layers that decode it."""

import math
from collections.abc import Iterator
from itertools import takewhile

from glassnet.errors import InputError
from glassnet.nn.layer import BoundLayer
from glassnet.nn.network import Network


def _trunk(network: Network, group: BoundLayer) -> Iterator[BoundLayer]:
    """The layers that all of the signal passes through. A `Residual` counts as one."""
    for child in group.children["layers"]:
        yield from [child] if child in network.bound_layers else _trunk(network, child)


def _weighted_places(trunk: list[BoundLayer]) -> list[int]:
    return [place for place, bound in enumerate(trunk) if bound.children or "W" in bound.parameters]


def has_code(network: Network) -> bool:
    return len(_weighted_places(list(_trunk(network, network.root)))) > 1


def code_position(network: Network) -> int:
    """The position of the narrowest output between two layers with weights, after any activation of that size."""
    if not has_code(network):
        raise InputError(
            "This network has no code in its middle: that needs one hidden layer that all of it passes through."
        )
    trunk = list(_trunk(network, network.root))
    weighted, sizes = _weighted_places(trunk), [math.prod(bound.output_shape) for bound in trunk]
    first = min(range(weighted[0], weighted[-1]), key=sizes.__getitem__)

    def finishes_code(place: int) -> bool:
        return place not in weighted and trunk[place].output_shape == trunk[first].output_shape

    last = max(takewhile(finishes_code, range(first + 1, len(trunk))), default=first)
    return network.bound_layers.index(trunk[last])


def decoder(network: Network) -> Network:
    """The layers after the code as a network of their own, with a copy of their weights."""
    position, trunk = code_position(network), list(_trunk(network, network.root))
    code = network.bound_layers[position]
    layers = [bound.layer for bound in trunk[trunk.index(code) + 1 :]]
    half = Network(layers, code.output_shape, network.loss_function, dtype=network.dtype)
    for new, old in zip(half.bound_layers, network.bound_layers[position + 1 :], strict=True):
        arrays = old.own_arrays(network)
        for name, array in new.own_arrays(half).items():
            array[...] = arrays[name]
    return half
