"""Reads the digits in a picture."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from glassnet.compute import Array
from glassnet.handwriting.naming import answers, image_format
from glassnet.handwriting.normalise import like_mnist
from glassnet.handwriting.page import Glyph
from glassnet.handwriting.photo import Source, as_picture, at_working_size
from glassnet.handwriting.pieces import Piece, painted
from glassnet.handwriting.reading import Box, Character, Reading, TextLine
from glassnet.handwriting.search import find_writing
from glassnet.model.model import Model
from glassnet.model.storage import load


def read_digits(source: Source, single: bool = False, model: Model | Path | str | None = None) -> Reading:
    """Reads a photo, scan or drawing, given as a path, a file's bytes, a Pillow image or an array.

    `single` says that it holds one digit. `model`, or a run folder, names the digits in place of the shipped reader.
    """
    model = load(model) if isinstance(model, Path | str) else model
    if model:
        image_format(model)  # Refuses an unsuitable model before any work.
    whole = as_picture(source)
    picture = at_working_size(whole)
    ink, rows = find_writing(picture, single)
    digits = [glyph for row in rows for glyph in row if not glyph.mark]
    images = {glyph: _upright(glyph) for glyph in digits}
    found = answers(np.array([*images.values()]), [glyph.is_cut for glyph in digits], model)
    named = dict(zip(digits, found, strict=True))

    def character(glyph: Glyph) -> Character:
        box = _box(glyph.piece, whole.width / picture.width, whole.height / picture.height)
        if glyph.mark:
            return Character(glyph.mark, box, 0.5 if glyph.is_doubtful else 1.0, glyph.is_doubtful)
        answer = named[glyph]
        is_doubtful = answer.doubtful or glyph.is_doubtful
        return Character(answer.text, box, answer.confidence, is_doubtful, images[glyph], answer.probabilities)

    lines = [TextLine([character(glyph) for glyph in row]) for row in rows]
    kept = painted([glyph.piece for row in rows for glyph in row], ink.darkness.shape)
    return Reading(lines, picture, whole.size, ink.darkness, kept)


def single_digit(source: Source) -> Array | None:
    """The one digit in a picture as (28, 28) bytes like MNIST's, or None for bare paper."""
    _, rows = find_writing(at_working_size(as_picture(source)), single=True)
    return rows[0][0].piece.pixels if rows else None


def _upright(glyph: Glyph) -> Array:
    """A steep line means a turned page, whose digits lean with it."""
    if abs(glyph.slope) < 0.12:
        return glyph.piece.pixels
    angle = 0.7 * math.degrees(math.atan(glyph.slope))  # Not all the way, in case they were written upright.
    return like_mnist(np.asarray(Image.fromarray(glyph.piece.ink).rotate(angle, Image.Resampling.BILINEAR, True)))


def _box(piece: Piece, across: float, down: float) -> Box:
    return Box(
        int(piece.left * across), int(piece.top * down), math.ceil(piece.right * across), math.ceil(piece.bottom * down)
    )
