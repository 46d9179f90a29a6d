"""Groups components of ink into lines, which may slope and bend."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median

import numpy as np
from scipy.spatial import KDTree

from glassnet.compute import Array
from glassnet.handwriting.components import Component, digit_height, joined

FARTHEST = 3.0  # From a sign to its digit, in digit heights.
MOST_MISS = 0.62  # A body that lies this many of its heights above or below a line is no part of it.


@dataclass
class Line:
    slope: float
    bodies: list[Component]  # The components that are about as tall as a digit, from left to right.
    fragments: list[Component] = field(default_factory=list)  # The rest: small signs, loose strokes and specks.
    faint: list[Component] = field(default_factory=list)  # Those of the fragments that are pale.
    hanging: list[Component] = field(default_factory=list)  # Those that hang between two digits, as a comma does.

    @cached_property
    def height(self) -> float:
        return digit_height(self.bodies)

    @cached_property
    def level(self) -> float:
        """The y at which it would meet the picture's left edge."""
        return median(each.y - self.slope * each.x for each in self.bodies)

    @cached_property
    def pen(self) -> float:
        return median(each.pen for each in self.bodies)

    @cached_property
    def ink(self) -> Component:
        return joined(self.bodies + self.fragments)

    @cached_property
    def _places(self) -> Array:
        return np.array([(each.x, each.y, each.height) for each in self.bodies]).T

    def middle_at(self, x: Array) -> Array:
        """The line's y at each x, going by its three nearest digits."""
        nearest = np.argsort(np.abs(x[:, None] - self._places[0]), axis=1)[:, :3]
        across, down, heights = self._places[:, nearest]
        return np.average(down + self.slope * (x[:, None] - across), axis=1, weights=heights**2)

    def misses(self, components: list[Component]) -> Array:
        """How far each lies above or below the line's middle."""
        across, down = np.reshape([(each.x, each.y) for each in components], (-1, 2)).T
        return np.abs(self.middle_at(across) - down)


def _slope(bodies: list[Component]) -> float:
    """The direction, within about 25 degrees of level, in which the most neighbours line up."""
    if len(bodies) < 3:
        return 0.0
    centres, heights = np.array([(each.x, each.y) for each in bodies]), np.array([each.height for each in bodies])
    _, neighbours = KDTree(centres).query(centres, min(len(bodies), 12))
    across, down = (centres[neighbours] - centres[:, None]).transpose(2, 0, 1)
    slopes = np.linspace(-0.48, 0.48, 49)
    misses = (down - slopes[:, None, None] * across) / (0.25 * heights[:, None])
    likeness = np.exp(-2 * np.log(heights[neighbours] / heights[:, None]) ** 2)  # A sign may lie off the middle.
    votes = (likeness * np.exp(-np.minimum(misses**2, 30)))[..., 1:].sum(axis=(1, 2))
    return float(slopes[np.argmax((votes + 0.3) * (1 - np.abs(slopes)))])


def _level_at(component: Component, neighbour: Component, slope: float) -> float:
    """The y that the component would have if it were in line with its neighbour."""
    return neighbour.y + slope * (component.x - neighbour.x)


def _chained(bodies: list[Component], slope: float) -> list[Line]:
    """From left to right, each body joins the line whose last three bodies point most nearly at it, or starts one."""
    lines: list[Line] = []
    for component in sorted(bodies, key=lambda each: each.x):
        best, least = None, MOST_MISS
        for line in lines:
            last = line.bodies[-3:]
            if abs(_level_at(component, last[-1], slope) - component.y) > 2 * max(component.height, last[-1].height):
                continue
            level = fmean([_level_at(component, each, slope) for each in last], [each.height**2 for each in last])
            miss = abs(level - component.y) / max(each.height for each in [component, *last])
            if miss < least:
                best, least = line, miss
        if best:
            best.bodies.append(component)
        else:
            lines.append(Line(slope, [component]))
    return lines


def _merged(lines: list[Line]) -> list[Line]:
    """Merges chains that lie along one line. A digit in two parts can start a second chain."""
    kept: list[Line] = []
    for line in sorted(lines, key=lambda each: -len(each.bodies)):
        some = line.bodies[:: 1 + len(line.bodies) // 5]
        for number, other in enumerate(kept):
            reach = 0.55 * max(line.height, other.height)
            if abs(other.level - line.level) < 4 * reach and np.median(other.misses(some)) < reach:
                kept[number] = Line(line.slope, sorted(other.bodies + line.bodies, key=lambda each: each.x))
                break
        else:
            kept.append(line)
    return kept


def _hangs_between(component: Component, before: Component, after: Component) -> bool:
    """Whether it starts near the foot of two neighbours and ends well below them, as a long comma does."""
    height = max(before.height, after.height)
    are_neighbours = before.gap_to(after) < 1.5 * height and abs(before.y - after.y) < 0.8 * height
    middle = before.y + (after.y - before.y) * (component.x - before.x) / (after.x - before.x)
    top, bottom = (component.top - middle) / height, (component.bottom - middle) / height  # The digits end at 0.5.
    if not (are_neighbours and top > 0.05 and bottom > 0.7):
        return False
    if component.height < 0.7 * height:
        return top < 0.75 and component.width < 0.8 * height
    # It is as tall as a digit, so it could be a 1 in the line below.
    is_one_stroke = component.length < 1.4 * component.height < 1.5 * height
    return top < 0.6 and component.width < 0.6 * height and is_one_stroke


def _hanging(components: list[Component], bodies: list[Component]) -> dict[Component, Component]:
    """Each component that hangs between two digits, with the digit before it."""
    across, tops, bottoms = np.array([(each.x, each.top, each.bottom) for each in bodies]).T
    found = {}
    for component in components:
        is_level = (tops < component.top) & (component.top < bottoms + 0.4 * (bottoms - tops))
        left = np.flatnonzero(is_level & (across < component.x))
        right = np.flatnonzero(is_level & (across > component.x))
        if len(left) and len(right):
            before, after = bodies[left[across[left].argmax()]], bodies[right[across[right].argmin()]]
            if _hangs_between(component, before, after):
                found[component] = before
    return found


def find_lines(bodies: list[Component], fragments: list[Component], faint: list[Component]) -> list[Line]:
    """The lines, from top to bottom. A fragment that lies in no line is left out."""
    hanging = _hanging(bodies + fragments + faint, bodies)
    bodies = [each for each in bodies if each not in hanging]
    lines = _merged(_chained(bodies, _slope(bodies)))
    owners = [(line, body) for line in lines for body in line.bodies]
    # A fragment goes to the line of its nearest body. Distance along a line counts for a third.
    tree = KDTree([(body.x / 3, body.y) for _, body in owners])
    anchors = hanging | {each: each for each in fragments + faint if each not in hanging}
    _, nearest = tree.query(np.reshape([(each.x / 3, each.y) for each in anchors.values()], (-1, 2)))
    for component, number in zip(anchors, nearest, strict=True):
        line, body = owners[number]
        reach = 0.85 if len(line.bodies) > 2 else 1.4  # A short line may slope unnoticed.
        is_near = component.gap_to(body) < FARTHEST * line.height and line.misses([component])[0] < reach * line.height
        if is_near or component in hanging:
            line.fragments.append(component)
    are_faint = set(faint)
    for line in lines:
        line.faint = [each for each in line.fragments if each in are_faint]
        line.hanging = [each for each in line.fragments if each in hanging]
    return sorted(lines, key=lambda line: line.level)
