"""A network's convolutions, and the feature maps that they make."""

import math
from typing import NamedTuple

from glassnet.compute import Shape
from glassnet.nn.network import Network


class Stage(NamedTuple):
    """A layer with (height, width, channels, filters) weights, and the layers that go on to adjust its maps."""

    weights: str  # Their name, such as W1.
    position: int  # Among all the network's layers.
    output_position: int  # Of the layer that gives the finished maps, after any activation and pooling.


def stages(network: Network) -> list[Stage]:
    links = network.links
    kernels = {
        position: name
        for position, link in enumerate(links)
        for name in reversed(link.names.values())
        if len(link.output_shape) == 3
        and network.parameters[name].shape[2:] == (link.input_shape[-1], link.output_shape[-1])
    }
    found = []
    for position, name in kernels.items():
        end, channels = position, links[position].output_shape[2:]
        while end + 1 < len(links) and end + 1 not in kernels and links[end + 1].output_shape[2:] == channels:
            end += 1
        found.append(Stage(name, position, end))
    return found


def maps_before(network: Network, position: int) -> Shape | None:
    """The shape of the last maps before the layer at `position`, if it gets them flattened or a number for each."""
    size = math.prod(network.links[position].input_shape)
    for link in reversed(network.links[:position]):
        if len(shape := link.output_shape) == 3:
            return shape if size in (math.prod(shape), shape[2]) else None
        if any(network.parameters[name].ndim > 1 for name in link.names.values()):
            break  # A matrix mixes the channels.
    return None
