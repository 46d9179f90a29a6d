"""Classifies shapes, by the shipped network or the user's model, and decides which answers to doubt.

The shipped network has a class for each digit and sign, and three more kinds. A "speck" is ink that is no part of the
text. A pair, such as "digit.", is a digit with a point, comma or colon on one side. "other" is any other shape, such as
a letter or half a digit. So the other stages can ask it what is writing, and where each character begins and ends.
"""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import digits
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from glassnet.analysis.images import is_photo
from glassnet.compute import Array
from glassnet.data.pixels import as_square
from glassnet.errors import InputError
from glassnet.handwriting.components import Component
from glassnet.handwriting.inputs import alone, in_line
from glassnet.handwriting.lines import Line
from glassnet.handwriting.normalise import SIDE, resized
from glassnet.handwriting.reading import SIGNS
from glassnet.model.loading import load
from glassnet.model.model import Model

SMALL_SIGNS = ".,:"
PAIRS = (*(f"{sign}digit" for sign in SMALL_SIGNS), *(f"digit{sign}" for sign in SMALL_SIGNS))
CLASSES = (*digits, *SIGNS, "speck", "other", *PAIRS)
# Places in CLASSES.
DIGITS, CHARACTERS, PAIRED = np.s_[: len(digits)], np.s_[: len(digits + SIGNS)], np.s_[-len(PAIRS) :]
SPECK, OTHER = CLASSES.index("speck"), CLASSES.index("other")
SURE = 0.85  # A less probable answer is doubtful. It is scaled down for a model that learnt with label smoothing.
SURE_OF_CUT = 0.97  # A character that was cut from a neighbour needs more, as the cut was chosen to look convincing.
_shape_cache: WeakKeyDictionary[Component, Array] = WeakKeyDictionary()


class Glyph(NamedTuple):
    """A shape, and what the shipped network makes of it."""

    component: Component
    pixels: Array  # The 28×28 bytes of its shape.
    probabilities: Array  # Of each of CLASSES.
    label: int  # The likeliest character's place in CLASSES.
    is_cut: bool = False  # From a neighbour.
    is_doubtful: bool = False  # Whatever its probabilities.

    @property
    def is_digit(self) -> bool:
        return self.label < len(digits)


@cache
def shipped_model() -> Model:
    return load(Path(__file__).with_name("reader.safetensors"))


def shape_probabilities(components: Sequence[Component]) -> Array:
    """(components, CLASSES), going by each shape alone. Several stages ask, so the rows are cached."""
    if new := [each for each in components if each not in _shape_cache]:
        rows = shipped_model().probabilities(alone(np.array([each.pixels for each in new])))
        _shape_cache.update(zip(new, rows, strict=True))
    return np.array([_shape_cache[each] for each in components]).reshape(-1, len(CLASSES))


def as_digit(component: Component) -> Glyph:
    """Reads a shape that is known to be a digit."""
    (probabilities,) = shape_probabilities([component])
    return Glyph(component, component.pixels, probabilities, int(probabilities[DIGITS].argmax()))


def as_characters(components: Sequence[Component], line: Line) -> list[Glyph]:
    """Reads each as a digit or a sign, going also by its size, its place in the line and its neighbours."""
    if not components:
        return []
    inputs = in_line(components, line)
    return [
        Glyph(component, image[..., 0], probabilities, int(probabilities[CHARACTERS].argmax()))
        for component, image, probabilities in zip(
            components, inputs, shipped_model().probabilities(inputs), strict=True
        )
    ]


def as_pair(glyph: Glyph) -> tuple[Glyph, Glyph]:
    """Reads a digit and the small sign that touches it, in their order.

    The sign is always doubtful, as it may be only a blot or the end of a stroke.
    """
    before, after = glyph.probabilities[PAIRED].reshape(2, len(SMALL_SIGNS))
    sign_is_first = before.sum() > after.sum()
    probabilities = np.zeros_like(glyph.probabilities)
    probabilities[[CLASSES.index(sign) for sign in SMALL_SIGNS]] = before if sign_is_first else after
    probabilities[OTHER] = max(0, 1 - probabilities.sum())
    label = int(probabilities[CHARACTERS].argmax())
    sign = Glyph(_foot(glyph.component, sign_is_first), glyph.pixels, probabilities, label, is_doubtful=True)
    digit = as_digit(glyph.component)._replace(is_cut=True)
    return (sign, digit) if sign_is_first else (digit, sign)


