"""Decides which ink in a line makes each digit: strokes are joined and neighbours parted as the network reads best."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from glassnet.handwriting.judge import strangeness
from glassnet.handwriting.lines import Line
from glassnet.handwriting.marks import is_comma, is_dash, is_low_dot
from glassnet.handwriting.pieces import Piece, joined
from glassnet.handwriting.seams import slices

# Costs, on the scale of `strangeness`.
CUT = 1.2
SWALLOWING = 1.5  # For taking what could be a sign as part of a digit.
LEAVING_OUT = 4.0  # For a stroke as long as a digit is high.
STRANGEST = 4.0  # For a shape of a digit's width. Past this, an odd shape is better kept whole and doubted.
# Shares of the line's height.
WIDEST_GAP = 0.25
WIDEST_DIGIT = 1.9
MOST_PARTS = 13


class Part(NamedTuple):
    piece: Piece
    origin: Piece  # What it was cut from, or itself.


class Group(NamedTuple):
    piece: Piece
    is_cut: bool
    may_hold_sign: bool = False


class Step(NamedTuple):
    """A way past the parts from `start` to just before `stop`: as one digit or, with None, by leaving a part out."""

    start: int
    stop: int
    cost: float
    digit: Piece | None


def _stacked(pieces: list[Piece], height: float) -> list[Piece]:
    """Joins each low piece to one that it lies above or within, such as the cap of a 5 or the bar of a 7."""
    kept: list[Piece] = []
    for piece in sorted(pieces, key=lambda each: -each.height):
        host = min(kept, key=piece.gap_to, default=None)
        is_stroke = piece.height < 0.6 * height and piece.size > 0.25 * height and piece.width < 1.2 * height
        if host and is_stroke and -piece.gap_to(host) > 0.75 * piece.width and piece.distance_to(host) < 0.15 * height:
            both = joined([host, piece])
            if both.height < 1.3 * height:
                kept[kept.index(host)] = both
                continue
        kept.append(piece)
    return kept


def _parts(pieces: list[Piece], height: float, most_cuts: int) -> list[Part]:
    wide = [each for each in pieces if 0.5 < each.width / height < 20 and 0.6 < each.height / height < 2.2]
    costs = dict(zip(wide, strangeness(wide), strict=True))
    odd = [each for each in wide if costs[each] > 0.4 or each.width > WIDEST_DIGIT * height][:most_cuts]
    parts = [(each, slices(each) if each in odd else [each]) for each in pieces]
    # Slices keep their order, and other pieces fall in among them.
    placed = [
        (x, Part(part, origin))
        for origin, cut in parts
        for x, part in zip(sorted(each.x for each in cut), cut, strict=True)
    ]
    return [part for _, part in sorted(placed, key=lambda each: each[0])]


def _spans(parts: list[Part], height: float) -> Iterator[tuple[int, int, Piece, float]]:
    """Each run of parts that could be a digit, with what its size and gaps cost."""
    for start in range(len(parts)):
        whole, cost = parts[start].piece, 0.0
        for stop in range(start + 1, min(start + MOST_PARTS, len(parts)) + 1):
            if stop > start + 1:
                part = parts[stop - 1]
                gap = whole.distance_to(part.piece) / height
                if all(each.origin is not part.origin for each in parts[start : stop - 1]):
                    are_tall = min(whole.height, part.origin.height) > 0.75 * height
                    cost += 3 * gap + (0.7 if are_tall else 0)
                whole = joined([whole, part.piece])
                if gap > WIDEST_GAP or whole.width > WIDEST_DIGIT * height:
                    break
            if whole.height > 0.4 * height or len(parts) == 1:
                yield start, stop, whole, cost + 6 * max(0, 0.7 - whole.height / height)


def find_digits(line: Line, most_cuts: int) -> tuple[list[Group], list[Group]]:
    """The cheapest way through the line: its digits, and the pieces that are in none."""
    height = line.height
    specks = [each for each in line.scraps if each.size < 0.2 * height or is_comma(each, line)]
    strokes = _stacked([each for each in line.bodies + line.scraps if each not in specks], height)
    parts = _parts(strokes, height, most_cuts)
    # Whether a cut lies before each part, and after the last.
    is_cut = [False, *(before.origin is after.origin for before, after in pairwise(parts)), False]
    digits, rest = [], [Group(each, False) for each in specks]
    for start, stop, _, digit in _cheapest_route(_steps(parts, is_cut, line), len(parts)):
        was_cut = is_cut[start] or is_cut[stop]
        if digit:
            digits.append(Group(digit, was_cut, _may_hold_sign(parts[start:stop], line)))
        else:
            rest.append(Group(parts[start].piece, was_cut))
    return digits, rest


def _may_hold_sign(parts: list[Part], line: Line) -> bool:
    """Whether a digit begins with a short, straight, loose stroke that lies clear of the rest of it."""
    first, *others = parts
    if not others or first.piece is not first.origin:
        return False
    stroke = first.piece
    is_short_and_straight = stroke.size < 0.6 * line.height and stroke.length < 1.3 * stroke.size
    return is_short_and_straight and stroke.x < min(each.piece.left for each in others)


def _steps(parts: list[Part], is_cut: list[bool], line: Line) -> list[Step]:
    """Each part may be left out, and each span may be read."""
    steps = [Step(start, start + 1, _leaving_out(part, line), None) for start, part in enumerate(parts)]
    spans = list(_spans(parts, line.height))
    for (start, stop, whole, cost), odd in zip(spans, strangeness([each[2] for each in spans]), strict=True):
        ends = {parts[start].origin, parts[stop - 1].origin}
        if len(ends) > 1 and any(is_dash(each, line) or is_low_dot(each, line) for each in ends):
            cost += SWALLOWING
        if is_cut[stop]:
            cost += CUT
        most = STRANGEST * max(1, whole.width / line.height) ** 2
        steps.append(Step(start, stop, cost + min(odd, most), whole))
    return steps


def _cheapest_route(steps: list[Step], end: int) -> list[Step]:
    """From 0 to the end, by dynamic programming."""
    totals, last_steps = [0.0] + [math.inf] * end, {}
    for step in sorted(steps, key=lambda each: each.stop):
        if (total := totals[step.start] + step.cost) < totals[step.stop]:
            totals[step.stop], last_steps[step.stop] = total, step
    route = []
    while end:
        route.append(last_steps[end])
        end = last_steps[end].start
    return route[::-1]


def _leaving_out(part: Part, line: Line) -> float:
    """It is cheap for a point, a comma or a minus sign, but not for a stroke at the top, which a digit would miss."""
    piece, height = part.piece, line.height
    if piece is not part.origin:
        return CUT + LEAVING_OUT * piece.length / height
    if piece.height < 0.6 * height and piece.y > line.middle_at(piece.x) - 0.25 * height:
        is_mark = piece.height < 0.3 * height or piece.y > line.middle_at(piece.x) + 0.3 * height
        return 0.25 if is_mark else 1.5 * piece.length / height
    return LEAVING_OUT * max(piece.length, 1.2 * piece.height) / height
