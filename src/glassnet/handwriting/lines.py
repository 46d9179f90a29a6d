"""Sorts pieces of ink into lines, which may slope and bend."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median

import numpy as np
from scipy.spatial import KDTree

from glassnet.handwriting.pieces import Piece, digit_height


@dataclass
class Line:
    slope: float
    bodies: list[Piece]  # The pieces that are about as tall as a digit, from left to right.
    scraps: list[Piece] = field(default_factory=list)
    strays: list[Piece] = field(default_factory=list)  # Never read, but one in a sign's place raises a doubt.

    @cached_property
    def height(self) -> float:
        return digit_height(self.bodies)

    @cached_property
    def level(self) -> float:
        """Where it would meet the picture's left edge."""
        return median(each.y - self.slope * each.x for each in self.bodies)

    def middle_at(self, x: float) -> float:
        """Where the line is, going by its nearest digits."""
        nearest = sorted(self.bodies, key=lambda each: abs(each.x - x))[:3]
        levels = [each.y + self.slope * (x - each.x) for each in nearest]
        weights = [each.height**2 for each in nearest]
        return fmean(levels, weights)


def _slope(bodies: list[Piece]) -> float:
    """The direction, within about 25 degrees of level, in which the most neighbours line up."""
    if len(bodies) < 3:
        return 0.0
    centres, heights = np.array([(each.x, each.y) for each in bodies]), np.array([each.height for each in bodies])
    _, neighbours = KDTree(centres).query(centres, min(len(bodies), 12))
    across, down = (centres[neighbours] - centres[:, None]).transpose(2, 0, 1)
    slopes = np.linspace(-0.48, 0.48, 49)
    misses = (down - slopes[:, None, None] * across) / (0.25 * heights[:, None])
    votes = np.exp(-np.minimum(misses**2, 30))[..., 1:].sum(axis=(1, 2))
    return float(slopes[np.argmax((votes + 0.3) * (1 - np.abs(slopes)))])


def _chained(bodies: list[Piece], slope: float) -> list[Line]:
    lines: list[Line] = []
    for piece in sorted(bodies, key=lambda each: each.x):
        best, least = None, 0.62
        for line in lines:
            last = line.bodies[-3:]
            if abs(last[-1].y + slope * (piece.x - last[-1].x) - piece.y) < 2 * max(piece.height, last[-1].height):
                height = max(piece.height, *(each.height for each in last))
                if (miss := abs(Line(slope, last).middle_at(piece.x) - piece.y) / height) < least:
                    best, least = line, miss
        if best:
            best.bodies.append(piece)
        else:
            lines.append(Line(slope, [piece]))
    return lines


def _merged(lines: list[Line]) -> list[Line]:
    """A digit in two parts can start two chains along one line."""
    kept: list[Line] = []
    for line in sorted(lines, key=lambda each: -len(each.bodies)):
        some = line.bodies[:: 1 + len(line.bodies) // 5]
        for number, other in enumerate(kept):
            reach = 0.55 * max(line.height, other.height)
            if (
                abs(other.level - line.level) < 4 * reach
                and median(abs(other.middle_at(each.x) - each.y) for each in some) < reach
            ):
                kept[number] = Line(line.slope, sorted(other.bodies + line.bodies, key=lambda each: each.x))
                break
        else:
            kept.append(line)
    return kept


def _hangs_between(piece: Piece, before: Piece, after: Piece) -> bool:
    """Starts in the lower half of two neighbours and ends well below them, as a long comma does."""
    height = max(before.height, after.height)
    are_neighbours = before.gap_to(after) < 1.5 * height and abs(before.y - after.y) < 0.8 * height
    middle = before.y + (after.y - before.y) * (piece.x - before.x) / (after.x - before.x)
    is_low = 0.05 < (piece.top - middle) / height < 0.6 and piece.bottom - middle > 0.7 * height
    is_slight = piece.height < 0.7 * height or piece.length < 1.4 * piece.height < 1.5 * height
    return are_neighbours and is_low and is_slight and piece.width < 0.6 * height


def _hanging(pieces: list[Piece], bodies: list[Piece]) -> dict[Piece, Piece]:
    """Each piece that hangs between two digits, with the digit before it."""
    across, tops, bottoms = np.array([(each.x, each.top, each.bottom) for each in bodies]).T
    found = {}
    for piece in pieces:
        is_level = (tops < piece.top) & (piece.top < bottoms + 0.4 * (bottoms - tops))
        left, right = np.flatnonzero(is_level & (across < piece.x)), np.flatnonzero(is_level & (across > piece.x))
        if len(left) and len(right):
            before, after = bodies[left[across[left].argmax()]], bodies[right[across[right].argmin()]]
            if _hangs_between(piece, before, after):
                found[piece] = before
    return found


def find_lines(bodies: list[Piece], scraps: list[Piece], strays: list[Piece]) -> list[Line]:
    """From top to bottom. A scrap or stray that lies in no line is left out."""
    hanging = _hanging(bodies + scraps + strays, bodies)
    bodies = [each for each in bodies if each not in hanging]
    lines = _merged(_chained(bodies, _slope(bodies)))
    owners = [line for line in lines for _ in line.bodies]
    tree = KDTree([(each.x / 3, each.y) for line in lines for each in line.bodies])

    def line_of(piece: Piece) -> Line:
        return owners[tree.query((piece.x / 3, piece.y))[1]]

    for comma, before in hanging.items():
        line_of(before).scraps.append(comma)
    for pieces, are_scraps in ((scraps, True), (strays, False)):
        for piece in (each for each in pieces if each not in hanging):
            line = line_of(piece)
            miss = abs(line.middle_at(piece.x) - piece.y) / line.height
            if are_scraps and miss < 0.85:
                line.scraps.append(piece)
            elif miss < (0.85 if len(line.bodies) > 2 else 2):  # A short line may slope unnoticed.
                line.strays.append(piece)
    return sorted(lines, key=lambda line: line.level)
