"""Character segmentation: cuts touching shapes apart, then joins the parts in the way that the network reads best."""

import math
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.handwriting.classifier import CHARACTERS, CLASSES, SPECK, SURE, Glyph, as_characters
from glassnet.handwriting.components import Component, joined
from glassnet.handwriting.grammar import likeliest_reading
from glassnet.handwriting.lines import Line
from glassnet.handwriting.normalise import resized

ROWS = 32  # Cuts are planned at this height.
# A cut pays 1 for each stroke that it enters, so it prefers one junction to two thin strokes. It also pays:
THROUGH_INK = 0.03  # For each pixel of ink.
SIDESTEP = 0.04  # For moving over by a column.
LEAST_SLICE = 0.1  # Of the ink in a square as high as the patch.
CLOSEST = 1.5  # Columns between two cuts, on average.
# Costs, on the scale of minus the log of a probability.
CUT = 1.2
ABSORBING = 3.0  # For taking a character as part of a digit.
FAINT = 2.0  # For reading what is pale.
LEAVING_OUT = 4.0  # For a stroke as long as a digit is high.
MOST_SURPRISAL = 4.0  # For a shape of a digit's width. Past this, an odd shape is better kept whole and doubted.
CLEAR = 0.05  # Characters that cost less than this are not tried together.
ODD = 0.4  # A shape that costs more is cut.
# Shares of the line's height.
WIDEST_GAP = 0.3
WIDEST_CHARACTER = 1.9
BROADEST_PEN = 0.25  # A blot is not worth cutting.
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


class Step(NamedTuple):
    """An edge of the segmentation graph: parts[start:stop], read as one character or left out."""

    start: int
    stop: int
    cost: float
    glyph: Glyph
    is_read: bool = True


def can_be_cut(component: Component, line: Line) -> bool:
    return 0.5 < component.width / line.height < 20 and 0.6 < component.height / line.height < 2.2


def parts_of(components: list[Component], to_cut: Container[Component]) -> list[Part]:
    """From left to right. Slices keep their order, and other components fall in among them."""
    placed = []
    for origin in components:
        slices = cut_apart(origin) if origin in to_cut else [origin]
        # Left of its centre, as a stroke such as the cap of a 5 may reach over the next character.
        places = sorted(each.left + each.width / 4 for each in slices)
        placed += [(x, Part(each, origin)) for x, each in zip(places, slices, strict=True)]
    return [part for _, part in sorted(placed, key=lambda each: each[0])]


def spans_of(parts: list[Part], line: Line) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of parts that is close enough together to be one character."""
    for start, (first, _) in enumerate(parts):
        left, right = first.left, first.right
        yield start, start + 1
        for stop, (part, _) in enumerate(parts[start + 1 : start + MOST_PARTS], start + 2):
            gap, left, right = part.left - right, min(left, part.left), max(right, part.right)
            if gap > WIDEST_GAP * line.height or right - left > WIDEST_CHARACTER * line.height:
                break
            yield start, stop


def read_line(line: Line, most_cuts: int) -> list[Glyph]:
    """The characters of the line's cheapest segmentation."""
    components = line.bodies + line.fragments
    wholes = dict(zip(components, as_characters(components, line), strict=True))
    strokes = line.bodies + [each for each in line.fragments if wholes[each].chances[SPECK] < SURE]
    wide = [each for each in strokes if can_be_cut(each, line) and each.pen < BROADEST_PEN * line.height]
    odd = [each for each in wide if _surprisal(wholes[each]) > ODD]
    route = _cheapest_route(_steps(parts_of(strokes, odd[:most_cuts]), wholes, line))
    glyphs = likeliest_reading([step.glyph for step in route if step.is_read], line.height)
    if not any(glyph.is_digit for glyph in glyphs):  # Signs with no number may be scratches.
        return [glyph._replace(is_doubtful=True) for glyph in glyphs]
    if glyphs[0].is_digit and _may_begin_with_minus(glyphs[0], line):
        glyphs[0] = glyphs[0]._replace(is_doubtful=True)
    signs = [glyph.component for glyph in glyphs if not glyph.is_digit]
    unread = [step.glyph.component for step in route if not step.is_read]
    unread += [each for each in line.fragments if _may_be_sign(each, line) and all(map(each.distance_to, signs))]
    for component in unread:  # What follows it carries the doubt, or else the last character.
        place = next((place for place, each in enumerate(glyphs) if each.component.right > component.right), -1)
        glyphs[place] = glyphs[place]._replace(is_doubtful=True)
    return glyphs


