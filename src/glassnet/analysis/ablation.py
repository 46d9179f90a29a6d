"""Ablation and pruning: what a model does without some of its units, or without its smallest weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.analysis.dataflow import Dataflow
from glassnet.analysis.units import WeightedLayer, has_weights, hidden_layers, keeps_units, weighted_layers
from glassnet.checks import check_number
from glassnet.compute import Array
from glassnet.errors import InputError, unknown
from glassnet.model.model import Model
from glassnet.nn.network import Network

SILENCING_BIASES = (0.0, -1e4)  # Most activations give 0 for the first. Sigmoid, Softplus and Exp do for the second.


def ablated(model: Model, off: Mapping[str, Sequence[int]] | None = None, prune: float = 0.0) -> Model:
    """A copy in which the units in `off`, such as {"W1": [3, 7]}, give 0. A shared unit is off wherever it is used.

    `prune` is the share of each layer's weights that become 0, smallest first. Biases stay.
    """
    check_number("prune", prune)
    if prune > 1:
        raise InputError(f"prune is a share of the weights, from 0 to 1, not {prune}.")
    network = model.network.copy()
    layers, hidden = weighted_layers(network), dict.fromkeys(layer.weights for layer in hidden_layers(network))
    if prune:
        for name in {layer.weights for layer in layers}:
            network.parameters[name] = _pruned(network.parameters[name], prune)
    for name, units in (off or {}).items():
        if name not in hidden:
            raise unknown("hidden layer", name, hidden)
        count, uses = network.parameters[name].shape[-1], [layer for layer in layers if layer.weights == name]
        if not np.isin(units, np.arange(count)).all():
            raise InputError(f"The units of {name} are numbered from 0 to {count - 1}.")
        chosen = np.array(units, np.intp)
        if len(chosen) and not (_cut_outgoing(network, uses, chosen) or _silence(network, uses, chosen)):
            raise InputError(
                f"No change of weights makes only these units of {name} give 0, so they cannot be switched off."
            )
    return replace(model, network=network)


def _cut_outgoing(network: Network, uses: list[WeightedLayer], units: Array) -> bool:
    """Zeroes the next layer's weights for these units, if no other layer reads them. Says whether it could."""
    flow, bound_layers, readers = Dataflow(network), network.bound_layers, []
    for use in uses:
        reader = next((at for at in flow.after(use.position) if not keeps_units(network, bound_layers[at])), None)
        if reader is None or not has_weights(bound_layers[reader]):
            return False
        readers.append(reader)
    if _is_shared_elsewhere(network, readers):
        return False
    for reader in readers:
        outgoing = network.parameters[bound_layers[reader].parameters["W"]]
        # Channels come last, so this one shape serves a convolution, flattened maps and plain units alike.
        outgoing.reshape(-1, bound_layers[uses[0].position].units, outgoing.shape[-1])[:, units] = 0
    return True


def _silence(network: Network, uses: list[WeightedLayer], units: Array) -> bool:
    """Makes the units themselves give 0, for when they feed a shortcut or a container. Says whether it could."""
    positions = [position for use in uses for position in range(use.position, use.output_position + 1)]
    parameters = [each for position in positions for each in network.bound_layers[position].parameters.items()]
    has_units = all(
        network.parameters[name].shape[-1:] == network.parameters[uses[0].weights].shape[-1:] for _, name in parameters
    )
    if not has_units or _is_shared_elsewhere(network, positions):
        return False
    for bias in SILENCING_BIASES:
        for own, name in parameters:
            network.parameters[name][..., units] = bias if own in ("b", "beta") else 0
        outputs = network.outputs(np.zeros((1, *network.input_shape)))  # With no weights, any sample gives the same.
        if not any(outputs[use.output_position][..., units].any() for use in uses):
            return True
    return False


def _is_shared_elsewhere(network: Network, positions: list[int]) -> bool:
    """Whether a layer that is not at these positions uses their parameters too."""
    names = {name for position in positions for name in network.bound_layers[position].parameters.values()}
    others = (bound for position, bound in enumerate(network.bound_layers) if position not in positions)
    return any(names.intersection(bound.parameters.values()) for bound in others)


def _pruned(weights: Array, share: float) -> Array:
    flat, count = weights.flatten(), round(share * weights.size)
    if count:
        flat[np.argpartition(np.abs(flat), count - 1)[:count]] = 0
    return flat.reshape(weights.shape)


def votes(model: Model, inputs: Any, name: str, unit: int) -> Array:
    """How much a hidden unit adds to each output, on average over these samples, compared with switching it off."""
    added = model.output(inputs, -1) - ablated(model, {name: [unit]}).output(inputs, -1)
    return added.reshape(len(added), -1).mean(axis=0)
