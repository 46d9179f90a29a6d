"""A network's convolutions and layers of units, told by the shapes of their weights."""

import math
from typing import NamedTuple

from glassnet.compute import Shape
from glassnet.nn.network import Network


class WeightedLayer(NamedTuple):
    """It has (height, width, channels, filters) or (inputs, units) weights. It may be a user's own layer."""

    weights: str  # Their name, such as W1.
    position: int  # Among all the network's layers.
    output_position: int  # Of the layer that gives its finished output, after any activation and pooling.
    is_convolution: bool
    sees_inputs: bool  # Whether each unit has a weight for each input, so that its weights form a picture.


class HiddenLayer(NamedTuple):
    """A convolution, or a layer of units that is not the last."""

    name: str  # Such as "Convolution 2" or "Hidden layer 1".
    noun: str  # "filter" or "unit".
    weights: str
    output_position: int


def weighted_layers(network: Network) -> list[WeightedLayer]:
    """The convolutions and the layers of units, in order."""
    links = network.bound_layers
    names = [_weights_at(network, position) for position in range(len(links))]
    layers: list[WeightedLayer] = []
    for position, name in enumerate(names):
        if name is None:
            continue
        shape, end = links[position].output_shape, position
        while end + 1 < len(links) and names[end + 1] is None and _has_same_units(links[end + 1].output_shape, shape):
            end += 1
        is_convolution = len(shape) == 3
        keeps_size = all(math.prod(link.output_shape) == network.input_size for link in links[:position])
        sees_inputs = keeps_size and not layers and not is_convolution
        layers.append(WeightedLayer(name, position, end, is_convolution, sees_inputs))
    return layers


def _weights_at(network: Network, position: int) -> str | None:
    link = network.bound_layers[position]
    for name in link.parameters.values():
        shape = network.parameters[name].shape
        if len(link.output_shape) == 1 and shape == (*link.input_shape, *link.output_shape):
            return name
        if len(link.output_shape) == 3 and shape[2:] == (link.input_shape[-1], link.output_shape[-1]):
            return name
    return None


def _has_same_units(shape: Shape, other: Shape) -> bool:
    """Pooling changes the size of the maps, but not their number."""
    return len(shape) == len(other) and shape[-1] == other[-1]


def convolutions(network: Network) -> list[WeightedLayer]:
    return [layer for layer in weighted_layers(network) if layer.is_convolution]


def unit_layers(network: Network) -> list[WeightedLayer]:
    return [layer for layer in weighted_layers(network) if not layer.is_convolution]


def class_layer(network: Network) -> WeightedLayer | None:
    """The layer that has a unit for each class, if the network ends with one."""
    return next(
        (layer for layer in unit_layers(network) if layer.output_position == len(network.bound_layers) - 1), None
    )


def hidden_layers(network: Network) -> list[HiddenLayer]:
    """In the network's order."""
    found = [
        HiddenLayer(f"Convolution {number}", "filter", layer.weights, layer.output_position)
        for number, layer in enumerate(convolutions(network), 1)
    ]
    kind = "Dense layer" if found else "Hidden layer"
    found += [
        HiddenLayer(f"{kind} {number}", "unit", layer.weights, layer.output_position)
        for number, layer in enumerate(unit_layers(network), 1)
    ]
    hidden = [layer for layer in found if layer.output_position < len(network.bound_layers) - 1]
    return sorted(hidden, key=lambda layer: layer.output_position)


def maps_before(network: Network, position: int) -> Shape | None:
    """The shape of the last maps before the layer at `position`, if it gets them flattened or a number for each."""
    size = math.prod(network.bound_layers[position].input_shape)
    for link in reversed(network.bound_layers[:position]):
        if len(shape := link.output_shape) == 3:
            return shape if size in (math.prod(shape), shape[2]) else None
        if any(network.parameters[name].ndim > 1 for name in link.parameters.values()):
            break  # A matrix mixes the channels.
    return None
