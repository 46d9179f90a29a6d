"""Takes out what is printed on the paper: ruled lines, squares and the boxes of forms."""

import math

import numpy as np

from glassnet.compute import Array
from glassnet.handwriting.filters import closed, grown, shrunk, straight_runs, taller
from glassnet.handwriting.frames import frames_among
from glassnet.handwriting.judge import plain_digits, strangeness
from glassnet.handwriting.pieces import Piece, digit_height, pieces_of

STEEPEST = 0.36  # The slope of a page that is turned by 20 degrees.
LONGER_ACROSS, LONGER_DOWN = 3.0, 2.0  # The shortest ruling, in digit heights.
MOST_LOOKS = 4
_FAINTEST_LINE = 6
_SEARCH_SIDE = 480


def _lines_across(darkness: Array, length: float) -> Array:
    """The darkness of the straight lines that run roughly from left to right."""
    height, width = darkness.shape
    # Pooling makes the search quick, and lets a line waver. It must not close the gaps between digits.
    factor = max(1, round(max(max(height, width) / _SEARCH_SIDE, length / 80)))
    pooled = taller(darkness, (factor + 1) // 2)[factor // 2 :: factor, factor // 2 :: factor]
    steps = max(2, int(length / factor))
    turns = math.ceil(STEEPEST * steps / 1.5)
    if not pooled.size:
        return np.zeros_like(darkness)
    runs = straight_runs(pooled, steps, np.linspace(-STEEPEST, STEEPEST, 2 * turns + 1), _FAINTEST_LINE)
    runs = np.pad(grown(runs, 1), (0, 1), "edge")
    if not runs.any():
        return np.zeros_like(darkness)
    lines = np.minimum(darkness, runs.repeat(factor, axis=0).repeat(factor, axis=1)[:height, :width])
    radius = max(3, round(length / 30))
    broad = grown(shrunk(darkness, radius), 2 * radius)  # Ruling is thin, unlike a marker's straight stroke.
    return lines * (broad // 2 < lines // 3)


def _uprights(darkness: Array, is_ruled: Array, height: float) -> Array:
    """The walls between a form's boxes: no longer than a digit may be, but ruled lines end them on both sides."""
    walls = _lines_across(np.ascontiguousarray(darkness.T), 0.9 * height).T * ~is_ruled
    found, near = np.zeros_like(darkness), grown(is_ruled, 2)
    for wall in pieces_of(walls > 0.5 * np.median(darkness[is_ruled])):
        ends = near[wall.place] & wall.is_ink
        if wall.height > 0.9 * height and ends[:2].any() and ends[-2:].any() and wall.height > 10 * wall.pen:
            found[wall.place] |= grown(wall.is_ink, 1) * np.uint8(255)
    return np.minimum(darkness, grown(found, 1))


def _erased(darkness: Array, lines: Array) -> Array:
    """Strokes stay where they are darker than a line, and are mended where they cross one that is as dark."""
    if lines.max() < _FAINTEST_LINE:
        return darkness
    printed = np.minimum(grown(lines, 1), darkness)
    rest = np.where(darkness > np.minimum(printed, 200) * 1.25 + 6, darkness, 0).astype(np.uint8)
    is_dark_line = lines > max(_FAINTEST_LINE, 0.5 * lines.max())
    if not is_dark_line.any():
        return rest
    outline = np.count_nonzero(is_dark_line & ~shrunk(is_dark_line, 1))
    radius = math.ceil(np.count_nonzero(is_dark_line) / outline) + 2
    return np.minimum(darkness, grown(closed(rest, radius), 1))


def _pieces_above(darkness: Array, floor: Array, share: float = 0.4) -> list[Piece]:
    """The pieces that reach this share of the darkest ink."""
    stands_out = darkness[darkness > floor]
    if not len(stands_out):
        return []
    pieces = pieces_of(darkness > np.maximum(floor, int(share * np.percentile(stands_out, 97))))
    return [each for each in pieces if each.size >= 8]


def _largest(pieces: list[Piece]) -> list[Piece]:
    return sorted(pieces, key=lambda each: -each.mass)[:24]


def _is_tangle(piece: Piece, shape: tuple[int, ...], is_ruled: bool) -> bool:
    """A wide, thin shape that is no digit: ruling, perhaps with digits stuck to it."""
    is_vast = piece.width > 0.8 * shape[1] or piece.height > (0.7 if is_ruled else 0.9) * shape[0]
    is_thin = piece.size > (15 if is_ruled else 25) * piece.pen
    is_wide_hairline = piece.width > max(1.3 * piece.height, 35 * piece.pen)
    if piece.is_maze or (is_vast and is_thin and piece.width > 2 * piece.height):
        return True
    return ((is_vast and is_thin) or is_wide_hairline) and bool(strangeness([piece])[0] > 1.5)


def without_ruling(darkness: Array, floor: Array) -> tuple[Array, Array]:
    """The darkness of the writing, and that of the ruling.

    Ruling is straight for longer than a digit is high. Each look without it gives a better idea of that height.
    """
    rows, columns = shape = darkness.shape
    pieces = _pieces_above(darkness, floor)
    frames = darkness * grown(frames_among(pieces + _pieces_above(darkness, floor, 0.15), shape), 1)
    across, lines, rest = frames, frames, _erased(darkness, frames)
    pieces = _pieces_above(rest, floor) if frames.any() else pieces
    height, reach = 0.0, 0.99
    for _ in range(MOST_LOOKS):
        if not pieces:
            break
        main = _largest(pieces)[0]
        is_tangle = _is_tangle(main, shape, bool((lines > floor).any()))
        plain = plain_digits(_largest(pieces))
        if is_tangle and not plain:  # The darkest ink may stand free of it.
            plain = plain_digits(_largest(_pieces_above(rest, floor, 0.75)))
        if plain:
            found = digit_height(plain)
        else:
            found = min(digit_height(_largest(pieces)), main.size / 4 if is_tangle else height or math.inf)
        if height and is_tangle and reach > 0.5:
            reach -= 0.25  # The lines must be shorter than the picture.
        elif 0.75 * height < found < 1.25 * height:
            break
        height = max(found, 0.02 * min(shape), 10)
        across = np.maximum(frames, _lines_across(darkness, min(LONGER_ACROSS * height, reach * columns)))
        if (across > floor).any():
            reach = min(reach, 0.9)  # On ruled paper, a tall line is seldom a 1.
        down = _lines_across(np.ascontiguousarray(darkness.T), min(LONGER_DOWN * height, reach * rows)).T
        lines = np.maximum(across, down)
        rest = _erased(darkness, lines)
        if not is_tangle and (lines <= floor).all():
            break
        pieces = _pieces_above(rest, floor)
    level = np.maximum(floor, across.max() // 2)
    is_ruled = across > level
    is_squared = np.count_nonzero(is_ruled) <= 0.7 * np.count_nonzero(lines > level)  # Its walls have gone already.
    if height and not is_squared:
        rest = _erased(rest, _uprights(darkness, is_ruled, height))
    return rest, np.minimum(grown(lines, 1), darkness)
