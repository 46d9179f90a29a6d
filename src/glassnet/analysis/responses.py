"""Layers' outputs for real samples. Working memory does not grow with the number of samples."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from glassnet.analysis.units import weighted_layers
from glassnet.compute import Array, LazyRows
from glassnet.errors import InputError
from glassnet.model.model import Model

SLICE_NUMBERS = 2_000_000


def slice_size(numbers: int) -> int:
    """How many samples to work on at a time, if each takes so many numbers."""
    return max(1, SLICE_NUMBERS // numbers)


def network_inputs(model: Model, inputs: Any) -> Array:
    """Flat rows as the network gets them: pixels from 0 to 1, or a table's standardised numbers and categories."""
    rows = model.rows(inputs)
    rows = rows.dense(range(len(rows))) if isinstance(rows, LazyRows) else rows
    return np.multiply(rows.values, rows.scale, dtype=model.network.dtype)


def sliced_outputs(model: Model, inputs: Any, position: int | None) -> Iterator[Array]:
    """The output of the layer at `position`, or with None the network's input, for some samples at a time."""
    stored, network = model.stored(inputs), model.network
    numbers = network.input_size if position is None else math.prod(network.bound_layers[position].output_shape)
    if model.encoder.has_columns:  # A table's rows are copied to be standardised. Images are read in place.
        numbers += network.input_size
    size = slice_size(numbers)
    for start in range(0, len(stored), size):
        part = stored[start : start + size]
        yield network_inputs(model, part) if position is None else model.output(part, position)


def unit_outputs(model: Model, inputs: Any, position: int) -> Iterator[Array]:
    """The same as (samples, units). A filter's output is the mean of its map, and a `Linear` unit's of its sequence."""
    for outputs in sliced_outputs(model, inputs, position):
        places = outputs.reshape(len(outputs), -1, outputs.shape[-1])
        yield outputs if outputs.ndim == 2 else np.einsum("npu->nu", places) / places.shape[1]  # Quicker than mean.


def confidences(model: Model, inputs: Any) -> Array:
    """The probability of each sample's answer."""
    _, found = model.predict_with_confidence(inputs)
    if found is None:
        raise InputError(f"A {model.task.name} model gives no probabilities.")
    return found


def dead_units(model: Model, inputs: Any, position: int) -> Array:
    """Whether each unit whose finished output is at `position` is dead: it fires for none of these samples.

    A unit that does not fire gives exactly 0, as a ReLU does. One whose output merely stays the same is not dead:
    it still passes a gradient back, and its inputs may have faded to less than float32 can tell apart.
    """
    is_dead = _always_zero(model, inputs, position)
    layer = next((each for each in weighted_layers(model.network) if each.output_position == position), None)
    for earlier in range(layer.position + 1, position) if layer else ():
        if model.network.bound_layers[earlier + 1].parameters:  # Its parameters, such as BatchNorm's, can shift a 0.
            is_dead |= _always_zero(model, inputs, earlier)
    return is_dead


def _always_zero(model: Model, inputs: Any, position: int) -> Array:
    slices = unit_outputs(model, inputs, position)
    is_zero = (next(slices) == 0).all(axis=0)
    while is_zero.any() and (outputs := next(slices, None)) is not None:
        is_zero &= (outputs == 0).all(axis=0)
    return is_zero
