"""Top activations: the samples and classes that activate each unit most, and the units that matter most to a class."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.responses import dead_units, network_inputs, unit_outputs
from glassnet.checks import check_count
from glassnet.compute import Array, Rows, Samples
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.losses import one_hot
from glassnet.nn.network import Network
from glassnet.tasks.classification import class_numbers


class TopActivations(NamedTuple):
    """For each unit: the mean of its top samples as a flat row in stored units, their number, and if it is dead."""

    means: Array
    counts: Array
    dead: Array


def top_samples(model: Model, inputs: Any, position: int, count: int) -> list[Array]:
    """For each unit of the layer at `position`, the indices of the `count` samples that make it highest, best first.

    A sample that leaves a unit at its lowest does not count. So a ReLU that fires for three samples gets only those
    three, and a dead one gets none.
    """
    check_count("count", count)
    highest: list[Array] = []
    samples: list[Array] = []
    lowest, seen = np.array(np.inf), 0
    for outputs in unit_outputs(model, inputs, position):
        lowest = np.minimum(lowest, outputs.min(axis=0))
        numbers = np.broadcast_to(np.arange(seen, seen + len(outputs)), outputs.T.shape)
        values, numbers = np.hstack([*highest, outputs.T]), np.hstack([*samples, numbers])
        kept = np.argpartition(-values, min(count, values.shape[1]) - 1, axis=1)[:, :count]
        highest, samples = [np.take_along_axis(values, kept, 1)], [np.take_along_axis(numbers, kept, 1)]
        seen += len(outputs)
    return [
        numbers[np.lexsort((numbers, -values))][: np.count_nonzero(values > floor)]
        for values, numbers, floor in zip(highest[0], samples[0], lowest, strict=True)
    ]


def top_activations(model: Model, inputs: Array, position: int, count: int) -> TopActivations:
    """Averages each unit's `top_samples`. A unit that has none gets zeros."""
    chosen = top_samples(model, inputs, position, count)
    means = np.zeros((len(chosen), model.network.input_size), np.float32)
    for unit, samples in enumerate(chosen):
        if len(samples):
            means[unit] = inputs[samples].mean(axis=0, dtype=np.float32).ravel()
    return TopActivations(means, np.array([len(samples) for samples in chosen]), dead_units(model, inputs, position))


def class_means(model: Model, split: Split, position: int) -> Array:
    """Each unit's mean output for each of the model's classes, as (classes, units). A class with no samples has NaN."""
    if not model.task.has_classes:
        raise InputError(f"A {model.task.name} model has no classes.")
    true, seen = class_numbers(split.labels, model.classes), 0
    for outputs in unit_outputs(model, split.inputs, position):
        if not seen:
            sums = np.zeros((len(model.classes), outputs.shape[1]))
        np.add.at(sums, true[seen : seen + len(outputs)], outputs.astype(float))
        seen += len(outputs)
    counts = np.bincount(true, minlength=len(sums))
    return sums / np.where(counts, counts, np.nan)[:, None]


def effective_weights(model: Model, inputs: Any, position: int, outputs: Sequence[int] = ()) -> Array:
    """How much each output rises when a unit of the layer at `position` rises by 1, as (units, outputs).

    It is the gradient's mean over these samples, so for the last hidden layer it is just the last layer's weights.
    A filter's whole map rises together. Each output takes a pass of its own, so `outputs` may name only some.
    """
    rows, query = network_inputs(model, inputs), _unit_gradients(position)
    means = []
    for output in outputs or range(model.network.output_size):
        (gradients,) = inference.predict(model.network, query, Rows(rows), np.full(len(rows), output)).results
        means.append(gradients.mean(axis=0, dtype=float))
    return np.transpose(means)


@cache  # The same query is then the same object, and finds its compiled program again.
def _unit_gradients(position: int) -> inference.Query:
    def query(network: Network, samples: Samples) -> list[Array]:
        forward = inference.Pass(network, samples, wanted=["X"])
        forward.backward(dZ=one_hot(samples.targets, forward.Z))
        dY = forward.at_layers("dY")[position]
        return [dY.reshape(len(dY), -1, dY.shape[-1]).sum(axis=1)]

    return query


def class_effects(weights: Array, means: Array, number: int) -> Array:
    """From a class's weights and `class_means`, what each unit adds to its score on its samples, or takes on others'.

    A deeper unit that seldom fires can have a large weight, and yet play no part.
    """
    if np.isnan(means[number]).any():  # The class has no samples.
        return weights
    others = np.nansum(np.delete(means, number, axis=0), axis=0)
    return weights * np.where(weights > 0, means[number], others).clip(0)


def top_units(weights: Array, count: int, dead: Array | None = None) -> tuple[Array, Array]:
    """From one class's column of weights, the units with the most positive ones and those with the most negative.

    Either list may be shorter than `count`. Dead units are passed over, as their weights tell no samples apart.
    """
    weights = weights if dead is None else np.where(dead, 0, weights)
    positive, negative = (np.argsort(signed, kind="stable")[:count] for signed in (-weights, weights))
    return positive[weights[positive] > 0], negative[weights[negative] < 0]
