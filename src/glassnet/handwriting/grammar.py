"""Where a shape may be a digit or a sign, prefers the reading that makes a usual line, such as a date or a sum.

It never turns one digit into another, and whatever it changes is doubtful. It can clear a digit of doubt, but no sign.
"""

import math
import re
from itertools import pairwise, product

import numpy as np

from glassnet.handwriting.classifier import CHARACTERS, CLASSES, DIGITS, SURE, Glyph

# Each match multiplies a reading's probability by this much.
PATTERNS = {
    r"(?<![\d/])\d\d?/\d\d?/(\d\d|\d{4})(?![\d/])": 400,  # A date.
    r"(?<![\d/])\d\d?/([1-9]\d?|100)(?![\d/])": 4,  # A fraction or a mark,
    r"(?<![\d/])\d\d?/(10|20|25|50|100)(?![\d/])": 8,  # which is often out of a round number.
    r"/": 0.15,  # Any other slash is rarer than a leaning 1.
    r"\d{5}/|/\d{5}": 0.1,
    r"(^|[-+×÷/:=.,(\[]) ?(?=[×÷/:%)\]])": 0.005,  # A sign that lacks the number before it,
    r"[×÷/:(\[](?= ?($|[+=]))": 0.005,  # or the one after it.
}
UNMATCHED_BRACKET = 0.02
CLEARED = 0.97  # A digit needs this much of the probability to be cleared of being a sign, such as a short slash.
LEAST_CHANCE = 0.002  # Of a reading that is tried.
MOST_UNCLEAR = 5  # Characters in a line. Each one doubles or trebles the work.


def _readings(glyph: Glyph) -> list[int]:
    """The likeliest labels, of which at most one is a digit."""
    labels = [int(glyph.chances[DIGITS].argmax()), *range(DIGITS.stop, CHARACTERS.stop)]
    likeliest = sorted(labels, key=lambda label: -glyph.chances[label])[:3]
    return [label for label in likeliest if label == glyph.label or glyph.chances[label] > LEAST_CHANCE]


def prior(text: str) -> float:
    """How usual a line is, beside a plain number."""
    unmatched = abs(text.count("(") - text.count(")")) + abs(text.count("[") - text.count("]"))
    factors = (factor ** len(re.findall(pattern, text)) for pattern, factor in PATTERNS.items())
    return math.prod(factors) * UNMATCHED_BRACKET**unmatched


def likeliest_reading(glyphs: list[Glyph], height: float) -> list[Glyph]:
    """Tries every reading of the least clear characters of a line, whose digits are this high."""
    choices = [_readings(glyph) for glyph in glyphs]
    unclear = [place for place, labels in enumerate(choices) if len(labels) > 1]
    if not unclear:
        return glyphs
    unclear.sort(key=lambda place: -glyphs[place].chances[choices[place][1]])
    for place in unclear[MOST_UNCLEAR:]:
        del choices[place][1:]
    spaces = ["", *(" " * (after.component.gap_to(before.component) > height) for before, after in pairwise(glyphs))]
    readings = np.array(list(product(*choices)))
    texts = ("".join(space + CLASSES[label] for space, label in zip(spaces, row, strict=True)) for row in readings)
    chances = np.array([glyph.chances for glyph in glyphs], float)[np.arange(len(glyphs)), readings]
    weights = (chances / chances[0]).prod(axis=1) * [prior(text) for text in texts]
    best = readings[weights.argmax()]
    agreement = weights @ (readings == best) / weights.sum()
    return [_settled(*each) for each in zip(glyphs, choices, best.tolist(), agreement.tolist(), strict=True)]


def _settled(glyph: Glyph, labels: list[int], label: int, agreement: float) -> Glyph:
    """The glyph read as `label`, which has this share of the probability of its `labels` once the line is known."""
    chances, is_settled = glyph.chances.copy(), agreement > (CLEARED if glyph.is_digit else SURE)
    if glyph.is_digit and label == glyph.label and is_settled:  # The signs that it resembles make no sense.
        total = chances[labels].sum()
        signs = [each for each in labels if each != label]
        chances[signs] *= total * (1 - agreement) / chances[signs].sum(initial=1e-9)
        chances[label] = total * agreement
    return glyph._replace(label=label, chances=chances, is_doubtful=glyph.is_doubtful or not is_settled)
