"""Asks a model which digit each picture is, and decides which answers to doubt."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.handwriting.judge import NOT_A_DIGIT, shipped_model
from glassnet.handwriting.normalise import SIDE, resized
from glassnet.model.model import Model

SURE = 0.85  # Of the most confidence that the model was trained to have.
SURE_OF_CUT = 0.97  # More, for a digit cut from a neighbour: the cut was chosen to look convincing.


class Answer(NamedTuple):
    text: str
    confidence: float
    doubtful: bool
    probabilities: dict[str, float]


def image_shape(model: Model) -> tuple[int, int, int]:
    """The height, width and channels of the pictures that a model takes. A flat input must be a square."""
    shape = model.network.input_shape
    if len(shape) == 1 and (side := round(shape[0] ** 0.5)) ** 2 == shape[0]:
        shape = (side, side)
    height, width, channels = (*shape, 1, 1)[:3]
    if not model.scaling.is_pixels or height != width or height < 8 or channels not in (1, 3):
        raise InputError(
            f"This model cannot read handwriting: it takes {'pixels' if model.scaling.is_pixels else 'numbers'} of "
            f"shape {model.network.input_shape}. Use one that classifies square images like MNIST's, or the shipped one."
        )
    return height, width, channels


def _as_inputs(images: Array, model: Model) -> Array:
    height, width, channels = image_shape(model)
    if height != SIDE:
        images = np.array([resized(each, height, width) for each in images])
    scaled = images[..., None].repeat(channels, axis=3) * np.float32(model.scaling.high / 255)
    return scaled.reshape(len(images), *model.network.input_shape)


def _highest_confidence(model: Model) -> float:
    """Label smoothing teaches a model to hold back a share of its confidence."""
    smoothing = getattr(model.network.loss_function, "smoothing", 0.0)
    return 1 - smoothing + smoothing / len(model.classes)


def answers(images: Array, are_cut: list[bool], model: Model | None) -> list[Answer]:
    if not len(images):
        return []
    reader = model or shipped_model()
    chances = reader.probabilities(_as_inputs(images, reader))
    names = [str(each) for each in reader.classes.tolist()] if model else [*"0123456789", "other"]
    best = (chances if model else chances[:, :NOT_A_DIGIT]).argmax(axis=1)
    confidences = chances[np.arange(len(images)), best]
    are_doubtful = confidences < np.where(are_cut, SURE_OF_CUT, SURE) * _highest_confidence(reader)
    if model and all(name.isdigit() for name in names):  # Such a model would call any shape a digit.
        are_doubtful |= shipped_model().probabilities(images)[:, NOT_A_DIGIT] > 0.5
    return [
        Answer(names[number], float(row[number]), bool(is_doubtful), dict(zip(names, row.tolist(), strict=True)))
        for number, row, is_doubtful in zip(best, chances, are_doubtful, strict=True)
    ]
