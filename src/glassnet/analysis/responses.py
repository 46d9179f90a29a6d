"""How units answer real samples. Working memory does not grow with the number of samples."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from glassnet.compute import Array, SparseRows
from glassnet.data.columns import Columns
from glassnet.model.model import Model

SLICE_NUMBERS = 2_000_000


def slice_size(numbers: int) -> int:
    """How many samples to work on at a time, if each takes so many numbers."""
    return max(1, SLICE_NUMBERS // numbers)


def network_inputs(model: Model, inputs: Any) -> Array:
    """Flat rows as the network gets them: pixels from 0 to 1, or a table's standardised numbers and categories."""
    rows = model.rows(inputs)
    rows = rows.dense(range(len(rows))) if isinstance(rows, SparseRows) else rows
    return np.multiply(rows.values, rows.scale, dtype=model.network.dtype)


def sliced_outputs(model: Model, inputs: Any, position: int | None) -> Iterator[Array]:
    """The output of the layer at `position`, or with None the network's input, for some samples at a time."""
    stored, network = model.stored(inputs), model.network
    numbers = network.input_size if position is None else math.prod(network.links[position].output_shape)
    if isinstance(model.scaling, Columns):  # A table's rows are copied to be standardised. Images are read in place.
        numbers += network.input_size
    size = slice_size(numbers)
    for start in range(0, len(stored), size):
        part = stored[start : start + size]
        yield network_inputs(model, part) if position is None else model.output(part, position)


def unit_outputs(model: Model, inputs: Any, position: int) -> Iterator[Array]:
    """The same as (samples, units). A filter counts as one unit, whose output is the mean of its map."""
    for outputs in sliced_outputs(model, inputs, position):
        yield outputs.mean(axis=(1, 2)) if outputs.ndim == 4 else outputs.reshape(len(outputs), -1)


def dead_units(model: Model, inputs: Any, position: int) -> Array:
    """Whether each unit of the layer at `position` is dead: it gives the same output for all these samples."""
    slices = unit_outputs(model, inputs, position)
    first = next(slices)
    is_dead = (first == first[0]).all(axis=0)
    while is_dead.any() and (outputs := next(slices, None)) is not None:
        is_dead &= (outputs == first[0]).all(axis=0)
    return is_dead