def _foot(component: Component, is_left: bool) -> Component:
    """The left or right end of its lowest third, which is about where a small sign would be."""
    start = 2 * component.height // 3
    low = Component.trimmed(component.ink[start:], component.top + start, component.left)
    width = min(low.width, math.ceil(1.5 * component.pen))
    left = 0 if is_left else low.width - width
    return Component.trimmed(low.ink[:, left : left + width], low.top, low.left + left)


def confident_digits(components: Sequence[Component]) -> list[Component]:
    """The components that are surely digits. A 1 never counts, as any scratch looks like one."""
    best = np.delete(shape_probabilities(components)[:, DIGITS], 1, axis=1).max(axis=1)
    return [component for component, probability in zip(components, best, strict=True) if probability > 0.8]


def full_size_digits(components: Sequence[Component]) -> list[Component]:
    """`confident_digits` without the rings of a % sign, which are 0s that lie against a far taller stroke."""
    boxes = [(each.height, each.left, each.right, each.y) for each in components]
    heights, lefts, rights, middles = np.reshape(boxes, (-1, 4)).T

    def is_ring(zero: Component) -> bool:
        is_beside = (lefts - zero.size < zero.x) & (zero.x < rights + zero.size) & (abs(middles - zero.y) < heights / 2)
        is_slash = (1.7 * zero.height < heights) & (heights < 6 * zero.height) & (rights - lefts < 1.3 * heights)
        return bool((is_beside & is_slash).any())

    return [each for each in confident_digits(components) if as_digit(each).label != 0 or not is_ring(each)]


def surprisal(components: Sequence[Component]) -> Array:
    """For each component, minus the log of its likeliest digit's probability: near 0 for a clear digit."""
    return -np.log(shape_probabilities(components)[:, DIGITS].max(axis=1) + 1e-3)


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
    if is_photo(shape) and not model.schema.is_on_black:
        raise InputError(
            "This model cannot read handwriting: it learnt from photographs, not from light strokes on black. "
            "Use `glassnet predict` to ask it what is in a photo."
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


def _answer(glyph: Glyph, model: Model, names: Sequence[str], probabilities: Array, label: int) -> Answer:
    confidence = float(probabilities[label])
    is_unsure = confidence < (SURE_OF_CUT if glyph.is_cut else SURE) * _highest_confidence(model)
    by_name = dict(zip(names, probabilities.tolist(), strict=True))
    return Answer(names[label], confidence, is_unsure or glyph.is_doubtful, by_name)


def answers(glyphs: Sequence[Glyph], model: Model | None) -> list[Answer]:
    """The user's model names the digits. If it has other labels, it names all but points, commas and minus signs."""
    found = [_answer(each, shipped_model(), CLASSES, each.probabilities, each.label) for each in glyphs]
    if not model:
        return found
    names = [str(each) for each in model.classes.tolist()]
    knows_only_digits = set(names) <= set(digits)
    left_to_shipped = SIGNS if knows_only_digits else ".,-"
    if places := [place for place, answer in enumerate(found) if answer.text not in left_to_shipped]:
        images = np.array([glyphs[place].pixels for place in places])
        for place, probabilities in zip(places, model.probabilities(_as_inputs(images, model)), strict=True):
            own = _answer(glyphs[place], model, names, probabilities, int(probabilities.argmax()))
            # It would call any shape a digit, so the shipped network gives a second opinion.
            is_disputed = knows_only_digits and found[place].probabilities[own.text] < SURE
            found[place] = own._replace(doubtful=own.doubtful or is_disputed)
    return found
