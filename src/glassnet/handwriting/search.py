"""Looks for the writing in more than one way, where the picture leaves room for doubt."""

import numpy as np
from PIL import Image

from glassnet.handwriting.ink import Ink, find_ink, find_ink_close_up
from glassnet.handwriting.judge import plain_digits, strangeness
from glassnet.handwriting.page import Glyph, Rows, find_rows
from glassnet.handwriting.paper import lightness_odds
from glassnet.handwriting.pieces import Piece
from glassnet.handwriting.sifting import is_edge, is_on_rough
from glassnet.handwriting.single import MOST_STROKES, has_company, the_digit

CLEAR = 0.15  # The strangeness below which a digit needs no second look.


def find_writing(picture: Image.Image, single: bool) -> tuple[Ink, Rows]:
    """The less likely shade of ink is tried too, unless the likelier is plainly right. It must then prove better."""
    odds = lightness_odds(picture)
    first = _in_shade(picture, odds > 1, single)
    oddities = strangeness(_digits(first[1]))
    # Light ink is never plainly right, as a page on a dark table looks like one broad stroke of it.
    if odds < 1 / 6 and (odds < 1 / 30 or (oddities < CLEAR).any()):
        return first
    other = _in_shade(picture, odds <= 1, single)
    if odds > 1 and other[1] and (not first[1] or (len(oddities) > 2 and np.median(oddities) > 1)):
        return other
    if _crisp_digits(*other) >= (2 if odds < 1 / 6 else 1) and _clear_ink(*other) > 1.2 * _clear_ink(*first):
        return other
    return first


def _in_shade(picture: Image.Image, is_light: bool, single: bool) -> tuple[Ink, Rows]:
    ink = find_ink(picture, is_light)
    rows = [] if single else find_rows(ink)
    digit = the_digit(ink) if single or _may_be_fragments(ink, rows) else None
    if digit and (single or _unites(digit, rows)):
        rows = [[Glyph(digit, is_doubtful=has_company(digit, ink))]]
    if _may_be_close_up(ink, rows):
        close_up = find_ink_close_up(picture, is_light)
        if (digit := the_digit(close_up)) and _fills_picture(digit, close_up):
            return close_up, [[Glyph(digit)]]
    digits = _digits(rows)
    if not plain_digits(digits) and all(is_on_rough(each, ink) for each in digits):  # They may be scratches.
        rows = [[glyph._replace(is_doubtful=True) for glyph in row] for row in rows]
    return ink, rows


def _digits(rows: Rows) -> list[Piece]:
    return [glyph.piece for row in rows for glyph in row if not glyph.mark]


def _crisp_digits(ink: Ink, rows: Rows) -> int:
    """In the wrong shade, patches of light and the gaps between strokes take on shapes, but broad or hazy ones."""
    slender = [each for each in _digits(rows) if each.size > 4.5 * each.pen]
    crisp = [each for each in slender if each.mean_of(ink.darkness) > max(32, 14 * ink.clutter(each))]
    return len(plain_digits(crisp))


def _clear_ink(ink: Ink, rows: Rows) -> float:
    """How much is read as digits: dark, large and slender ones count most, unlike the gaps between strokes."""
    pieces = _digits(rows)
    weights = [each.mean_of(ink.darkness) * min(each.size / each.pen, 10) * each.size**0.5 for each in pieces]
    return float((strangeness(pieces) < 0.4) @ np.array(weights))


def _may_be_fragments(ink: Ink, rows: Rows) -> bool:
    return 1 < len(ink.pieces) <= MOST_STROKES and (len(rows) != 1 or strangeness(_digits(rows)).mean() > CLEAR)


def _unites(digit: Piece, rows: Rows) -> bool:
    """Whether all that was read makes one clear digit, which is taller than any of it."""
    parts = _digits(rows)
    has_all = digit.mass > 0.95 * sum(each.mass for each in parts)
    is_taller = all(digit.height > 1.25 * each.height for each in parts)
    return has_all and is_taller and strangeness([digit])[0] < CLEAR


def _may_be_close_up(ink: Ink, rows: Rows) -> bool:
    """Something dark reaches across the picture, and no clear digit lies well inside it."""
    shape, digits = ink.darkness.shape, _digits(rows)
    is_dark = ink.darkness > ink.darkness.max() // 2
    reach = max(is_dark.any(axis=0).mean(), is_dark.any(axis=1).mean())
    is_shaped_like_a_digit = shape[1] <= 2 * shape[0] and shape[0] <= 20 * shape[1]
    if reach < 0.75 or not is_shaped_like_a_digit or len(digits) > 4 or len(ink.pieces) > MOST_STROKES:
        return False
    return not any(
        odd < CLEAR and not each.edges_touched(shape) and each.height > 0.3 * shape[0]
        for each, odd in zip(digits, strangeness(digits), strict=True)
    )


def _fills_picture(digit: Piece, ink: Ink) -> bool:
    height, width = ink.darkness.shape
    has_all = digit.mass > 0.9 * sum(each.mass for each in ink.pieces)
    is_large = digit.height > 0.8 * height and digit.width > 0.7 * width
    return has_all and is_large and not is_edge(digit, (height, width)) and strangeness([digit])[0] < 0.5
