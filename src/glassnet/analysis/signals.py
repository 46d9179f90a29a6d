"""How strong the signal is at each layer: the activations on the way forward, and the gradient on the way back."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from glassnet import compute
from glassnet.analysis.responses import SLICE_NUMBERS
from glassnet.analysis.units import first_member_end, weighted_layers
from glassnet.compute import Array, Samples
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.network import Network
from glassnet.seeds import stream

FEWEST_SAMPLES, MOST_SAMPLES = 4, 128
_DRAWN_FROM = 10_000  # Samples, or characters of a text.


class Signals(NamedTuple):
    """An entry for each dense layer and convolution, from the first to the last. Of an ensemble, its first member's."""

    weights: list[str]  # Their names, such as W1.
    activations: Array  # The root mean square of its output, after any activation and pooling.
    gradient_norms: Array  # The Euclidean length of the mean loss's gradient for its weights.


def layer_signals(model: Model, samples: Split, seed: int | None = None) -> Signals:
    """On one batch of the samples, as in a training step. With a `seed`, for new random weights drawn from that."""
    network = model.network
    if seed is not None:
        network = Network(network.layers, network.input_shape, network.loss_function, seed, network.dtype)
    room = 2 * SLICE_NUMBERS // sum(map(math.prod, network.shapes))
    rows, targets = model.examples(samples.some(_DRAWN_FROM), for_training=True)
    chosen = stream(0, "signals").permutation(len(rows))[: np.clip(room, FEWEST_SAMPLES, MOST_SAMPLES)]
    X, T = rows.take(chosen, network.dtype), targets[chosen]
    layers = [layer for layer in weighted_layers(network) if layer.position < first_member_end(network)]
    names = [layer.weights for layer in layers]

    def query(network: Network, samples: Samples, key: int) -> list[Array]:
        forward = inference.Pass(network, samples, key, wanted=names)
        forward.backward()
        outputs = forward.at_layers("Y")
        finished = [outputs[layer.output_position] for layer in layers]
        activations = [norm(each) / math.sqrt(each.size) for each in finished]
        return [np.array(activations), np.array([norm(each) for each in forward.gradients(names)])]

    with compute.eager():  # One batch is over before it could be compiled.
        return Signals(names, *inference.run(network, query, network.batch(X, T), 0))


def some_gradients(network: Network, X: Array, T: Array, names: tuple[str, ...]) -> list[Array]:
    """For only these parameters, which saves the time and memory of the others."""
    return [np.asarray(each) for each in inference.run(network, _gradients(names), network.batch(X, T))]


@cache  # The same query is then the same object, and finds its compiled program again.
def _gradients(names: tuple[str, ...]) -> inference.Query:
    def query(network: Network, samples: Samples, key: None) -> list[Array]:
        forward = inference.Pass(network, samples, wanted=names)
        forward.backward()
        return forward.gradients(names)

    return query


def norm(values: Array) -> float:
    """In float64, as the squares of a faint gradient are too small for float32. einsum needs no copy for that."""
    return math.sqrt(np.einsum("i,i", values.ravel(), values.ravel(), dtype=float))
