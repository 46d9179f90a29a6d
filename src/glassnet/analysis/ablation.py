"""What a model does without some of its units, or without its smallest weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from glassnet.analysis.units import weighted_layers
from glassnet.checks import check_number
from glassnet.compute import Array
from glassnet.errors import InputError, unknown
from glassnet.model.model import Model


def ablated(model: Model, off: Mapping[str, Sequence[int]] | None = None, prune: float = 0.0) -> Model:
    """A copy in which the units in `off`, such as {"W1": [3, 7]}, say nothing to the next layer.

    `prune` is the share of each layer's weights that become 0, smallest first. Biases stay.
    """
    check_number("prune", prune)
    if prune > 1:
        raise InputError(f"prune is a share of the weights, from 0 to 1, not {prune}.")
    network = model.network.copy()
    names, parameters = [layer.weights for layer in weighted_layers(network)], network.parameters
    if prune:
        for name in names:
            parameters[name] = _pruned(parameters[name], prune)
    following = dict(pairwise(names))
    for name, units in (off or {}).items():
        if name not in following:
            raise unknown("hidden layer", name, following)
        count, outgoing = parameters[name].shape[-1], parameters[following[name]]
        if not np.isin(units, np.arange(count)).all():
            raise InputError(f"The units of {name} are numbered from 0 to {count - 1}.")
        # Channels come last, so this one shape serves a convolution, flattened maps and plain units alike.
        by_unit = outgoing.copy().reshape(-1, count, outgoing.shape[-1])
        by_unit[:, np.array(units, np.intp)] = 0
        parameters[following[name]] = by_unit.reshape(outgoing.shape)
    return replace(model, network=network)


def _pruned(weights: Array, share: float) -> Array:
    flat, count = weights.flatten(), round(share * weights.size)
    if count:
        flat[np.argpartition(np.abs(flat), count - 1)[:count]] = 0
    return flat.reshape(weights.shape)


def votes(model: Model, inputs: Any, name: str, unit: int) -> Array:
    """How much a hidden unit adds to each output, on average over these samples, compared with switching it off."""
    added = model.output(inputs, -1) - ablated(model, {name: [unit]}).output(inputs, -1)
    return added.reshape(len(added), -1).mean(axis=0)
