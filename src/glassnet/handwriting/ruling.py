"""Takes out what is printed on the paper: ruled lines, squares and the boxes of forms."""

import math

import numpy as np
from scipy import ndimage

from glassnet.compute import Array
from glassnet.handwriting.filters import closed, grown, shrunk, straight_runs
from glassnet.handwriting.pieces import Piece, digit_height, pieces_of

STEEPEST = 0.36  # The slope of a page that is turned by 20 degrees.
LONGER_THAN_A_DIGIT = 2.0  # Times its height.
MOST_WINDING = 6.5  # A digit's strokes add up to less than this many times its size.
_FAINTEST_LINE = 6
_SEARCH_SIDE = 480


def _lines_across(darkness: Array, length: float) -> Array:
    """The darkness of the straight lines that run roughly from left to right."""
    height, width = darkness.shape
    length = min(length, 0.93 * width)
    # Pooling makes the search quick, and lets a line waver by a pixel or two.
    factor = max(1, round(max(max(height, width) / _SEARCH_SIDE, length / 80)))
    pooled = grown(darkness, (factor + 1) // 2)[factor // 2 :: factor, factor // 2 :: factor]
    steps = max(2, int(length / factor))
    turns = math.ceil(STEEPEST * steps / 1.5)
    runs = straight_runs(pooled, steps, np.linspace(-STEEPEST, STEEPEST, 2 * turns + 1), _FAINTEST_LINE)
    runs = np.pad(runs, (0, 1), "edge") if runs.size else np.zeros((height, width), np.uint8)
    return np.minimum(darkness, runs.repeat(factor, axis=0).repeat(factor, axis=1)[:height, :width])


def _frame(piece: Piece) -> Array | None:
    """The outline's pixels, if the piece is a box: it fills its rectangle, which a round 0 does not."""
    if min(piece.height, piece.width) < 10 * piece.pen or piece.length < 1.4 * (piece.height + piece.width):
        return None
    radius = min(piece.height, piece.width) // 12
    filled = ndimage.binary_fill_holes(piece.ink > 0)
    if filled.sum() < 2 * piece.mass:
        return None
    body = grown(shrunk(filled, radius), radius)  # Without any stroke that sticks out.
    rim = np.argwhere(body & ~shrunk(body, 1))
    if not len(rim):
        return None
    angles = np.arctan(np.linspace(-STEEPEST, STEEPEST, 41))
    sine, cosine = np.sin(angles), np.cos(angles)
    rectangles = (np.ptp(rim @ [cosine, sine], axis=0) + 1) * (np.ptp(rim @ [-sine, cosine], axis=0) + 1)
    if body.sum() < 0.925 * rectangles.min():
        return None
    return grown(body, 1) & ~shrunk(body, _thickness(piece.ink > 0, body))


def _thickness(is_ink: Array, body: Array) -> int:
    """How many layers must be peeled off a box before they are mostly paper."""
    depths = ndimage.distance_transform_cdt(np.pad(body, 1))[1:-1, 1:-1].ravel()
    shares = np.bincount(depths, is_ink.ravel()) / np.maximum(np.bincount(depths), 1)
    return int(np.argmax(shares[1:] < 0.3)) + 2


def _uprights(darkness: Array, is_ruled: Array, height: float) -> Array:
    """The walls between a form's boxes: no longer than a digit may be, but ruled lines end them on both sides."""
    walls = _lines_across(np.ascontiguousarray(darkness.T), 0.9 * height).T * ~is_ruled
    found, near = np.zeros_like(darkness), grown(is_ruled, 2)
    for wall in pieces_of(walls > 0.5 * np.median(darkness[is_ruled])):
        ends = near[wall.place] & (wall.ink > 0)
        if wall.height > 0.9 * height and ends[:2].any() and ends[-2:].any() and wall.height > 10 * wall.pen:
            found[wall.place] |= grown(wall.ink > 0, 1) * np.uint8(255)
    return np.minimum(darkness, grown(found, 1))


def _erased(darkness: Array, lines: Array) -> Array:
    """Strokes stay where they are darker than a line, and are mended where they cross one that is as dark."""
    printed = np.minimum(grown(lines, 1), darkness)
    rest = np.where(darkness > np.minimum(printed, 170) * 1.4 + 4, darkness, 0).astype(np.uint8)
    is_dark_line = lines > max(_FAINTEST_LINE, 0.5 * lines.max())
    if not is_dark_line.any():
        return rest
    outline = np.count_nonzero(is_dark_line & ~shrunk(is_dark_line, 1))
    radius = math.ceil(np.count_nonzero(is_dark_line) / outline) + 2
    return np.minimum(darkness, grown(closed(rest, radius), 1))


def _strong_pieces(darkness: Array, floor: Array) -> list[Piece]:
    stands_out = darkness[darkness > floor]
    if not len(stands_out):
        return []
    return pieces_of(darkness > np.maximum(floor, int(0.45 * np.percentile(stands_out, 97))))


def _likely_height(pieces: list[Piece]) -> float:
    """A grid with digits stuck to it is one tall piece, but its strokes add up to far more than a digit's."""
    height = digit_height(pieces)
    winding = max((each.length / each.size for each in pieces if each.height == height))
    return height if winding < MOST_WINDING else height * max(2.5 / winding, 0.1)


def without_ruling(darkness: Array, floor: Array) -> Array:
    """Ruling is straight for longer than a digit is high. Each look without it gives a better idea of that height."""
    pieces = _strong_pieces(darkness, floor)
    frames = np.zeros_like(darkness)
    for piece in pieces:
        if (frame := _frame(piece)) is not None:
            frames[piece.place] |= frame * np.uint8(255)
    frames = np.minimum(grown(frames, 1), darkness)
    if frames.any():
        pieces = _strong_pieces(_erased(darkness, frames), floor)
    height, lines, across = 0.0, frames, frames
    for _ in range(3):
        if not pieces or 0.75 * height < (found := _likely_height(pieces)) < 1.25 * height:
            break
        height = max(found, 0.02 * min(darkness.shape), 10)
        length = LONGER_THAN_A_DIGIT * height
        across = np.maximum(frames, _lines_across(darkness, 1.3 * length))
        lines = np.maximum(across, _lines_across(np.ascontiguousarray(darkness.T), length).T)
        pieces = _strong_pieces(_erased(darkness, lines), floor)
    if height and (is_ruled := across > np.maximum(floor, across.max() // 2)).any():
        lines = np.maximum(lines, _uprights(darkness, is_ruled, height))
    return _erased(darkness, lines)
