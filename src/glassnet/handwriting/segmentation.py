"""Character segmentation: cuts touching digits apart, then joins the parts in the way that the network reads best."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.handwriting.classifier import surprisal
from glassnet.handwriting.components import Component, joined
from glassnet.handwriting.lines import Line
from glassnet.handwriting.normalise import resized
from glassnet.handwriting.signs import is_comma, is_dash, is_low_dot

ROWS = 32  # Cuts are planned at this height.
# A cut pays 1 for each stroke that it enters, so it prefers one junction to two thin strokes. It also pays:
THROUGH_INK = 0.03  # For each pixel of ink.
SIDESTEP = 0.04  # For moving over by a column.
LEAST_SLICE = 0.1  # Of the ink in a square as high as the patch.
CLOSEST = 1.5  # Columns between two cuts, on average.
# Costs, on the scale of `surprisal`.
CUT = 1.2
ABSORBING_A_SIGN = 1.5  # For taking what could be a sign as part of a digit.
LEAVING_OUT = 4.0  # For a stroke as long as a digit is high.
MOST_SURPRISAL = 4.0  # For a shape of a digit's width. Past this, an odd shape is better kept whole and doubted.
# Shares of the line's height.
WIDEST_GAP = 0.25
WIDEST_DIGIT = 1.9
MOST_PARTS = 13


def _cheapest_paths(ink: Array) -> tuple[Array, Array]:
    """The cheapest cut from the first row to each pixel of the last: its cost, and its column in every row."""
    columns = np.arange(ink.shape[1])
    choices = np.clip(columns + np.array([[0], [-1], [1]]), 0, columns[-1])
    costs, paths = (1 + THROUGH_INK) * ink[0], columns[None]
    for above, row in pairwise(ink):
        offers = costs[choices] + [[0], [SIDESTEP], [SIDESTEP]] + np.maximum(row - above[choices], 0)
        costs = offers.min(axis=0) + THROUGH_INK * row
        paths = np.vstack([paths[:, choices[offers.argmin(axis=0), columns]], columns])
    return costs, paths


def cut_apart(component: Component) -> list[Component]:
    """A component's parts, from left to right. The cuts wind from top to bottom, across as few strokes as they can."""
    width = max(1, round(component.width * ROWS / component.height))
    small = resized(component.ink, ROWS, width)
    (above, upper), (below, lower) = _cheapest_paths(small[: ROWS // 2]), _cheapest_paths(small[: ROWS // 2 - 1 : -1])
    costs, paths = above + below - small[ROWS // 2 - 1 : ROWS // 2 + 1].min(axis=0), np.vstack([upper, lower[::-1]])
    ink_before = np.take_along_axis(small.cumsum(axis=1), paths, axis=1).sum(axis=0)
    least_ink = LEAST_SLICE * small.sum() * min(1, ROWS / width)
    chosen: list[int] = []
    for column in np.argsort(costs, kind="stable"):
        taken = [0, small.sum(), *ink_before[chosen]]
        is_new = all(abs(ink_before[column] - each) > least_ink for each in taken)
        if is_new and all(np.abs(paths[:, column] - paths[:, each]).mean() >= CLOSEST for each in chosen):
            chosen.append(int(column))
    cuts = (paths[np.arange(component.height) * ROWS // component.height][:, chosen] + 0.5) * component.width / width
    numbers = sum((np.arange(component.width) > cut[:, None] for cut in cuts.T), np.zeros(component.ink.shape, int))
    parts = (component.ink * (numbers == number) for number in range(len(chosen) + 1))
    return [Component.trimmed(part, component.top, component.left) for part in parts if part.any()]


class Part(NamedTuple):
    component: Component
    origin: Component  # What it was cut from, or itself.


class Group(NamedTuple):
    component: Component
    is_cut: bool
    may_hold_sign: bool = False


class Step(NamedTuple):
    """An edge of the segmentation graph: parts[start:stop] read as one digit or, with None, one part left out."""

    start: int
    stop: int
    cost: float
    digit: Component | None


def _stacked(components: list[Component], height: float) -> list[Component]:
    """Joins each low component to one that it lies above or within, such as the cap of a 5 or the bar of a 7."""
    kept: list[Component] = []
    for component in sorted(components, key=lambda each: -each.height):
        host = min(kept, key=component.gap_to, default=None)
        is_stroke = (
            component.height < 0.6 * height and component.size > 0.25 * height and component.width < 1.2 * height
        )
        if (
            host
            and is_stroke
            and -component.gap_to(host) > 0.75 * component.width
            and component.distance_to(host) < 0.15 * height
        ):
            both = joined([host, component])
            if both.height < 1.3 * height:
                kept[kept.index(host)] = both
                continue
        kept.append(component)
    return kept


def _parts(components: list[Component], height: float, most_cuts: int) -> list[Part]:
    wide = [each for each in components if 0.5 < each.width / height < 20 and 0.6 < each.height / height < 2.2]
    costs = dict(zip(wide, surprisal(wide), strict=True))
    odd = [each for each in wide if costs[each] > 0.4 or each.width > WIDEST_DIGIT * height][:most_cuts]
    parts = [(each, cut_apart(each) if each in odd else [each]) for each in components]
    # Slices keep their order, and other components fall in among them.
    placed = [
        (x, Part(part, origin))
        for origin, cut in parts
        for x, part in zip(sorted(each.x for each in cut), cut, strict=True)
    ]
    return [part for _, part in sorted(placed, key=lambda each: each[0])]


def _spans(parts: list[Part], height: float) -> Iterator[tuple[int, int, Component, float]]:
    """Each run of parts that could be a digit, with what its size and gaps cost."""
    for start in range(len(parts)):
        whole, cost = parts[start].component, 0.0
        for stop in range(start + 1, min(start + MOST_PARTS, len(parts)) + 1):
            if stop > start + 1:
                part = parts[stop - 1]
                gap = whole.distance_to(part.component) / height
                if all(each.origin is not part.origin for each in parts[start : stop - 1]):
                    are_tall = min(whole.height, part.origin.height) > 0.75 * height
                    cost += 3 * gap + (0.7 if are_tall else 0)
                whole = joined([whole, part.component])
                if gap > WIDEST_GAP or whole.width > WIDEST_DIGIT * height:
                    break
            if whole.height > 0.4 * height or len(parts) == 1:
                yield start, stop, whole, cost + 6 * max(0, 0.7 - whole.height / height)


def find_digits(line: Line, most_cuts: int) -> tuple[list[Group], list[Group]]:
    """The cheapest segmentation of a line: its digits, and the components that are in none."""
    height = line.height
    specks = [each for each in line.fragments if each.size < 0.2 * height or is_comma(each, line)]
    strokes = _stacked([each for each in line.bodies + line.fragments if each not in specks], height)
    parts = _parts(strokes, height, most_cuts)
    # Whether a cut lies before each part, and after the last.
    is_cut = [False, *(before.origin is after.origin for before, after in pairwise(parts)), False]
    digits, rest = [], [Group(each, False) for each in specks]
    for start, stop, _, digit in _cheapest_route(_steps(parts, is_cut, line), len(parts)):
        was_cut = is_cut[start] or is_cut[stop]
        if digit:
            digits.append(Group(digit, was_cut, _may_hold_sign(parts[start:stop], line)))
        else:
            rest.append(Group(parts[start].component, was_cut))
    return digits, rest


def _may_hold_sign(parts: list[Part], line: Line) -> bool:
    """Whether a digit begins with a short, straight, loose stroke that lies clear of the rest of it."""
    first, *others = parts
    if not others or first.component is not first.origin:
        return False
    stroke = first.component
    is_short_and_straight = stroke.size < 0.6 * line.height and stroke.length < 1.3 * stroke.size
    return is_short_and_straight and stroke.x < min(each.component.left for each in others)


def _steps(parts: list[Part], is_cut: list[bool], line: Line) -> list[Step]:
    """The segmentation graph's edges: each part may be left out, and each span may be read as a digit."""
    steps = [Step(start, start + 1, _leaving_out(part, line), None) for start, part in enumerate(parts)]
    spans = list(_spans(parts, line.height))
    for (start, stop, whole, cost), odd in zip(spans, surprisal([each[2] for each in spans]), strict=True):
        ends = {parts[start].origin, parts[stop - 1].origin}
        if len(ends) > 1 and any(is_dash(each, line) or is_low_dot(each, line) for each in ends):
            cost += ABSORBING_A_SIGN
        if is_cut[stop]:
            cost += CUT
        most = MOST_SURPRISAL * max(1, whole.width / line.height) ** 2
        steps.append(Step(start, stop, cost + min(odd, most), whole))
    return steps


def _cheapest_route(steps: list[Step], end: int) -> list[Step]:
    """The shortest path from 0 to `end`, by dynamic programming."""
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
    """The cost of leaving a part out. It is low for a point, comma or minus sign, and high for a digit's top stroke."""
    component, height = part.component, line.height
    if component is not part.origin:
        return CUT + LEAVING_OUT * component.length / height
    if component.height < 0.6 * height and component.y > line.middle_at(component.x) - 0.25 * height:
        is_sign = component.height < 0.3 * height or component.y > line.middle_at(component.x) + 0.3 * height
        return 0.25 if is_sign else 1.5 * component.length / height
    return LEAVING_OUT * max(component.length, 1.2 * component.height) / height
