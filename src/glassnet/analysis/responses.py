"""How units answer real samples. Working memory does not grow with the number of samples."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.model.model import Model

SLICE_NUMBERS = 2_000_000


class Excitement(NamedTuple):
    """For each unit, the mean of the samples that excite it most, as a flat row in stored units, and their number."""

    means: Array
    counts: Array

    @property
    def dead(self) -> Array:
        return self.counts == 0


def dead_units(model: Model, inputs: Array, position: int) -> Array:
    """Whether each output of the layer at `position` is the same for all these samples."""
    varies, first = np.array(False), None
    for outputs in _outputs(model, inputs, position):
        first = outputs[0].copy() if first is None else first
        varies = varies | (outputs != first).any(axis=0)
        if varies.all():
            break
    return ~varies


def excitement(model: Model, inputs: Array, position: int, count: int) -> Excitement:
    """Averages, for each output of the layer at `position`, the `count` samples that make it highest.

    A sample that leaves a unit at its lowest does not excite it. So a ReLU that fires for three samples gets the mean
    of those three, and a dead one gets zeros.
    """
    units = math.prod(model.network.links[position].output_shape)
    highest, samples = np.empty((units, 0), model.network.dtype), np.empty((units, 0), np.intp)
    lowest, seen = np.full(units, np.inf), 0
    for outputs in _outputs(model, inputs, position):
        lowest = np.minimum(lowest, outputs.min(axis=0))
        numbers = np.broadcast_to(np.arange(seen, seen + len(outputs)), outputs.T.shape)
        highest, samples = np.hstack([highest, outputs.T]), np.hstack([samples, numbers])
        kept = np.argpartition(-highest, min(count, highest.shape[1]) - 1, axis=1)[:, :count]
        highest, samples = np.take_along_axis(highest, kept, 1), np.take_along_axis(samples, kept, 1)
        seen += len(outputs)
    excites = highest > lowest[:, None]
    means = np.zeros((units, model.network.input_size), np.float32)
    for unit in np.flatnonzero(excites.any(axis=1)):
        means[unit] = inputs[samples[unit, excites[unit]]].mean(axis=0, dtype=np.float32).ravel()
    return Excitement(means, excites.sum(axis=1))


def _outputs(model: Model, inputs: Array, position: int) -> Iterator[Array]:
    per_sample = model.network.input_size + math.prod(model.network.links[position].output_shape)
    slices = min(len(inputs), math.ceil(len(inputs) * per_sample / SLICE_NUMBERS))
    for part in np.array_split(inputs, slices):
        yield model.output(part, position).reshape(len(part), -1)