def _is_dash(component: Component, line: Line) -> bool:
    return component.width > max(1.8 * component.height, 0.2 * line.height)


def _may_be_sign(component: Component, line: Line) -> bool:
    """Whether it is a minus or a point, before the digits or among them. To lose one would change the number."""
    first, height = line.bodies[0], line.height
    depth = (component.y - line.middle_at(np.array([component.x]))[0]) / height
    if component.x < first.left:
        is_point = component.mass > 0.5 * line.pen**2 and component.gap_to(first) < 0.8 * height and 0.3 < depth < 0.7
        return is_point or (_is_dash(component, line) and component.pen > 0.4 * line.pen)
    if component.x > line.bodies[-1].left or any(each.gap_to(component) <= -component.width for each in line.bodies):
        return False
    return component.size > max(0.04 * height, 2) and -0.2 < depth < 0.7


def _may_begin_with_minus(glyph: Glyph, line: Line) -> bool:
    """Whether a stroke that juts out to the left reads as a minus. With one, a 2 or a 3 can still look clear."""
    digit = glyph.component
    extents = digit.height - digit.is_ink.argmax(axis=0) - digit.is_ink[::-1].argmax(axis=0)  # Of each column's ink.
    width = max(1, int(np.argmax(extents > BROADEST_PEN * line.height)))
    stroke = Component.trimmed(digit.ink[:, :width], digit.top, digit.left)
    if glyph.label == 7 or not _is_dash(stroke, line):  # A 7's own bar would pass for one.
        return False
    return bool(as_characters([stroke], line)[0].chances[CLASSES.index("-")] > SURE)


def _surprisal(glyph: Glyph) -> float:
    return -math.log(glyph.chances[glyph.label] + 1e-3)


def _steps(parts: list[Part], wholes: dict[Component, Glyph], line: Line) -> list[Step]:
    """The segmentation graph's edges: each span may be read as a character, and each part may be left out."""
    # Whether a cut lies before each part, and after the last.
    is_cut = [False, *(before.origin is after.origin for before, after in pairwise(parts)), False]
    is_clear = [_surprisal(wholes[part.origin]) < CLEAR for part in parts]
    spans = {
        (start, stop): joined([part.component for part in parts[start:stop]])
        for start, stop in spans_of(parts, line)
        if stop == start + 1 or not all(is_clear[start:stop])
    }
    new = [each for each in spans.values() if each not in wholes]
    glyphs = wholes | dict(zip(new, as_characters(new, line), strict=True))
    steps = []
    for (start, stop), shape in spans.items():
        is_faint = all(part.origin in line.faint for part in parts[start:stop])
        glyph = glyphs[shape]._replace(is_cut=is_cut[start] or is_cut[stop], is_doubtful=is_faint)
        cost = min(_surprisal(glyph), MOST_SURPRISAL * max(1, shape.width / line.height) ** 2)
        _, *smaller = sorted((part.component for part in parts[start:stop]), key=lambda each: -each.mass)
        if glyph.is_digit:
            cost += ABSORBING * sum(wholes[each].chances[CHARACTERS].sum() for each in smaller if each in wholes)
        steps.append(Step(start, stop, cost + CUT * is_cut[stop] + FAINT * is_faint, glyph))
        if stop == start + 1:
            steps.append(Step(start, stop, _leaving_out(glyph, line), glyph, is_read=False))
    return steps


def _leaving_out(glyph: Glyph, line: Line) -> float:
    """The cost of leaving a part out, which is low if it is short or may be a speck."""
    length = max(glyph.component.length, glyph.component.height) / line.height
    return min(CUT + LEAVING_OUT * length, -math.log(glyph.chances[SPECK] + 1e-6))


def _cheapest_route(steps: list[Step]) -> list[Step]:
    """The shortest path from the first part to the last, by dynamic programming."""
    end = max(step.stop for step in steps)
    totals, last_steps = [0.0] + [math.inf] * end, {}
    for step in sorted(steps, key=lambda each: each.stop):
        if (total := totals[step.start] + step.cost) < totals[step.stop]:
            totals[step.stop], last_steps[step.stop] = total, step
    route = []
    while end:
        route.append(last_steps[end])
        end = last_steps[end].start
    return route[::-1]
