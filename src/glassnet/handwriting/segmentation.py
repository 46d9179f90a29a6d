"""Character segmentation: cuts touching shapes apart, then joins the parts in the way that the network reads best.

A line's parts lie in a row, and a span is a run of neighbouring parts. Each way to read a span is an edge of a graph,
whose cost is low if the network is sure of it. The line's reading is the shortest path through that graph.
"""

import math
from collections.abc import Container, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glassnet.handwriting.classifier import CHARACTERS, PAIRED, SPECK, SURE, Glyph, as_characters, as_pair
from glassnet.handwriting.components import Component, joined
from glassnet.handwriting.cuts import cut_apart
from glassnet.handwriting.grammar import likeliest_reading
from glassnet.handwriting.lines import Line

# Costs, on the scale of surprisal, which is minus the log of a probability.
CUT_COST = 1.2
PAIR_COST = 1.2  # For each component that is read as part of a digit with a small sign.
ABSORBING_COST = 3.0  # For joining to a digit a component that is a character in itself.
FAINT_COST = 2.0  # For reading what is pale.
LEAVING_OUT_COST = 4.0  # For a stroke as long as a digit is high.
MOST_SURPRISAL = 4.0  # For a shape of a digit's width. Past this, an unclear shape is better kept whole and doubted.
CLEAR = 0.05  # Components with less surprisal than this are not tried together.
UNCLEAR = 0.4  # A component with more is cut.
POSSIBLE_PAIR = 0.04  # A digit is doubtful if the probability that a small sign touches it is more than this.
# Shares of the line's height.
WIDEST_GAP = 0.3  # Within a character.
WIDEST_CHARACTER = 1.9
BROADEST_PEN = 0.25  # Anything broader is a blot, which is not worth cutting.
MOST_PARTS = 13  # In a span.


class Part(NamedTuple):
    component: Component
    origin: Component  # What it was cut from, or itself.

    @property
    def is_slice(self) -> bool:
        return self.component is not self.origin


class Edge(NamedTuple):
    """One way to read parts[start:stop]."""

    start: int
    stop: int
    cost: float
    shape: Component  # Those parts together.
    glyphs: tuple[Glyph, ...]  # One character, or a digit and a small sign. It is empty if the shape is left out.


def can_be_cut(component: Component, line: Line) -> bool:
    return 0.5 < component.width / line.height < 20 and 0.6 < component.height / line.height < 2.2


def parts_of(components: list[Component], to_cut: Container[Component]) -> list[Part]:
    """The parts from left to right. Slices keep their order, and other components fall in among them."""
    placed = []
    for origin in components:
        slices = cut_apart(origin) if origin in to_cut else [origin]
        # A part's place is left of its centre, as a stroke such as the cap of a 5 may reach over the next character.
        places = sorted(each.left + each.width / 4 for each in slices)
        placed += [(x, Part(each, origin)) for x, each in zip(places, slices, strict=True)]
    return [part for _, part in sorted(placed, key=lambda each: each[0])]


def spans_of(parts: list[Part], line: Line) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of parts that is close enough together to be one character."""
    for start, (first, _) in enumerate(parts):
        left, right = first.left, first.right
        yield start, start + 1
        for stop, (part, _) in enumerate(parts[start + 1 : start + MOST_PARTS], start + 2):
            gap = part.left - right
            left, right = min(left, part.left), max(right, part.right)
            if gap > WIDEST_GAP * line.height or right - left > WIDEST_CHARACTER * line.height:
                break
            yield start, stop


def read_line(line: Line, most_cuts: int) -> list[Glyph]:
    """The characters of the line's cheapest segmentation."""
    components = line.bodies + line.fragments
    wholes = dict(zip(components, as_characters(components, line), strict=True))
    strokes = line.bodies + [each for each in line.fragments if wholes[each].probabilities[SPECK] < SURE]
    wide = [each for each in strokes if can_be_cut(each, line) and each.pen < BROADEST_PEN * line.height]
    unclear = [each for each in wide if _surprisal(wholes[each]) > UNCLEAR]
    path = _shortest_path(_edges(parts_of(strokes, unclear[:most_cuts]), wholes, line))
    glyphs = likeliest_reading([glyph for edge in path for glyph in edge.glyphs], line.height)
    return _with_doubts(glyphs, [edge.shape for edge in path if not edge.glyphs], line)


def _with_doubts(glyphs: list[Glyph], left_out: list[Component], line: Line) -> list[Glyph]:
    """Doubts the character after any ink that was left out and may matter, or else the last character."""
    if not any(glyph.is_digit for glyph in glyphs):  # Signs with no number may be scratches.
        return [glyph._replace(is_doubtful=True) for glyph in glyphs]
    signs = [glyph.component for glyph in glyphs if not glyph.is_digit]
    unread = [each for each in line.fragments if all(each.distance_to(sign) > 0 for sign in signs)]
    for component in left_out + [each for each in unread if _may_be_sign(each, line)]:
        place = next((place for place, each in enumerate(glyphs) if each.component.right > component.right), -1)
        glyphs[place] = glyphs[place]._replace(is_doubtful=True)
    return glyphs


