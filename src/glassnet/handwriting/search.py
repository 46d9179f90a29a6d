"""Finds the rows of digits and signs in a picture, trying both dark and light ink where that is unclear."""

import numpy as np
from PIL import Image

from glassnet.handwriting.classifier import Glyph, as_digit, confident_digits, surprisal
from glassnet.handwriting.components import Component
from glassnet.handwriting.filtering import filter_components, is_edge, is_on_rough
from glassnet.handwriting.ink import Ink, find_ink, find_ink_close_up
from glassnet.handwriting.lines import find_lines
from glassnet.handwriting.paper import lightness_odds
from glassnet.handwriting.segmentation import read_line
from glassnet.handwriting.single import MOST_STROKES, find_single_digit, has_other_writing

MOST_CUTS = 60  # Components to cut on one page. Each takes time, and a page of numbers needs fewer.
CLEAR = 0.15  # The surprisal below which a digit needs no second look.
LIKELY_DARK, SURELY_DARK = 1 / 6, 1 / 30  # Odds that the ink is light.


Rows = list[list[Glyph]]


def find_rows(ink: Ink) -> Rows:
    bodies, fragments, faint = filter_components(ink)
    lines = find_lines(bodies, fragments, faint) if bodies else []
    return [row for line in lines if (row := read_line(line, max(3, MOST_CUTS // len(lines))))]


def find_writing(picture: Image.Image, single: bool) -> tuple[Ink, Rows]:
    """Reads with the likelier polarity, dark or light ink. If that is in doubt, the other wins if it reads better."""
    odds = lightness_odds(picture)
    first = _with_polarity(picture, odds > 1, single)
    surprisals = surprisal(_digits(first[1]))
    # Only dark ink is accepted at once. A page on a dark table looks like one broad stroke of light ink.
    if odds < SURELY_DARK or (odds < LIKELY_DARK and (surprisals < CLEAR).any()):
        return first
    other = _with_polarity(picture, odds <= 1, single)
    first_is_poor = not first[1] or (len(surprisals) > 2 and np.median(surprisals) > 1)
    if odds > 1 and other[1] and first_is_poor:
        return other
    least_digits = 2 if odds < LIKELY_DARK else 1
    if _crisp_digits(*other) >= least_digits and _clear_ink(*other) > 1.2 * _clear_ink(*first):
        return other
    return first


def _with_polarity(picture: Image.Image, is_light: bool, single: bool) -> tuple[Ink, Rows]:
    ink = find_ink(picture, is_light)
    rows = [] if single else find_rows(ink)
    digit = find_single_digit(ink) if single or _may_be_fragments(ink, rows) else None
    if digit and (single or _is_one_digit(digit, rows)):
        rows = [[as_digit(digit)._replace(is_doubtful=has_other_writing(digit, ink))]]
    if _may_be_close_up(ink, rows):
        close_up = find_ink_close_up(picture, is_light)
        if (digit := find_single_digit(close_up)) and _fills_picture(digit, close_up):
            return close_up, [[as_digit(digit)]]
    digits = _digits(rows)
    if not confident_digits(digits) and all(is_on_rough(each, ink) for each in digits):  # They may be scratches.
        rows = [[glyph._replace(is_doubtful=True) for glyph in row] for row in rows]
    return ink, rows


def _digits(rows: Rows) -> list[Component]:
    return [glyph.component for row in rows for glyph in row if glyph.is_digit]


def _crisp_digits(ink: Ink, rows: Rows) -> int:
    """Counts the confident digits that are thin and sharp. The wrong polarity gives only broad or hazy shapes."""
    slender = [each for each in _digits(rows) if each.size > 4.5 * each.pen]
    crisp = [each for each in slender if each.mean_of(ink.darkness) > max(32, 14 * ink.clutter(each))]
    return len(confident_digits(crisp))


def _clear_ink(ink: Ink, rows: Rows) -> float:
    """How much is read as digits: dark, large and slender ones count most, unlike the gaps between strokes."""
    components = _digits(rows)
    weights = [each.mean_of(ink.darkness) * min(each.size / each.pen, 10) * each.size**0.5 for each in components]
    return float((surprisal(components) < 0.4) @ np.array(weights))


def _may_be_fragments(ink: Ink, rows: Rows) -> bool:
    """Whether the picture may hold one digit whose strokes do not meet."""
    digits = _digits(rows)
    is_clear = len(rows) == 1 and bool(digits) and surprisal(digits).mean() <= CLEAR
    return 1 < len(ink.components) <= MOST_STROKES and not is_clear


def _is_one_digit(digit: Component, rows: Rows) -> bool:
    """Whether all that was read makes one clear digit, which is taller than any of it."""
    parts = _digits(rows)
    has_all = digit.mass > 0.95 * sum(each.mass for each in parts)
    is_taller = all(digit.height > 1.25 * each.height for each in parts)
    return has_all and is_taller and surprisal([digit])[0] < CLEAR


def _may_be_close_up(ink: Ink, rows: Rows) -> bool:
    """Whether something dark reaches across the picture, and no clear digit lies well inside it."""
    shape, digits = ink.darkness.shape, _digits(rows)
    is_dark = ink.darkness > ink.darkness.max() // 2
    reach = max(is_dark.any(axis=0).mean(), is_dark.any(axis=1).mean())
    is_shaped_like_a_digit = shape[1] <= 2 * shape[0] and shape[0] <= 20 * shape[1]
    if reach < 0.75 or not is_shaped_like_a_digit or len(digits) > 4 or len(ink.components) > MOST_STROKES:
        return False
    return not any(
        value < CLEAR and not each.edges_touched(shape) and each.height > 0.3 * shape[0]
        for each, value in zip(digits, surprisal(digits), strict=True)
    )


def _fills_picture(digit: Component, ink: Ink) -> bool:
    height, width = ink.darkness.shape
    has_all = digit.mass > 0.9 * sum(each.mass for each in ink.components)
    is_large = digit.height > 0.8 * height and digit.width > 0.7 * width
    return has_all and is_large and not is_edge(digit, (height, width)) and surprisal([digit])[0] < 0.5
