"""Reads the digits in a picture, given as a file, bytes, a Pillow image or an array."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from glassnet.checks import as_numbers, check_finite
from glassnet.compute import Array
from glassnet.data.pictures import in_8_bits, open_picture, upright_and_opaque
from glassnet.errors import InputError
from glassnet.handwriting.classifier import answers, image_format
from glassnet.handwriting.components import Component, painted
from glassnet.handwriting.normalise import like_mnist
from glassnet.handwriting.reading import Box, Character, Reading, TextLine
from glassnet.handwriting.search import Glyph, find_writing
from glassnet.model.loading import load
from glassnet.model.model import Model

Source = Path | str | bytes | Image.Image | ArrayLike
MOST_WORKING_PIXELS = 1_400_000
LEAST_WORKING_SIDE, MOST_WORKING_SIDE = 100, 4000


def as_picture(source: Source) -> Image.Image:
    if isinstance(source, Path | str | bytes):
        try:
            return open_picture(source)
        except OSError as error:
            raise InputError(f"Cannot open {source!s}: {error.strerror}. Give the path of an image file.") from error
    picture = source if isinstance(source, Image.Image) else _from_array(source)
    if not picture.width * picture.height:
        raise InputError("The image has no pixels.")
    return in_8_bits(upright_and_opaque(picture))


def _from_array(source: ArrayLike) -> Image.Image:
    values = as_numbers(source, "pixels")
    values = values[..., 0] if values.ndim == 3 and values.shape[2] == 1 else values
    if not values.size or not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)):
        raise InputError(f"Expected one image, (height, width) or (height, width, 1 to 4), not shape {values.shape}.")
    check_finite(values, "pixels")
    if values.dtype != np.uint8 or values.max() == 1:
        low, high = min(0.0, float(values.min())), float(values.max())
        top = 255 if 16 < high <= 255 else high
        values = np.rint((values.astype(np.float32) - low) * (255 / (top - low or 1))).astype(np.uint8)
    return Image.fromarray(values)


def at_working_size(picture: Image.Image) -> Image.Image:
    excess = max(math.sqrt(picture.width * picture.height / MOST_WORKING_PIXELS), max(picture.size) / MOST_WORKING_SIDE)
    if (factor := math.ceil(excess)) > 1:
        return picture.reduce(factor)
    if (factor := math.ceil(LEAST_WORKING_SIDE / max(picture.size))) > 1:
        return picture.resize((picture.width * factor, picture.height * factor), Image.Resampling.BICUBIC)
    return picture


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
    digits = [glyph for row in rows for glyph in row if not glyph.sign]
    images = {glyph: _upright(glyph) for glyph in digits}
    found = answers(np.array([*images.values()]), [glyph.is_cut for glyph in digits], model)
    named = dict(zip(digits, found, strict=True))

    def character(glyph: Glyph) -> Character:
        box = _box(glyph.component, whole.width / picture.width, whole.height / picture.height)
        if glyph.sign:
            return Character(glyph.sign, box, 0.5 if glyph.is_doubtful else 1.0, glyph.is_doubtful)
        answer = named[glyph]
        is_doubtful = answer.doubtful or glyph.is_doubtful
        return Character(answer.text, box, answer.confidence, is_doubtful, images[glyph], answer.probabilities)

    lines = [TextLine([character(glyph) for glyph in row]) for row in rows]
    kept = painted([glyph.component for row in rows for glyph in row], ink.darkness.shape)
    return Reading(lines, picture, whole.size, ink.darkness, kept)


def single_digit(source: Source) -> Array | None:
    """The one digit in a picture as (28, 28) bytes like MNIST's, or None for bare paper."""
    _, rows = find_writing(at_working_size(as_picture(source)), single=True)
    return rows[0][0].component.pixels if rows else None


def _upright(glyph: Glyph) -> Array:
    """A digit's 28×28 image, turned upright if its line is steep, as on a turned page."""
    if abs(glyph.slope) < 0.12:
        return glyph.component.pixels
    angle = 0.7 * math.degrees(math.atan(glyph.slope))  # Not all the way, in case they were written upright.
    return like_mnist(np.asarray(Image.fromarray(glyph.component.ink).rotate(angle, Image.Resampling.BILINEAR, True)))


def _box(component: Component, across: float, down: float) -> Box:
    return Box(
        int(component.left * across),
        int(component.top * down),
        math.ceil(component.right * across),
        math.ceil(component.bottom * down),
    )
