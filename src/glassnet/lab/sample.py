"""The one sample that a page is looking at: a test sample, an edited one, a drawing or a photo."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from glassnet.analysis.images import as_images
from glassnet.compute import Array
from glassnet.data.pictures import open_picture
from glassnet.data.reading import ReadOptions
from glassnet.data.samples import Request
from glassnet.data.stacking import fitted, resized, stack_pictures
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.handwriting.normalise import like_mnist
from glassnet.handwriting.reader import single_digit
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query

PAD = 256  # The side of the drawing pad, so that each coordinate of a stroke is a byte.
PEN = PAD / 15  # The width of the pad's pen, as in pad.js.
DIGIT_PEN = 1 / 8  # Of a digit's longer side. MNIST's strokes are about that wide.
MOST_POINTS = 20_000


class Sample(NamedTuple):
    inputs: Any  # One row, as stored.
    label: Any = None  # That of the test sample, if it is one or was edited from one.
    number: int | None = None  # Its position in the test set, if it is unchanged.


def chosen(context: RunContext, query: Query) -> Sample:
    """The page holds it as its number in the `test` set, its `values`, both, or the `strokes` of a drawing."""
    given = query.part("sample")
    if "strokes" in given:
        return Sample(_of_strokes(context, _strokes(given.text("strokes", 4 * MOST_POINTS))))
    if not context.has_test:
        blank = _of_strokes(context, [])
        return Sample(given.array("values", blank.size).reshape(blank.shape) if "values" in given else blank)
    test = context.test
    number = given.whole("test", 0, len(test) - 1, 0)
    inputs = test.inputs[number : number + 1]
    if "values" not in given:
        return Sample(inputs, test.labels[number], number)
    values = given.array("values", np.asarray(inputs).size).reshape(inputs.shape)
    if isinstance(inputs, Table):
        for name, words in inputs.words.items():
            if values[0, inputs.names.index(name)] not in range(len(words)):
                raise InputError(f"Choose one of the categories of {name}.")
        inputs = inputs.with_cells(values)
    else:
        inputs = values if np.isnan(values).any() or not context.has_images else values.astype(np.float32)
    return Sample(inputs, test.labels[number] if "test" in given else None)


def _strokes(text: str) -> list[Array]:
    """Each stroke's (x, y) points. The page writes their bytes in hexadecimal, with a dot between strokes."""
    try:
        return [np.array(list(bytes.fromhex(each)), float).reshape(-1, 2) for each in text.split(".") if each.strip()]
    except ValueError as error:
        raise InputError("That drawing is incomplete. Clear the pad, and draw it again.") from error


def _inked(strokes: list[Array], pen: float) -> Array:
    image = Image.new("L", (PAD, PAD))
    draw = ImageDraw.Draw(image)
    for points in strokes:
        draw.line(points.ravel().tolist(), 255, round(pen))
        for point in points:  # Round joints and ends.
            draw.ellipse([*(point - pen / 2), *(point + pen / 2)], 255)
    return np.asarray(image)


def _digit(strokes: list[Array]) -> Array:
    """The strokes are scaled before they are inked, as the pad's own pen would fill the loops of a small digit."""
    points = np.concatenate(strokes or [np.zeros((1, 2))])
    size, side = np.ptp(points, axis=0).max(), PAD / 2
    scaled = [(each - points.min(axis=0)) * side / size + side / 2 for each in strokes] if size > PEN / 4 else []
    return like_mnist(_inked(scaled, DIGIT_PEN * side) / np.float32(255))  # A lone dot gives a blank.


def _of_strokes(context: RunContext, strokes: list[Array]) -> Array:
    if context.has_handwriting:
        return _stored(context, _digit(strokes))
    levels = resized(_inked(strokes, PEN)[None], context.image_shape[:2])[0]
    is_on_white = context.has_test and np.median(context.levels(context.test.inputs[:100])[:, 0]) > 0.75
    return _stored(context, 255 - levels if is_on_white else levels)


def of_photo(context: RunContext, content: bytes) -> Array:
    height, width, channels = context.image_shape
    schema = context.model.schema
    if schema.crop or schema.white not in (0, 255):  # It learnt from photos' middles, or from more than 8 bits.
        return stack_pictures(
            [content], Request(ReadOptions(), schema, context.model.sample_shape, needs_labels=False)
        )[0]
    if not context.has_handwriting:
        picture = fitted(open_picture(content, least_side=2 * max(height, width)), (height, width))
        return _stored(context, np.asarray(picture.convert("RGB" if channels == 3 else "L")))
    if (digit := single_digit(content)) is None:
        raise InputError("There is no digit to be seen in that picture. Try dark ink on plain paper.")
    return _stored(context, digit)


def _stored(context: RunContext, levels: Array) -> Array:
    """From bytes, grey or with the model's channels."""
    low, high = context.encoder.pixel_range
    stored = np.empty((1, *context.model.sample_shape), np.float32)
    as_images(stored, context.shape)[0] = low + np.atleast_3d(levels) * ((high - low) / 255)
    return stored
