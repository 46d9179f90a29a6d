"""From a page's ink to its rows of digits and signs."""

from typing import NamedTuple

import numpy as np

from glassnet.handwriting.grouping import find_digits
from glassnet.handwriting.ink import Ink
from glassnet.handwriting.judge import NOT_A_DIGIT, probabilities
from glassnet.handwriting.lines import Line, find_lines
from glassnet.handwriting.marks import mark_of
from glassnet.handwriting.pieces import Piece, digit_height

LEAST_PIXELS = 7  # No digit lower than this can be read.
MOST_ODD_PIECES = 150  # With more, a page is not mainly digits, and trying to cut them all would take long.


class Glyph(NamedTuple):
    piece: Piece
    mark: str = ""  # Empty for a digit.
    slope: float = 0.0  # Its line's.


def _is_edge(piece: Piece, shape: tuple[int, ...]) -> bool:
    """Lies along the picture's border, as the edge of a page or of a box does."""
    rows, columns = np.nonzero(piece.ink)
    rows, columns = rows + piece.top, columns + piece.left
    inwards = np.minimum(np.minimum(rows, shape[0] - 1 - rows), np.minimum(columns, shape[1] - 1 - columns))
    return bool(np.percentile(inwards, 90) < max(0.07 * min(shape), 0) and piece.edges_touched(shape))


def _sorted_out(ink: Ink) -> tuple[list[Piece], list[Piece]]:
    """The pieces that lines are made of, and the smaller ones. Pieces that read as digits set the scale."""
    shape = ink.darkness.shape
    pieces = [each for each in ink.pieces if not (each.edges_touched(shape) and _is_edge(each, shape))]
    tall = [
        each for each in pieces if each.height >= max(LEAST_PIXELS, 2.5 * each.pen) and each.width < 12 * each.height
    ]
    if not tall:
        return [], []
    chances = probabilities(tall)
    # Any scratch looks like a 1, so that proves little.
    is_clear = np.delete(chances, [1, NOT_A_DIGIT], axis=1).max(axis=1) > 0.8
    clear = [each for each, yes in zip(tall, is_clear, strict=True) if yes]
    inside = [each for each in tall if not each.edges_touched(shape)] or tall
    height = digit_height([*clear, *clear, *clear, *inside])
    bodies = {
        each
        for each, yes in zip(tall, is_clear, strict=True)
        if (yes and each.height > 0.25 * height) or 0.55 * height < each.height < 3 * height
    }
    return [each for each in tall if each in bodies], [
        each for each in pieces if each not in bodies and each.height < height
    ]


def _is_writing(digits: list[Piece], ink: Ink, paper: float) -> bool:
    """A line that runs off the picture, or lies on something darker than the page, must be plainly digits."""
    chances = probabilities(digits)
    clear = np.mean(np.delete(chances, [1, NOT_A_DIGIT], axis=1).max(axis=1) > 0.8)
    if np.median([ink.brightness[each.place].mean() for each in digits]) < 0.7 * paper:
        return bool(clear >= 0.4)
    is_cut_off = all(each.edges_touched(ink.darkness.shape) for each in digits)
    return bool(clear or not is_cut_off)


def find_rows(ink: Ink) -> list[list[Glyph]]:
    bodies, scraps = _sorted_out(ink)
    if not bodies:
        return []
    lines = _without_strays(find_lines(bodies, scraps), scraps)
    rows = []
    for line in lines:
        groups, rest = find_digits(line, may_cut=len(bodies) < 4 * MOST_ODD_PIECES)
        digits = [each.piece for each in groups]
        if digits:
            marks = [Glyph(each, mark) for each in rest if (mark := mark_of(each, digits, line))]
            rows.append(sorted([Glyph(each, "", line.slope) for each in digits] + marks, key=lambda each: each.piece.x))
    paper = float(np.percentile(ink.brightness[::4, ::4], 80))
    written = [row for row in rows if _is_writing([each.piece for each in row if not each.mark], ink, paper)]
    return written or (rows if len(rows) == 1 else [])


def _without_strays(lines: list[Line], scraps: list[Piece]) -> list[Line]:
    return lines