def _may_be_sign(component: Component, line: Line) -> bool:
    """Whether it lies where a minus, point or comma could. To lose one of those would change the number."""
    first, last, height = line.bodies[0], line.bodies[-1], line.height
    depth = (component.y - line.middle_at(np.array([component.x]))[0]) / height  # The digits end at 0.5.
    if component.x < first.left:
        is_point = component.mass > 0.5 * line.pen**2 and component.gap_to(first) < 0.8 * height and 0.3 < depth < 0.7
        is_minus = component.width > max(1.8 * component.height, 0.2 * height) and component.pen > 0.4 * line.pen
        return is_point or is_minus
    is_within_digit = any(each.gap_to(component) <= -component.width for each in line.bodies)
    if component.x > last.left or is_within_digit:
        return False
    return component in line.hanging or (component.size > max(0.04 * height, 2) and -0.2 < depth < 0.7)


def _surprisal(glyph: Glyph) -> float:
    return -math.log(glyph.probabilities[glyph.label] + 1e-3)


def _edges(parts: list[Part], wholes: dict[Component, Glyph], line: Line) -> Iterator[Edge]:
    """Each span may be read as a character, or as a digit with a small sign. Each part may also be left out."""
    # Whether a cut lies before each part, and after the last.
    is_cut = [False, *(before.origin is after.origin for before, after in pairwise(parts)), False]
    is_clear = [_surprisal(wholes[part.origin]) < CLEAR for part in parts]
    shapes = {
        (start, stop): joined([part.component for part in parts[start:stop]])
        for start, stop in spans_of(parts, line)
        if stop == start + 1 or not all(is_clear[start:stop])
    }
    new = [each for each in shapes.values() if each not in wholes]
    glyphs = wholes | dict(zip(new, as_characters(new, line), strict=True))
    for (start, stop), shape in shapes.items():
        span = parts[start:stop]
        is_faint = all(part.origin in line.faint for part in span)
        pair_probability = glyphs[shape].probabilities[PAIRED].sum()
        is_doubtful = bool(is_faint or pair_probability > POSSIBLE_PAIR)
        glyph = glyphs[shape]._replace(is_cut=is_cut[start] or is_cut[stop], is_doubtful=is_doubtful)
        penalty = CUT_COST * is_cut[stop] + FAINT_COST * is_faint
        cost = min(_surprisal(glyph), MOST_SURPRISAL * max(1, shape.width / line.height) ** 2)
        if glyph.is_digit:
            cost += _absorbing_cost(span, wholes)
        yield Edge(start, stop, cost + penalty, shape, (glyph,))
        # A sign that stands free of its digit is better read by itself.
        pair_cost = PAIR_COST * len({part.origin for part in span}) - math.log(pair_probability + 1e-6)
        if pair_cost < cost:
            yield Edge(start, stop, pair_cost + penalty, shape, as_pair(glyph))
        if len(span) == 1:
            yield Edge(start, stop, _leaving_out_cost(glyph, line), shape, ())


def _absorbing_cost(span: list[Part], wholes: dict[Component, Glyph]) -> float:
    """The cost of reading these parts as one digit, which is high if the smaller ones are characters themselves."""
    _, *smaller = sorted((part.component for part in span), key=lambda each: -each.mass)
    return ABSORBING_COST * sum(wholes[each].probabilities[CHARACTERS].sum() for each in smaller if each in wholes)


def _leaving_out_cost(glyph: Glyph, line: Line) -> float:
    """It is low if the part is short or may be a speck."""
    length = max(glyph.component.length, glyph.component.height) / line.height
    return min(CUT_COST + LEAVING_OUT_COST * length, -math.log(glyph.probabilities[SPECK] + 1e-6))


def _shortest_path(edges: Iterable[Edge]) -> list[Edge]:
    """The cheapest edges that lead from the first part to the last, by dynamic programming."""
    totals = {0: 0.0}  # The least cost of reading all that lies before each place.
    last_edges: dict[int, Edge] = {}
    for edge in sorted(edges, key=lambda each: each.stop):
        total = totals[edge.start] + edge.cost
        if total < totals.get(edge.stop, math.inf):
            totals[edge.stop] = total
            last_edges[edge.stop] = edge
    path = [last_edges[max(last_edges)]]
    while path[-1].start:
        path.append(last_edges[path[-1].start])
    return path[::-1]
