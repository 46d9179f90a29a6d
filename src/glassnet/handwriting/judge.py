"""The shipped network. Besides the ten digits it knows "not one digit", and so can say where digits begin and end."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from glassnet.compute import Array
from glassnet.handwriting.normalise import SIDE, like_mnist
from glassnet.handwriting.pieces import Piece
from glassnet.model.model import Model
from glassnet.model.storage import load

NOT_A_DIGIT = 10


@cache
def shipped_model() -> Model:
    return load(Path(__file__).with_name("reader.safetensors"))


def probabilities(pieces: Sequence[Piece]) -> Array:
    if not pieces:
        return np.zeros((0, NOT_A_DIGIT + 1))
    images = np.array([like_mnist(each.ink) for each in pieces]).reshape(-1, SIDE, SIDE)
    return shipped_model().probabilities(images)


def are_plain_digits(pieces: Sequence[Piece]) -> Array:
    """Which are surely digits. A 1 never counts, as any scratch looks like one."""
    return np.delete(probabilities(pieces), [1, NOT_A_DIGIT], axis=1).max(axis=1) > 0.8


def strangeness(pieces: Sequence[Piece]) -> Array:
    """For each piece, minus the log of its likeliest digit's probability: near 0 for a clear digit."""
    return -np.log(probabilities(pieces)[:, :NOT_A_DIGIT].max(axis=1) + 1e-3)
