"""Sifts writing from page edges, creases, the table and specks. Plain digits show what the writing is like."""

from typing import NamedTuple

import numpy as np

from glassnet.handwriting.ink import Ink
from glassnet.handwriting.judge import are_plain_digits
from glassnet.handwriting.pieces import Piece, digit_height

LEAST_PIXELS = 7  # No digit lower than this can be read.
LEAST_DARKNESS = 28  # Of 255, for a stroke that no plain digit vouches for.
MOST_BODIES = 2000


class Sifted(NamedTuple):
    bodies: list[Piece]  # About as tall as a digit.
    scraps: list[Piece]  # Lower ones: loose strokes, signs and specks.


def _is_edge(piece: Piece, shape: tuple[int, ...]) -> bool:
    """Lies along the picture's border, as the edge of a page or of a box does."""
    if piece.pen > 0.15 * min(shape):
        return False
    rows, columns = np.nonzero(piece.ink)
    rows, columns = rows + piece.top, columns + piece.left
    inwards = np.minimum(np.minimum(rows, shape[0] - 1 - rows), np.minimum(columns, shape[1] - 1 - columns))
    return bool(np.percentile(inwards, 90) < 0.07 * min(shape))


def is_pen_stroke(piece: Piece, ink: Ink) -> bool:
    """Whether a shape that is no plain digit is yet long, dark and far enough inside the picture to be writing."""
    return (
        piece.height > max(LEAST_PIXELS, 3.2 * piece.pen, min(ink.darkness.shape) / 50, piece.width / 12)
        and piece.mean_of(ink.darkness) > LEAST_DARKNESS
        and not _is_edge(piece, ink.darkness.shape)
    )


def _resembles(piece: Piece, digit: Piece, ink: Ink) -> bool:
    """Whether it is like the nearest plain digit in size, ink and paper. A close neighbour may differ more."""
    is_level = max(abs(piece.top - digit.top), abs(piece.bottom - digit.bottom)) < 0.25 * digit.height
    if _is_edge(piece, ink.darkness.shape) and not (is_level and 0.7 < piece.pen / digit.pen < 1.5):
        return False
    if not 0.5 < piece.height / digit.height < 3:
        return False
    darkness = piece.mean_of(ink.darkness) / digit.mean_of(ink.darkness)
    if piece.gap_to(digit) < 1.5 * digit.height and abs(piece.y - digit.y) < 0.6 * digit.height:
        return darkness > 0.4
    paper = (piece.mean_of(ink.brightness) + 1) / (digit.mean_of(ink.brightness) + 1)
    is_cut_off = piece.edges_touched(ink.darkness.shape) > digit.edges_touched(ink.darkness.shape)
    is_same_pen = 0.5 < piece.pen / digit.pen < 2 and darkness > (0.6 if paper > 0.75 else 0.85)
    return is_same_pen and not is_cut_off and piece.height > 3.5 * piece.pen


def sifted(ink: Ink) -> Sifted:
    tall = [each for each in ink.pieces if each.height >= LEAST_PIXELS]
    tall = sorted(tall, key=lambda each: -each.mass)[:MOST_BODIES]
    plain = [each for each, is_plain in zip(tall, are_plain_digits(tall), strict=True) if is_plain]
    strokes = [each for each in tall if is_pen_stroke(each, ink)]
    if not plain and not strokes:
        return Sifted([], [])
    height = digit_height(3 * plain + strokes)
    if plain := [each for each in plain if each.height > 0.25 * height]:
        centres = np.array([(each.x, 2 * each.y) for each in plain])
        nearest = (plain[np.abs(centres - (each.x, 2 * each.y)).sum(axis=1).argmin()] for each in tall)
        bodies = [
            each for each, digit in zip(tall, nearest, strict=True) if each is digit or _resembles(each, digit, ink)
        ]
    else:
        bodies = [each for each in strokes if 0.55 * height < each.height < 3 * height]
    others = set(ink.pieces) - set(bodies)
    scraps = [each for each in ink.pieces if each in others and each.height < 0.6 * height and each.width < 2 * height]
    return Sifted(bodies, [each for each in scraps if not _is_edge(each, ink.darkness.shape)])
