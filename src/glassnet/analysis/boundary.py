"""A model's answer, and each unit's output, at every point of a plane."""

from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.units import hidden_layers
from glassnet.compute import Array
from glassnet.model.model import Model


class AnswerMap(NamedTuple):
    """For each point. Of several quantities or yes/no labels, it is the first one's."""

    answers: Array  # A class's position in `model.classes`, 0 or 1 for no or yes, or a quantity.
    margins: Array | None  # How far the answer's probability is above the next one's. It is 0 on the boundary.


def grid(low: Any, high: Any, side: int) -> Array:
    """The middles of side × side cells between two corners, as (x, y) rows, in a picture's order: top row first."""
    shares = (np.arange(side) + 0.5) / side
    across, up = np.meshgrid(shares, shares[::-1])
    return low + np.column_stack([across.ravel(), up.ravel()]) * np.subtract(high, low)


def answer_map(model: Model, inputs: Any) -> AnswerMap:
    if not model.task.has_probabilities:
        answers = model.predict(inputs)
        return AnswerMap(answers.reshape(len(answers), -1)[:, 0], None)
    probabilities = model.probabilities(inputs)
    if not model.task.has_classes:
        probabilities = np.column_stack([1 - probabilities[:, 0], probabilities[:, 0]])
    ranked = np.sort(probabilities, axis=1)
    return AnswerMap(probabilities.argmax(axis=1), ranked[:, -1] - ranked[:, -2])


def unit_maps(model: Model, inputs: Any) -> list[Array]:
    """(units, points) for each hidden layer, after its activation, and then for the network's own outputs."""
    outputs = model.outputs(inputs)
    return [outputs[at].T for at in (*(layer.output_position for layer in hidden_layers(model.network)), -1)]
