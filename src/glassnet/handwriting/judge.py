"""The shipped network. Besides the ten digits it knows "not one digit", and so can say where digits begin and end."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from glassnet.compute import Array
from glassnet.handwriting.pieces import Piece
from glassnet.model.model import Model
from glassnet.model.storage import load

NOT_A_DIGIT = 10
_known: WeakKeyDictionary[Piece, Array] = WeakKeyDictionary()


@cache
def shipped_model() -> Model:
    return load(Path(__file__).with_name("reader.safetensors"))


def probabilities(pieces: Sequence[Piece]) -> Array:
    """A row for each piece. Several stages ask about the same one, so its row is kept for as long as it lives."""
    if new := [each for each in pieces if each not in _known]:
        _known.update(zip(new, shipped_model().probabilities(np.array([each.pixels for each in new])), strict=True))
    return np.array([_known[each] for each in pieces]).reshape(-1, NOT_A_DIGIT + 1)


def plain_digits(pieces: Sequence[Piece]) -> list[Piece]:
    """Those that are surely digits. A 1 never counts, as any scratch looks like one."""
    best = np.delete(probabilities(pieces), [1, NOT_A_DIGIT], axis=1).max(axis=1)
    return [piece for piece, chance in zip(pieces, best, strict=True) if chance > 0.8]


def strangeness(pieces: Sequence[Piece]) -> Array:
    """For each piece, minus the log of its likeliest digit's probability: near 0 for a clear digit."""
    return -np.log(probabilities(pieces)[:, :NOT_A_DIGIT].max(axis=1) + 1e-3)
