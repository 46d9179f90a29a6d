"""Joins layers in a row: works out each one's shapes, and names its arrays."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.errors import InputError
from glassnet.nn.layer import Layer
from glassnet.seeds import stream

MOST_NUMBERS = 100_000_000  # In one sample, at any layer.


class Link(NamedTuple):
    """A layer in its place in a network. Shapes are those of one sample."""

    layer: Layer
    input_shape: Shape
    output_shape: Shape
    names: dict[str, str]  # From the layer's name for a parameter to the network's: W → W2.
    statistics: dict[str, str]


class _Blank(np.random.Generator):
    """For weights that saved ones will replace: it draws nothing, and allows no array larger than any saved."""

    def __init__(self, saved: Mapping[str, Array]) -> None:
        super().__init__(np.random.PCG64(0))
        self._most = max(map(np.size, saved.values()), default=0)

    def standard_normal(self, size: Any = None, *_: Any, **__: Any) -> Any:
        if size is not None and np.prod(size, dtype=float) > self._most:
            raise InputError(f"No saved array has the shape {size}.")
        return np.zeros(size or (), np.float32)


def _as_taken(shape: Shape, takes: str) -> Shape:
    if takes == "rows":
        return (math.prod(shape),)
    if takes == "images" and len(shape) not in (2, 3):
        raise InputError("It takes images, (height, width) or (height, width, channels).")
    return (*shape, 1) if takes == "images" and len(shape) == 2 else shape


def _numbered(names: Iterable[str], number: int) -> dict[str, str]:
    return {name: f"{name}_{number}" if name[-1].isdigit() else f"{name}{number}" for name in names}


def link_layers(
    layers: Sequence[Layer], shape: Shape, seed: int, saved: Mapping[str, Array] | None = None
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
            if max(math.prod(shape), math.prod(output_shape)) > MOST_NUMBERS:
                raise InputError(f"Its output would be {output_shape}, and the limit is {MOST_NUMBERS:,} numbers.")
            rng = stream(seed, "weights", len(parameters)) if saved is None else _Blank(saved)
            own_parameters, own_statistics = layer.initial_parameters(shape, rng), layer.initial_statistics(shape)
        except InputError as error:
            raise InputError(f"Layer {position}, {layer}, does not fit its input of shape {shape}. {error}") from error
        number = next(numbers) if own_parameters or own_statistics else 0
        link = Link(layer, shape, output_shape, _numbered(own_parameters, number), _numbered(own_statistics, number))
        parameters |= {link.names[name]: value for name, value in own_parameters.items()}
        statistics |= {link.statistics[name]: value for name, value in own_statistics.items()}
        links.append(link)
        shape = output_shape
    return links, parameters, statistics
