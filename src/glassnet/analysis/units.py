"""A network's layers of units, and what their weights say."""

import math
from typing import NamedTuple

import numpy as np

from glassnet.analysis.convolutions import stages
from glassnet.compute import Array
from glassnet.nn.network import Network


class UnitLayer(NamedTuple):
    """A layer with an (inputs, units) matrix: a dense one, or a user's own like it."""

    weights: str  # The matrix's name, such as W1.
    position: int  # Among all the network's layers.
    output_position: int  # Of the layer whose output is these units' answer, after their activation.
    sees_inputs: bool  # Whether it has a weight for each input, so that a unit's weights form a picture.


class HiddenLayer(NamedTuple):
    """A convolution, or a layer of units that is not the last."""

    name: str  # Such as "Convolution 2" or "Hidden layer 1".
    noun: str  # "filter" or "unit".
    weights: str
    output_position: int


def unit_layers(network: Network) -> list[UnitLayer]:
    links = network.links
    matrices = {
        position: name
        for position, link in enumerate(links)
        for name in reversed(link.names.values())
        if network.parameters[name].shape == (*link.input_shape, *link.output_shape) and len(link.output_shape) == 1
    }
    layers: list[UnitLayer] = []
    mixing = [*matrices, *(stage.position for stage in stages(network))]
    for position, name in matrices.items():
        end = position
        while (
            end + 1 < len(links) and end + 1 not in matrices and links[end + 1].output_shape == links[end].output_shape
        ):
            end += 1
        same_size = all(math.prod(link.output_shape) == network.input_size for link in links[:position])
        layers.append(UnitLayer(name, position, end, sees_inputs=position == min(mixing) and same_size))
    return layers


def class_layer(network: Network) -> UnitLayer | None:
    """The layer that has a unit for each class, if the network ends with one."""
    return next((layer for layer in unit_layers(network) if layer.output_position == len(network.links) - 1), None)


def hidden_layers(network: Network) -> list[HiddenLayer]:
    """In the network's order."""
    found = [
        HiddenLayer(f"Convolution {number}", "filter", stage.weights, stage.output_position)
        for number, stage in enumerate(stages(network), 1)
    ]
    kind = "Dense layer" if found else "Hidden layer"
    found += [
        HiddenLayer(f"{kind} {number}", "unit", layer.weights, layer.output_position)
        for number, layer in enumerate(unit_layers(network), 1)
    ]
    hidden = [layer for layer in found if layer.output_position < len(network.links) - 1]
    return sorted(hidden, key=lambda layer: layer.output_position)


def favourites(weights: Array, count: int, dead: Array | None = None) -> tuple[Array, Array]:
    """From one class's column of weights, the units with the most positive ones and those with the most negative.

    Either list may be shorter than `count`. Dead units are passed over, as their weights tell no samples apart.
    """
    weights = weights if dead is None else np.where(dead, 0, weights)
    liked, disliked = (np.argsort(signed, kind="stable")[:count] for signed in (-weights, weights))
    return liked[weights[liked] > 0], disliked[weights[disliked] < 0]
