"""Where a shape may be a digit or a sign, prefers the reading that makes a usual line, such as a date or a sum.

It never turns one digit into another, and whatever it changes is doubtful. It can also remove a doubt from a digit, as
from the leaning 1 in 7351, where a slash would make no sense. It never removes a doubt from a sign.
"""

import math
import re
from itertools import pairwise, product

import numpy as np

from glassnet.handwriting.classifier import CHARACTERS, CLASSES, DIGITS, SURE, Glyph


def _whole(pattern: str) -> str:
    """The pattern, where no digit or slash lies on either side of it."""
    return rf"(?<![\d/]){pattern}(?![\d/])"


# Each match multiplies a reading's probability by this much.
PATTERNS = {
    r"/": 0.05,  # A slash is rarer than a leaning 1, unless it makes one of the next six patterns.
    _whole(r"\d\d?/\d\d?/(\d\d|\d{4})"): 3600,  # A date,
    _whole(r"[0-3]?\d/[0-3]?\d/(19|20)?\d\d"): 20,  # whose day and month are small,
    _whole(r"[0-3]?\d/[0-3]?\d/(19|20)\d\d"): 25,  # and whose year is written in full.
    _whole(r"[01]?\d/(19|20)\d\d"): 20,  # A month and a year.
    _whole(r"\d\d?/([1-9]\d?|100)"): 12,  # A fraction or a mark,
    _whole(r"\d\d?/(10|20|25|50|100)"): 30,  # which is often out of a round number.
    r"/0(?![\d.,])": 0.02,  # Nothing is divided by zero.
    r"\d{5}/|/\d{5}": 0.1,  # A long number is seldom part of a fraction.
    r"(^|[-+×÷/:=.,(\[]) ?(?=[×÷/:%)\]])": 0.005,  # A sign that lacks the number before it,
    r"[×÷/:(\[](?= ?($|[+=]))": 0.005,  # or the one after it.
}
UNMATCHED_BRACKET = 0.02
SURE_OF_DIGIT = 0.97  # A digit that resembles a sign is doubtful unless it has this much of the probability.
LEAST_PROBABILITY = 0.002  # A less probable label is not tried.
MOST_UNCLEAR = 5  # Characters in a line. Each one doubles or trebles the work.


def _readings(glyph: Glyph) -> list[int]:
    """The likeliest labels, of which at most one is a digit."""
    labels = [int(glyph.probabilities[DIGITS].argmax()), *range(DIGITS.stop, CHARACTERS.stop)]
    likeliest = sorted(labels, key=lambda label: -glyph.probabilities[label])[:3]
    return [label for label in likeliest if label == glyph.label or glyph.probabilities[label] > LEAST_PROBABILITY]


def prior(text: str) -> float:
    """How usual a line is, compared with a plain number."""
    unmatched = abs(text.count("(") - text.count(")")) + abs(text.count("[") - text.count("]"))
    factors = (factor ** len(re.findall(pattern, text)) for pattern, factor in PATTERNS.items())
    return math.prod(factors) * UNMATCHED_BRACKET**unmatched


def likeliest_reading(glyphs: list[Glyph], height: float) -> list[Glyph]:
    """Tries every reading of the least clear characters of a line, whose digits are this high."""
    choices = [_readings(glyph) for glyph in glyphs]
    unclear = [place for place, labels in enumerate(choices) if len(labels) > 1]
    if not unclear:
        return glyphs
    unclear.sort(key=lambda place: -glyphs[place].probabilities[choices[place][1]])
    for place in unclear[MOST_UNCLEAR:]:
        del choices[place][1:]
    gaps = [after.component.gap_to(before.component) for before, after in pairwise(glyphs)]
    spaces = [" " if gap > height else "" for gap in [0, *gaps]]
    readings = np.array(list(product(*choices)))  # (readings, glyphs)
    texts = ("".join(space + CLASSES[label] for space, label in zip(spaces, row, strict=True)) for row in readings)
    probabilities = np.array([glyph.probabilities for glyph in glyphs], float)[np.arange(len(glyphs)), readings]
    weights = (probabilities / probabilities[0]).prod(axis=1) * [prior(text) for text in texts]
    best = readings[weights.argmax()]
    agreement = weights @ (readings == best) / weights.sum()
    return [_settled(*each) for each in zip(glyphs, choices, best.tolist(), agreement.tolist(), strict=True)]


def _settled(glyph: Glyph, labels: list[int], label: int, agreement: float) -> Glyph:
    """The glyph read as `label`. `agreement` is the share of the line's probability that gives it this label."""
    probabilities = glyph.probabilities.copy()
    is_settled = agreement > (SURE_OF_DIGIT if glyph.is_digit else SURE)
    if glyph.is_digit and label == glyph.label and is_settled:  # The signs that it resembles make no sense.
        total = probabilities[labels].sum()
        signs = [each for each in labels if each != label]
        probabilities[signs] *= total * (1 - agreement) / probabilities[signs].sum(initial=1e-9)
        probabilities[label] = total * agreement
    return glyph._replace(label=label, probabilities=probabilities, is_doubtful=glyph.is_doubtful or not is_settled)
