"""Sorts pieces of ink into lines, which may slope and bend."""

from dataclasses import dataclass, field
from functools import cached_property
from operator import mul
from statistics import median

import numpy as np
from scipy.spatial import KDTree

from glassnet.handwriting.pieces import Piece, digit_height


@dataclass
class Line:
    slope: float
    bodies: list[Piece]  # The pieces that are about as tall as a digit, from left to right.
    scraps: list[Piece] = field(default_factory=list)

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
        return sum(map(mul, levels, weights)) / sum(weights)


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


def find_lines(bodies: list[Piece], scraps: list[Piece]) -> list[Line]:
    """From top to bottom. A scrap that lies in no line is left out."""
    lines = _merged(_chained(bodies, _slope(bodies)))
    owners = [line for line in lines for _ in line.bodies]
    tree = KDTree([(each.x / 3, each.y) for line in lines for each in line.bodies])
    for scrap in scraps:
        line = owners[tree.query((scrap.x / 3, scrap.y))[1]]
        if abs(line.middle_at(scrap.x) - scrap.y) < 0.85 * line.height:
            line.scraps.append(scrap)
    return sorted(lines, key=lambda line: line.level)
