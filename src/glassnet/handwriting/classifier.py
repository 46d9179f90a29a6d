"""Classifies digits, by the shipped network or the user's model, and decides which answers to doubt.

The shipped network has an eleventh class, "not one digit", so the other stages ask it where digits begin and end.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import digits
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from glassnet.compute import Array
from glassnet.data.pixels import as_square
from glassnet.errors import InputError
from glassnet.handwriting.components import Component
from glassnet.handwriting.normalise import SIDE, resized
from glassnet.model.loading import load
from glassnet.model.model import Model

NOT_A_DIGIT = 10
_known: WeakKeyDictionary[Component, Array] = WeakKeyDictionary()
SURE = 0.85  # Of the most confidence that the model was trained to have.
SURE_OF_CUT = 0.97  # More, for a digit cut from a neighbour: the cut was chosen to look convincing.


@cache
def shipped_model() -> Model:
    return load(Path(__file__).with_name("reader.safetensors"))


def probabilities(components: Sequence[Component]) -> Array:
    """A row for each component. Several stages ask about the same one, so its row is kept for as long as it lives."""
    if new := [each for each in components if each not in _known]:
        _known.update(zip(new, shipped_model().probabilities(np.array([each.pixels for each in new])), strict=True))
    return np.array([_known[each] for each in components]).reshape(-1, NOT_A_DIGIT + 1)


def confident_digits(components: Sequence[Component]) -> list[Component]:
    """The components that are surely digits. A 1 never counts, as any scratch looks like one."""
    best = np.delete(probabilities(components), [1, NOT_A_DIGIT], axis=1).max(axis=1)
    return [component for component, chance in zip(components, best, strict=True) if chance > 0.8]


def surprisal(components: Sequence[Component]) -> Array:
    """For each component, minus the log of its likeliest digit's probability: near 0 for a clear digit."""
    return -np.log(probabilities(components)[:, :NOT_A_DIGIT].max(axis=1) + 1e-3)


class Answer(NamedTuple):
    text: str
    confidence: float
    doubtful: bool
    probabilities: dict[str, float]


def image_format(model: Model) -> tuple[int, int, tuple[float, ...]]:
    """The side, channels and pixel range of the pictures that a model takes. A flat input must be a square."""
    shape, encoder = as_square(model.network.input_shape), model.encoder
    height, width, channels = (*shape, 1, 1)[:3]
    is_square = height == width >= 8 and channels in (1, 3)
    if not (encoder.is_pixels and is_square and model.task.has_classes):
        raise InputError(
            f"This model cannot read handwriting: it is no classifier of square images, and its inputs have the shape "
            f"{model.network.input_shape}. Use one that learnt images like MNIST's, or the shipped reader."
        )
    return height, channels, encoder.pixel_range


def _as_inputs(images: Array, model: Model) -> Array:
    side, channels, (black, white) = image_format(model)
    if side != SIDE:
        images = np.array([resized(each, side, side) for each in images])
    scaled = images[..., None].repeat(channels, axis=3).astype(np.float32) * ((white - black) / 255) + black
    return scaled.reshape(len(images), *model.network.input_shape)


def _highest_confidence(model: Model) -> float:
    """The highest probability that the model was trained to give. It is below 1 with label smoothing."""
    smoothing = getattr(model.network.loss_function, "smoothing", 0.0)
    return 1 - smoothing + smoothing / len(model.classes)


def answers(images: Array, are_cut: list[bool], model: Model | None) -> list[Answer]:
    if not len(images):
        return []
    reader = model or shipped_model()
    chances = reader.probabilities(_as_inputs(images, reader))
    names = [str(each) for each in reader.classes.tolist()] if model else [*digits, "other"]
    best = (chances if model else chances[:, :NOT_A_DIGIT]).argmax(axis=1)
    confidences = chances[np.arange(len(images)), best]
    are_doubtful = confidences < np.where(are_cut, SURE_OF_CUT, SURE) * _highest_confidence(reader)
    if model and set(names) <= set(digits):  # It would call any shape a digit, so it gets a second opinion.
        second = shipped_model().probabilities(images)
        are_doubtful |= second[np.arange(len(images)), [int(names[number]) for number in best]] < 0.5
    return [
        Answer(names[number], float(row[number]), bool(is_doubtful), dict(zip(names, row.tolist(), strict=True)))
        for number, row, is_doubtful in zip(best, chances, are_doubtful, strict=True)
    ]
