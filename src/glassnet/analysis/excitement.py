"""Which samples, and which classes, excite each unit or filter."""

from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.responses import unit_outputs
from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.model import Model


class Excitement(NamedTuple):
    """For each unit, the mean of the samples that excite it most, as a flat row in stored units, and their number."""

    means: Array
    counts: Array

    @property
    def dead(self) -> Array:
        return self.counts == 0


def top_samples(model: Model, inputs: Any, position: int, count: int) -> list[Array]:
    """For each unit of the layer at `position`, the indices of the `count` samples that make it highest, best first.

    A sample that leaves a unit at its lowest does not excite it. So a ReLU that fires for three samples gets only those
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


def excitement(model: Model, inputs: Array, position: int, count: int) -> Excitement:
    """Averages each unit's `top_samples`. A dead unit gets zeros."""
    chosen = top_samples(model, inputs, position, count)
    means = np.zeros((len(chosen), model.network.input_size), np.float32)
    for unit, samples in enumerate(chosen):
        if len(samples):
            means[unit] = inputs[samples].mean(axis=0, dtype=np.float32).ravel()
    return Excitement(means, np.array([len(samples) for samples in chosen]))


def class_means(model: Model, split: Split, position: int) -> Array:
    """Each unit's mean output for each of the model's classes, as (classes, units). A class with no samples has NaN."""
    if model.is_regression:
        raise InputError("A regression model has no classes.")
    true, seen = model.targets(split.labels), 0
    for outputs in unit_outputs(model, split.inputs, position):
        if not seen:
            sums = np.zeros((len(model.classes), outputs.shape[1]))
        np.add.at(sums, true[seen : seen + len(outputs)], outputs.astype(float))
        seen += len(outputs)
    counts = np.bincount(true, minlength=len(sums))
    return sums / np.where(counts, counts, np.nan)[:, None]
