"""Reads the digits and signs in a picture, given as a file, bytes, a Pillow image or an array."""

import math
from itertools import islice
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
from glassnet.handwriting.reading import Box, Character, Reading, TextLine
from glassnet.handwriting.search import find_writing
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
    glyphs = [glyph for row in rows for glyph in row]
    scale = whole.width / picture.width, whole.height / picture.height
    characters = (
        Character(text, _box(glyph.component, *scale), confidence, doubtful, glyph.pixels, probabilities)
        for glyph, (text, confidence, doubtful, probabilities) in zip(glyphs, answers(glyphs, model), strict=True)
    )
    lines = [TextLine(list(islice(characters, len(row)))) for row in rows]
    kept = painted([glyph.component for glyph in glyphs], ink.darkness.shape)
    return Reading(lines, picture, whole.size, ink.darkness, kept)


def single_digit(source: Source) -> Array | None:
    """The one digit in a picture as (28, 28) bytes like MNIST's, or None for bare paper."""
    _, rows = find_writing(at_working_size(as_picture(source)), single=True)
    return rows[0][0].component.pixels if rows else None


def _box(component: Component, across: float, down: float) -> Box:
    return Box(
        int(component.left * across),
        int(component.top * down),
        math.ceil(component.right * across),
        math.ceil(component.bottom * down),
    )
