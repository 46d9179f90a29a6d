"""How alike two layers' representations are, by linear centred kernel alignment (CKA; Kornblith and others, 2019)."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from glassnet.analysis.dataflow import Dataflow
from glassnet.analysis.responses import slice_size
from glassnet.analysis.units import hidden_layers
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.network import Network
from glassnet.seeds import stream

FEWEST_SAMPLES = 4  # The unbiased estimate needs so many.
MOST_LAYERS = 8
MOST_FEATURES = 8192  # Of a larger output, so many are drawn at random.


class Layers(NamedTuple):
    """Some layers' names, from first to last, and a row for each from `centred_gram`."""

    names: list[str]
    grams: Array


def centred_gram(X: Array) -> Array:
    """From X of (samples, features), each pair of samples' dot product, centred and scaled to length 1, as a vector.

    The centring leaves out the diagonal (Song and others, 2012). With it, any two wide layers would look alike.
    A layer that gives every sample the same output has NaN.
    """
    n, X = len(X), X - X.mean(axis=0, dtype=float)
    K = X @ X.T
    np.fill_diagonal(K, 0)
    means = K.sum(axis=0) / (n - 2)
    K += means.sum() / (n - 1) - means - means[:, None]
    pairs = K[np.triu_indices(n, 1)]
    return (pairs / (np.linalg.norm(pairs) or np.nan)).astype(np.float32)


def cka(first: Layers, second: Layers) -> Array:
    """A row for each layer of the first. 1 is the same representation, up to rotation and scale, and 0 is unrelated."""
    return np.minimum(first.grams @ second.grams.T, 1)


def _main_layers(network: Network) -> dict[str, int]:
    """The hidden layers and blocks on the way from input to output, and the output, each with its position."""
    flow, bound_layers = Dataflow(network), network.bound_layers
    chain, last = flow.trunk, len(bound_layers) - 1
    if isinstance(bound_layers[last].layer, Ensemble):
        chain = flow.branches[last][0]  # The first member stands for them all.
    ends = {layer.output_position for layer in hidden_layers(network)}
    hidden = [position for position in chain[:-1] if position in ends or position in flow.branches]
    names = {f"{'block' if each in flow.branches else 'layer'} {number}": each for number, each in enumerate(hidden, 1)}
    kept = set(np.linspace(0, len(names) - 1, MOST_LAYERS - 1).round().tolist())
    return {name: each for place, (name, each) in enumerate(names.items()) if place in kept} | {"output": last}


@cache  # The same query is then the same object, and finds its compiled program again.
def _outputs_at(positions: tuple[int, ...]) -> inference.Query:
    def query(network: Network, samples: object) -> list[Array]:
        outputs = inference.outputs(network, samples)  # type: ignore[arg-type]
        return [outputs[position] for position in positions]

    return query


def layers_on(model: Model, samples: Split, count: int) -> Layers:
    """The main layers' responses to the first `count` samples. In a text, each token is a sample."""
    network, named = model.network, _main_layers(model.network)
    shapes = [network.bound_layers[position].output_shape for position in named.values()]
    sizes = [shape[-1] if model.task.has_context else math.prod(shape) for shape in shapes]
    columns = [np.sort(stream(0, "features").permutation(size)[:MOST_FEATURES]) for size in sizes]
    step = len(samples) if model.task.has_context else slice_size(max(sizes))
    parts: list[list[Array]] = [[] for _ in named]
    for start in range(0, count, step):
        rows, _ = model.examples(samples[start : start + step])
        outputs = inference.predict(network, _outputs_at(tuple(named.values())), rows).results
        for part, output, size, kept in zip(parts, outputs, sizes, columns, strict=True):
            part.append(output.reshape(-1, size)[:count, kept])
    return Layers(list(named), np.array([centred_gram(np.concatenate(part)[:count]) for part in parts]))
