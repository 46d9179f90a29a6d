"""Reads the digits in a picture."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from glassnet.compute import Array
from glassnet.handwriting.ink import Ink, find_ink
from glassnet.handwriting.judge import are_plain_digits, strangeness
from glassnet.handwriting.marks import UNKNOWN
from glassnet.handwriting.naming import answers, image_shape
from glassnet.handwriting.normalise import like_mnist
from glassnet.handwriting.page import Glyph, Rows, find_rows
from glassnet.handwriting.paper import ink_shades
from glassnet.handwriting.photo import Source, as_picture, at_working_size
from glassnet.handwriting.pieces import Piece
from glassnet.handwriting.reading import Box, Character, Reading, TextLine
from glassnet.model.model import Model
from glassnet.model.storage import load


def read_digits(source: Source, single: bool = False, model: Model | Path | str | None = None) -> Reading:
    """Reads a photo, scan or drawing, given as a path, a file's bytes, a Pillow image or an array.

    `single` says that it holds one digit. `model`, or a run folder, names the digits in place of the shipped reader.
    """
    model = load(model) if isinstance(model, Path | str) else model
    if model:
        image_shape(model)
    whole = as_picture(source)
    picture = at_working_size(whole)
    ink, rows = _writing(picture, single)
    digits = [glyph for row in rows for glyph in row if not glyph.mark]
    images = [_upright(glyph) for glyph in digits]
    named = dict(zip(digits, zip(images, answers(np.array(images), model), strict=True), strict=True))
    kept = np.zeros(ink.darkness.shape, np.float32)

    def character(glyph: Glyph) -> Character:
        kept[glyph.piece.place] += glyph.piece.ink
        box = _box(glyph.piece, whole.width / picture.width, whole.height / picture.height)
        if glyph.mark:
            return Character(".", box, 0.5, True) if glyph.mark == UNKNOWN else Character(glyph.mark, box, 1.0, False)
        image, answer = named[glyph]
        return Character(answer.text, box, answer.confidence, answer.doubtful, image, answer.probabilities)

    lines = [TextLine([character(glyph) for glyph in row]) for row in rows]
    return Reading(lines, picture, whole.size, ink.darkness, kept)


def single_digit(source: Source) -> Array | None:
    """The one digit in a picture as (28, 28) bytes like MNIST's, or None for bare paper."""
    _, rows = _writing(at_working_size(as_picture(source)), single=True)
    return like_mnist(rows[0][0].piece.ink) if rows else None


def _writing(picture: Image.Image, single: bool) -> tuple[Ink, Rows]:
    """If it is unclear whether the ink is dark or light, the less likely shade is tried too, and must prove better."""
    inks = [find_ink(picture, is_light) for is_light in ink_shades(picture)]
    first, *others = ((ink, find_rows(ink, single)) for ink in inks)
    for other in others:
        if are_plain_digits(_digits(other[1])).any() and _clear_ink(*other) > 1.2 * _clear_ink(*first):
            return other
    return first


def _digits(rows: Rows) -> list[Piece]:
    return [glyph.piece for row in rows for glyph in row if not glyph.mark]


def _clear_ink(ink: Ink, rows: Rows) -> float:
    """The length of the strokes that read as digits, weighted by their darkness."""
    pieces = _digits(rows)
    return float(np.exp(-strangeness(pieces)) @ [each.length * each.mean_of(ink.darkness) for each in pieces])


def _upright(glyph: Glyph) -> Array:
    """A steep line means a turned page, whose digits lean with it."""
    ink = glyph.piece.ink
    if abs(glyph.slope) > 0.12:
        angle = math.degrees(math.atan(glyph.slope))
        ink = np.asarray(Image.fromarray(ink).rotate(0.7 * angle, Image.Resampling.BILINEAR, expand=True))
    return like_mnist(ink)


def _box(piece: Piece, across: float, down: float) -> Box:
    return Box(
        int(piece.left * across), int(piece.top * down), math.ceil(piece.right * across), math.ceil(piece.bottom * down)
    )
