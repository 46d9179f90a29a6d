"""Sifts writing from page edges, creases, the table and specks. Plain digits show what the writing is like."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from glassnet.handwriting.ink import Ink
from glassnet.handwriting.judge import plain_digits
from glassnet.handwriting.pieces import Piece, digit_height, weighted_median

LEAST_PIXELS = 7  # No digit lower than this can be read.
LEAST_DARKNESS = 28  # Of 255, for a stroke that no plain digit vouches for.


class Sifted(NamedTuple):
    bodies: list[Piece]  # About as tall as a digit.
    scraps: list[Piece]  # Lower ones: loose strokes, signs and specks.
    strays: list[Piece]  # Too tall, wide or pale to be scraps. One may yet be a sign.


def is_edge(piece: Piece, shape: tuple[int, ...]) -> bool:
    """Lies along the picture's border, as the edge of a page or of a box does."""
    near = min(0.07 * min(shape), 0.2 * piece.size)
    if min(piece.margins(shape)) >= near or piece.pen > 0.15 * min(shape):
        return False
    rows, columns = np.nonzero(piece.ink)
    rows, columns = rows + piece.top, columns + piece.left
    inwards = np.minimum(np.minimum(rows, shape[0] - 1 - rows), np.minimum(columns, shape[1] - 1 - columns))
    return bool(np.percentile(inwards, 90) < near)


def _outdoes_its_background(piece: Piece, ink: Ink) -> bool:
    """The tip of a shadow and the corner of a page are narrow too, but no darker than the step beside them."""
    if piece.length > 20 * piece.pen:
        return True
    paper = ink.brightness[piece.around(round(2 * piece.pen) + 2)]
    return piece.mean_of(ink.darkness) / 255 > 1 - (int(paper.min()) + 1) / (int(paper.max()) + 1)


def is_on_rough(piece: Piece, ink: Ink) -> bool:
    return piece.mean_of(ink.darkness) < 40 * ink.clutter(piece)


def _is_streak(piece: Piece, ink: Ink) -> bool:
    """One of many in the grain of wood: the surface is rough, and much of it nearby is about as dark."""
    if not is_on_rough(piece, ink):
        return False
    darkness, near = piece.mean_of(ink.darkness), piece.around(2 * piece.size)
    is_rival = (ink.darkness[near] > 0.6 * darkness) & (ink.ruling[near] < 0.3 * darkness) & ~ink.is_written[near]
    return bool(np.count_nonzero(is_rival) > np.count_nonzero(piece.ink))


def is_pen_stroke(piece: Piece, ink: Ink) -> bool:
    """Whether a shape that is no plain digit is yet long, dark and far enough inside the picture to be writing."""
    return (
        piece.height > max(LEAST_PIXELS, 3.2 * piece.pen, min(ink.darkness.shape) / 50, piece.width / 12)
        and piece.mean_of(ink.darkness) > max(LEAST_DARKNESS, 14 * ink.clutter(piece))
        and not is_edge(piece, ink.darkness.shape)
        and _outdoes_its_background(piece, ink)
        and not _is_streak(piece, ink)
    )


def _is_wall(piece: Piece, ink: Ink) -> bool:
    """What is left of a box: a single line, with ruling at both of its ends."""
    near = ink.ruling[piece.around(4)] > 0.4 * piece.mean_of(ink.darkness)
    return bool(piece.length < 1.5 * piece.height and near[:8].any() and near[-8:].any())


def resembles(piece: Piece, digit: Piece, ink: Ink) -> bool:
    """Whether it is like the nearest digit in size, ink and paper. A close neighbour may differ more."""
    is_level = max(abs(piece.top - digit.top), abs(piece.bottom - digit.bottom)) < 0.25 * digit.height
    if is_edge(piece, ink.darkness.shape) and not (is_level and 0.7 < piece.pen / digit.pen < 1.5):
        return False
    if not 0.5 < piece.height / digit.height < 3 or (piece.height > 1.25 * digit.height and _is_wall(piece, ink)):
        return False
    darkness = piece.mean_of(ink.darkness) / digit.mean_of(ink.darkness)
    if piece.gap_to(digit) < 1.5 * digit.height and abs(piece.y - digit.y) < 0.6 * digit.height:
        return darkness > 0.4
    paper = (piece.mean_of(ink.brightness) + 1) / (digit.mean_of(ink.brightness) + 1)
    is_cut_off = piece.edges_touched(ink.darkness.shape) > digit.edges_touched(ink.darkness.shape)
    is_same_pen = 0.5 < piece.pen / digit.pen < 2 and darkness > (0.6 if paper > 0.75 else 0.85)
    is_same_surface = ink.clutter(piece) < 2 * ink.clutter(digit) + 2
    return (
        is_same_pen
        and is_same_surface
        and not is_cut_off
        and piece.height > 3.5 * piece.pen
        and _outdoes_its_background(piece, ink)
    )


def _trusted(plain: list[Piece], ink: Ink) -> list[Piece]:
    """Wood grain, or writing on the back of the page, can look like a digit. It is paler or on a rougher surface."""
    if not plain:
        return []
    darkness = {each: each.mean_of(ink.darkness) for each in plain}
    usual = weighted_median(list(darkness.values()), [value**2 for value in darkness.values()])
    clutter = {each: ink.clutter(each) for each in plain}
    roughest = 2.5 * np.median(list(clutter.values())) + 2.5
    return [
        each
        for each in plain
        if darkness[each] > (0.7 if each.edges_touched(ink.darkness.shape) else 0.4) * usual
        and (clutter[each] < roughest or darkness[each] > 25 * clutter[each])
    ]


def _with_their_like(digits: list[Piece], pieces: list[Piece], ink: Ink) -> list[Piece]:
    """Each piece that is taken vouches for its own neighbours in turn, so a run of 1s is followed."""
    for _ in range(3):
        tree, taken = KDTree([(each.x, 2 * each.y) for each in digits]), set(digits)
        rest = [each for each in pieces if each not in taken]
        _, nearest = tree.query(np.reshape([(each.x, 2 * each.y) for each in rest], (-1, 2)))
        alike = [each for each, number in zip(rest, nearest, strict=True) if resembles(each, digits[number], ink)]
        if not alike:
            break
        digits = digits + alike
    return digits


def sifted(ink: Ink) -> Sifted:
    tall = [each for each in ink.pieces if each.height >= LEAST_PIXELS]
    plain = plain_digits(tall)
    strokes = [each for each in tall if is_pen_stroke(each, ink)]
    if not plain and not strokes:
        return Sifted([], [], [])
    height = digit_height([*plain, *plain, *plain, *strokes])  # A plain digit has more say than a mere stroke.
    if plain := _trusted([each for each in plain if each.height > 0.25 * height], ink):
        bodies = _with_their_like(plain, tall, ink)
    else:
        bodies = [each for each in strokes if 0.55 * height < each.height < 3 * height]
    if not bodies:
        return Sifted([], [], [])
    palest = 0.55 * np.percentile([each.mean_of(ink.darkness) for each in bodies], 20)
    others = set(ink.pieces) - set(bodies)
    scraps: list[Piece] = []
    strays: list[Piece] = []
    for piece in ink.pieces:
        if piece in others and piece.height < 1.2 * height and piece.width < 3 * height:
            darkness = piece.mean_of(ink.darkness)
            if darkness > 0.7 * palest and not is_edge(piece, ink.darkness.shape):
                if darkness > palest and piece.height < 0.6 * height and piece.width < 2 * height:
                    scraps.append(piece)
                else:
                    strays.append(piece)
    return Sifted(bodies, scraps, strays)
