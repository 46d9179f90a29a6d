"""Takes out what is printed on the paper: ruled lines, squares and the boxes of forms."""

import math

import numpy as np

from glassnet.compute import Array
from glassnet.handwriting.filters import closed, grown, shrunk, straight_runs
from glassnet.handwriting.frames import frames_among
from glassnet.handwriting.judge import are_plain_digits, strangeness
from glassnet.handwriting.pieces import Piece, digit_height, pieces_of

STEEPEST = 0.36  # The slope of a page that is turned by 20 degrees.
LONGER_ACROSS, LONGER_DOWN = 3.0, 2.0  # The shortest ruling, in digit heights.
MOST_LOOKS = 4
MOST_WINDING = 6.5  # A digit's strokes add up to less than this many times its size.
_FAINTEST_LINE = 6
_SEARCH_SIDE = 480


def _lines_across(darkness: Array, length: float) -> Array:
    """The darkness of the straight lines that run roughly from left to right."""
    height, width = darkness.shape
    # Pooling makes the search quick, and lets a line waver by a pixel or two.
    factor = max(1, round(max(max(height, width) / _SEARCH_SIDE, length / 80)))
    pooled = grown(darkness, (factor + 1) // 2)[factor // 2 :: factor, factor // 2 :: factor]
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
        ends = near[wall.place] & (wall.ink > 0)
        if wall.height > 0.9 * height and ends[:2].any() and ends[-2:].any() and wall.height > 10 * wall.pen:
            found[wall.place] |= grown(wall.ink > 0, 1) * np.uint8(255)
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


def _digit_height(pieces: list[Piece], shape: tuple[int, ...], is_ruled: bool) -> tuple[float, bool]:
    """The likely height of a digit, and whether ruling still hides it: a wide, thin tangle that is no digit."""
    largest = sorted(pieces, key=lambda each: -each.mass)[:40]
    plain = [each for each, is_plain in zip(largest, are_plain_digits(largest), strict=True) if is_plain]
    main = largest[0]
    is_vast = main.width > 0.8 * shape[1] or main.height > (0.7 if is_ruled else 0.9) * shape[0]
    is_tangle = main.length > MOST_WINDING * main.size or (is_vast and main.size > (15 if is_ruled else 25) * main.pen)
    is_tangle = is_tangle and bool(strangeness([main])[0] > 1.5)
    if plain:
        return digit_height(plain), is_tangle
    height = digit_height(largest)
    return min(height, main.size / 4) if is_tangle else height, is_tangle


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
        found, is_tangle = _digit_height(pieces, shape, bool((lines > floor).any()))
        if height and is_tangle and reach > 0.5:
            reach -= 0.25  # The lines must be shorter than the picture.
        elif 0.75 * height < found < 1.25 * height:
            break
        height = max(found, 0.02 * min(shape), 10)
        across = np.maximum(frames, _lines_across(darkness, min(LONGER_ACROSS * height, reach * columns)))
        down = _lines_across(np.ascontiguousarray(darkness.T), min(LONGER_DOWN * height, reach * rows)).T
        lines = np.maximum(across, down)
        rest = _erased(darkness, lines)
        if not is_tangle and (lines <= floor).all():
            break
        pieces = _pieces_above(rest, floor)
    if height and (is_ruled := across > np.maximum(floor, across.max() // 2)).any():
        rest = _erased(rest, _uprights(darkness, is_ruled, height))
    return rest, np.minimum(grown(lines, 1), darkness)
