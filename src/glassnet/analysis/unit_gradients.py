"""The gradient of any unit's or channel's output for the network's input."""

import math
from functools import cache
from typing import Any

import numpy as np

from glassnet.analysis.dataflow import Dataflow
from glassnet.analysis.responses import network_inputs
from glassnet.checks import check_count
from glassnet.compute import Array, Rows, Samples
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.backpropagation import LayerContext, Tape
from glassnet.nn.network import Network


def unit_gradients(model: Model, samples: Any, position: int, unit: int) -> Array:
    """For each sample, the gradient of one unit of `network.bound_layers[position]`, shaped like the network's input.

    A channel's output is the mean of its map. The gradient is for the inputs as the network gets them, such as pixels
    from 0 to 1.
    """
    network, rows = model.network, network_inputs(model, samples)
    position = checked_position(network, position, [unit])
    return gradients_of(network, rows, position, np.full(len(rows), unit)).reshape(-1, *network.input_shape)


def checked_position(network: Network, position: int, units: Any) -> int:
    """The position from 0, if the layer there has these units."""
    count = len(network.bound_layers)
    if network.takes == "tokens":
        raise InputError("A gradient needs inputs that can change gradually, and tokens cannot.")
    if not isinstance(position, int | np.integer) or not -count <= position < count:
        raise InputError(f"The position must be that of one of the {count} layers, not {position}.")
    bound = network.bound_layers[position]
    for unit in units:
        check_count("A unit's number", unit, least=0)
        if unit >= bound.units:
            raise InputError(
                f"The units of {bound.title} are numbered from 0 to {bound.units - 1}, so it has no {unit}."
            )
    return int(position) % count


def gradients_of(network: Network, rows: Array, position: int, units: Array) -> Array:
    """For each row of the network's inputs, the gradient of its own one of `units`."""
    return inference.predict(network, _query(position, _path(network, position)), Rows(rows), units).results[0]


def _path(network: Network, position: int) -> tuple[int, ...]:
    """The outermost layers, as far as the one that is or holds this position. A container follows its children."""
    trunk = Dataflow(network).trunk
    return tuple(trunk[: 1 + int(np.searchsorted(trunk, position))])


@cache  # The same query is then the same object, and finds its compiled program again.
def _query(position: int, path: tuple[int, ...]) -> inference.Query:
    def query(network: Network, samples: Samples) -> list[Array]:
        tape, target = Tape(network, wanted=["X"]), network.bound_layers[position]
        is_chosen = samples.targets[:, None] == np.arange(target.units)
        seed = is_chosen.astype(network.dtype) / math.prod(target.output_shape[:-1])
        seed = seed.reshape(len(seed), *(1 for _ in target.output_shape[:-1]), target.units)

        class Seeded(LayerContext):
            """Backpropagation then starts at the target, however deeply that is nested, with the seed as its dY."""

            def backward(self, dY: Array) -> Array:
                return super().backward(dY.reshape(self.Y.shape) + seed if self.bound is target else dY)

        layers = [Seeded(network.bound_layers[each], tape) for each in path]
        A = samples.X
        for layer in layers:
            A = layer.forward(A)
        dA = np.zeros_like(A)
        for layer in reversed(layers):
            dA = layer.backward(dA)
        return [dA.reshape(samples.X.shape)]

    return query
