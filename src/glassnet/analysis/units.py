"""A network's dense layers and convolutions, and where their units' outputs can be read."""

import math
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from glassnet.analysis.dataflow import INPUT, Dataflow
from glassnet.compute import Shape
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.layer import BoundLayer
from glassnet.nn.network import Network


class WeightedLayer(NamedTuple):
    """A layer whose `kind` is "dense" or "convolution". The uses of a `Shared` one have the same `weights`."""

    weights: str  # Their name, such as W1.
    position: int  # In `network.bound_layers`.
    output_position: int  # Of the layer that gives its finished output, after any activation and pooling.
    is_convolution: bool
    sees_inputs: bool  # Whether each unit has a weight for each input, so that its weights form a picture.


class HiddenLayer(NamedTuple):
    """A dense layer or a convolution whose finished output is not the network's."""

    name: str  # Such as "Convolution 2" or "Hidden layer 1".
    noun: str  # "filter" or "unit".
    weights: str
    output_position: int


def weighted_layers(network: Network) -> list[WeightedLayer]:
    """In the order of their positions."""
    flow, bound_layers = Dataflow(network), network.bound_layers
    found = []
    for position, bound in enumerate(bound_layers):
        if not has_weights(bound):
            continue
        finishing = takewhile(lambda later: _finishes_units(network, bound_layers[later]), flow.after(position))
        is_convolution = bound.layer.kind == "convolution"
        sees_inputs = not is_convolution and _sees_inputs(network, flow, position)
        end = max(finishing, default=position)
        found.append(WeightedLayer(bound.parameters["W"], position, end, is_convolution, sees_inputs))
    return found


def first_member_end(network: Network) -> int:
    """The position at which an ensemble's first member ends, or else the network. The other members are no deeper."""
    first, count = network.layers[0], len(network.bound_layers)
    return (count - 1) // first.size if len(network.layers) == 1 and isinstance(first, Ensemble) else count


def has_weights(bound: BoundLayer) -> bool:
    return bound.layer.kind in ("dense", "convolution") and "W" in bound.parameters


def keeps_units(network: Network, bound: BoundLayer) -> bool:
    """Whether each unit or channel of the layer's input stays apart from the others."""
    if bound.children:
        return False
    if bound.layer.kind == "other":  # It does not say, so it is taken for an activation unless it clearly is none.
        has_matrix = any(network.parameters[name].ndim > 1 for name in bound.parameters.values())
        return bound.output_shape[-1] == bound.input_shape[-1] and not has_matrix
    return bound.layer.kind in ("activation", "pooling", "normalisation", "dropout", "reshape")


def _finishes_units(network: Network, bound: BoundLayer) -> bool:
    """Pooling may shrink a convolution's maps, but flattened ones are no longer its output."""
    return keeps_units(network, bound) and len(bound.output_shape) == len(bound.given_shape)


def _sees_inputs(network: Network, flow: Dataflow, position: int) -> bool:
    for source in flow.before(position):
        if source == INPUT:
            return True
        bound = network.bound_layers[source]
        if not keeps_units(network, bound) or math.prod(bound.output_shape) != network.input_size:
            break
    return False


def convolutions(network: Network) -> list[WeightedLayer]:
    return [layer for layer in weighted_layers(network) if layer.is_convolution]


def unit_layers(network: Network) -> list[WeightedLayer]:
    """The dense layers."""
    return [layer for layer in weighted_layers(network) if not layer.is_convolution]


def class_layer(network: Network) -> WeightedLayer | None:
    """The dense layer that has a unit for each class. A network that ends with a container has none."""
    last = len(network.bound_layers) - 1
    return next((layer for layer in unit_layers(network) if layer.output_position == last), None)


def hidden_layers(network: Network) -> list[HiddenLayer]:
    """In the order of their positions."""
    flow = Dataflow(network)

    def named(kind: str, noun: str, layers: list[WeightedLayer]) -> Iterator[HiddenLayer]:
        for number, layer in enumerate(layers, 1):
            _, branch = flow.container_of(layer.position) or (None, "")  # Side by side, a later layer is no deeper.
            name = f"{kind} {number} in {branch}" if branch else f"{kind} {number}"
            if branch.startswith("member") and layer.output_position not in flow.successors:
                name = f"Output of {branch}"
            yield HiddenLayer(name, noun, layer.weights, layer.output_position)

    found = list(named("Convolution", "filter", convolutions(network)))
    found += named("Dense layer" if found else "Hidden layer", "unit", unit_layers(network))
    hidden = [layer for layer in found if layer.output_position < len(network.bound_layers) - 1]
    return sorted(hidden, key=lambda layer: layer.output_position)


def maps_before(network: Network, position: int) -> Shape | None:
    """The shape of the feature maps that the layer at `position` reads, flattened or pooled to a number each."""
    size = math.prod(network.bound_layers[position].input_shape)
    for source in takewhile(lambda source: source != INPUT, Dataflow(network).before(position)):
        bound = network.bound_layers[source]
        if len(shape := bound.output_shape) == 3:
            return shape if size in (math.prod(shape), shape[2]) else None
        if not keeps_units(network, bound):
            break
    return None
