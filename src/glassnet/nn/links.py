"""Joins layers in a row: works out each one's shapes, and names its arrays."""

import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.errors import InputError
from glassnet.nn.layer import Layer
from glassnet.seeds import stream


class Link(NamedTuple):
    """A layer in its place in a network. Shapes are those of one sample."""

    layer: Layer
    input_shape: Shape
    output_shape: Shape
    names: dict[str, str]  # From the layer's name for a parameter to the network's: W → W2.
    statistics: dict[str, str]


def _as_taken(shape: Shape, takes: str) -> Shape:
    if takes == "rows":
        return (math.prod(shape),)
    if takes == "images" and len(shape) not in (2, 3):
        raise InputError("It takes images, (height, width) or (height, width, channels).")
    return (*shape, 1) if takes == "images" and len(shape) == 2 else shape


def link_layers(
    layers: Sequence[Layer], shape: Shape, seed: int
) -> tuple[list[Link], dict[str, Array], dict[str, Array]]:
    """The links, the initial parameters and the initial statistics."""
    links: list[Link] = []
    parameters: dict[str, Array] = {}
    statistics: dict[str, Array] = {}
    numbers = count(1)
    first_to_care = next((layer.takes for layer in layers if layer.takes != "either"), "either")
    if first_to_care == "rows" or len(shape) == 2:
        shape = _as_taken(shape, "images" if first_to_care == "images" else "rows")
    if first_to_care == "images" and len(shape) == 3 and shape[0] in (1, 3) and shape[1] == shape[2] > 4:
        raise InputError(f"Images of shape {shape} seem to have their channels first. Use np.moveaxis(images, 1, -1).")
    for position, layer in enumerate(layers, start=1):
        try:
            shape = _as_taken(shape, layer.takes)
            output_shape = tuple(np.atleast_1d(layer.output_shape(shape)).tolist())
            own = (
                layer.initial_parameters(shape, stream(seed, "weights", len(parameters))),
                layer.initial_statistics(shape),
            )
        except InputError as error:
            raise InputError(f"Layer {position}, {layer}, does not fit its input of shape {shape}. {error}") from error
        number = next(numbers) if any(own) else 0
        names = [{name: f"{name}{'_' * name[-1].isdigit()}{number}" for name in arrays} for arrays in own]
        parameters |= {names[0][name]: value for name, value in own[0].items()}
        statistics |= {names[1][name]: value for name, value in own[1].items()}
        links.append(Link(layer, shape, output_shape, names[0], names[1]))
        shape = output_shape
    return links, parameters, statistics
