"""Picks out the one digit that a picture is said to hold."""

import numpy as np

from glassnet.handwriting.ink import Ink
from glassnet.handwriting.judge import plain_digits, strangeness
from glassnet.handwriting.lines import Line
from glassnet.handwriting.marks import mark_of
from glassnet.handwriting.pieces import Piece, joined
from glassnet.handwriting.sifting import LEAST_PIXELS, is_pen_stroke, resembles

MOST_STARTS = 5
MOST_STROKES = 24
REACH = 0.3  # Of the digit's size: how far off one of its strokes may lie.
MOST_SPREAD = 3.5  # A digit is at most this many times the size of its largest stroke.
LEFT_OUT = 5.0  # The strangeness that it is worth to use all of the ink and not none.


def _worth(piece: Piece, shape: tuple[int, ...]) -> float:
    """Long strokes near the middle are likeliest to be meant. What runs off the picture is likelier an edge."""
    off_centre = np.hypot(piece.y / shape[0] - 0.5, piece.x / shape[1] - 0.5)
    return piece.length * (1 - off_centre) ** 2 * (0.3 if piece.edges_touched(shape) and off_centre > 0.3 else 1)


def _groups(pieces: list[Piece]) -> dict[frozenset[Piece], Piece]:
    """Each of the first few pieces alone, and with its nearest neighbours added one by one."""
    groups: dict[frozenset[Piece], Piece] = {}
    for start in pieces[:MOST_STARTS]:
        group, rest = [start], [each for each in pieces if each is not start]
        while frozenset(group) not in groups:
            whole = groups[frozenset(group)] = joined(group)
            nearest = min(rest, key=lambda each: whole.distance_to(each) - 0.2 * each.size, default=None)
            if nearest and whole.distance_to(nearest) < REACH * max(whole.size, nearest.size):
                rest.remove(nearest)
                group.append(nearest)
    return groups


def _could_be_written(group: frozenset[Piece], whole: Piece) -> bool:
    """The grain of wood can take any outline, but only in many small pieces that lie side by side."""
    is_grain = len(group) > 4 and whole.length > 4 * whole.size
    is_scattered = whole.size > MOST_SPREAD * max(each.size for each in group)
    return whole.height >= LEAST_PIXELS and not (is_grain or is_scattered or whole.is_maze)


def the_digit(ink: Ink) -> Piece | None:
    """The group of strokes that is most like a digit, while leaving out the least ink."""
    worth = {each: _worth(each, ink.darkness.shape) for each in ink.pieces}
    groups = _groups(sorted(worth, key=worth.__getitem__, reverse=True)[:MOST_STROKES])
    groups = {group: whole for group, whole in groups.items() if _could_be_written(group, whole)}
    plain = plain_digits(list(groups.values()))
    groups = {group: whole for group, whole in groups.items() if whole in plain or is_pen_stroke(whole, ink)}
    if not groups:
        return None
    used = np.array([sum(worth[each] for each in group) for group in groups])
    wholes = list(groups.values())
    # A stray dot adds little ink but much room, and would shrink the digit.
    room = np.log([whole.size / max(each.size for each in group) for group, whole in groups.items()])
    return wholes[np.argmin(np.minimum(strangeness(wholes), 3) + 0.7 * room - LEFT_OUT * used / used.max())]


def has_company(digit: Piece, ink: Ink) -> bool:
    """Whether other writing was left out: a digit or something of its size, or a sign before it."""
    palest, line = 0.5 * digit.mean_of(ink.darkness), Line(0.0, [digit])
    outside = [each for each in ink.pieces if digit.gap_to(each) > -each.width or digit.distance_to(each) > 0]
    others = [each for each in outside if each.mean_of(ink.darkness) > palest]
    tall = [each for each in others if each.height > max(0.5 * digit.height, LEAST_PIXELS)]
    if any(resembles(each, digit, ink) for each in tall) or plain_digits(tall):
        return True
    marks = [mark_of(each, [digit], line) for each in others if each.size < digit.height]
    return any(mark and mark.text for mark in marks)
