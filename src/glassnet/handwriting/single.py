"""Picks out the one digit that a picture is said to hold."""

import numpy as np

from glassnet.handwriting.classifier import as_characters, confident_digits, surprisal
from glassnet.handwriting.components import Component, joined
from glassnet.handwriting.filtering import LEAST_PIXELS, is_pen_stroke, resembles
from glassnet.handwriting.ink import Ink
from glassnet.handwriting.lines import Line

MOST_STARTS = 5
MOST_STROKES = 24
REACH = 0.3  # Of the digit's size: how far off one of its strokes may lie.
MOST_SPREAD = 3.5  # A digit is at most this many times the size of its largest stroke.
LEFT_OUT = 5.0  # The cost of leaving out all of the ink, on the scale of `surprisal`.


def _salience(component: Component, shape: tuple[int, ...]) -> float:
    """How likely a component is to be the digit: more if it is long and central, less if it runs off the picture."""
    off_centre = np.hypot(component.y / shape[0] - 0.5, component.x / shape[1] - 0.5)
    return (
        component.length * (1 - off_centre) ** 2 * (0.3 if component.edges_touched(shape) and off_centre > 0.3 else 1)
    )


def _groups(components: list[Component]) -> dict[frozenset[Component], Component]:
    """Each of the first few components alone, and with its nearest neighbours added one by one."""
    groups: dict[frozenset[Component], Component] = {}
    for start in components[:MOST_STARTS]:
        group, rest = [start], [each for each in components if each is not start]
        while frozenset(group) not in groups:
            whole = groups[frozenset(group)] = joined(group)
            nearest = min(rest, key=lambda each: whole.distance_to(each) - 0.2 * each.size, default=None)
            if nearest and whole.distance_to(nearest) < REACH * max(whole.size, nearest.size):
                rest.remove(nearest)
                group.append(nearest)
    return groups


def _could_be_written(group: frozenset[Component], whole: Component) -> bool:
    """Whether a group could be handwriting. Wood grain, by contrast, is many small components side by side."""
    is_grain = len(group) > 4 and whole.length > 4 * whole.size
    is_scattered = whole.size > MOST_SPREAD * max(each.size for each in group)
    return whole.height >= LEAST_PIXELS and not (is_grain or is_scattered or whole.is_too_long)


def find_single_digit(ink: Ink) -> Component | None:
    """The group of strokes that is most like a digit, while leaving out the least ink."""
    salience = {each: _salience(each, ink.darkness.shape) for each in ink.components if not each.is_too_long}
    groups = _groups(sorted(salience, key=salience.__getitem__, reverse=True)[:MOST_STROKES])
    groups = {group: whole for group, whole in groups.items() if _could_be_written(group, whole)}
    confident = confident_digits(list(groups.values()))
    groups = {group: whole for group, whole in groups.items() if whole in confident or is_pen_stroke(whole, ink)}
    if not groups:
        return None
    used = np.array([sum(salience[each] for each in group) for group in groups])
    wholes = list(groups.values())
    # A stray dot adds little ink but much room, and would shrink the digit.
    room = np.log([whole.size / max(each.size for each in group) for group, whole in groups.items()])
    return wholes[np.argmin(np.minimum(surprisal(wholes), 3) + 0.7 * room - LEFT_OUT * used / used.max())]


def has_other_writing(digit: Component, ink: Ink) -> bool:
    """Whether other writing was left out: a digit or something of its size, or a sign beside it."""
    palest = 0.5 * digit.mean_of(ink.darkness)
    outside = [each for each in ink.components if digit.gap_to(each) > -each.width or digit.distance_to(each) > 0]
    others = [each for each in outside if each.mean_of(ink.darkness) > palest]
    tall = [each for each in others if each.height > max(0.5 * digit.height, LEAST_PIXELS)]
    if any(resembles(each, digit, ink) for each in tall) or confident_digits(tall):
        return True
    near = [each for each in others if each.size < digit.height and each.distance_to(digit) < 1.5 * digit.height]
    glyphs = as_characters(near, Line(0.0, [digit], near))
    return any(each.probabilities[each.label] > 0.5 for each in glyphs)
