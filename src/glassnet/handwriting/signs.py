"""Decimal points, commas and minus signs, which are recognised by their size and place."""

from typing import NamedTuple

from glassnet.handwriting.components import Component
from glassnet.handwriting.lines import Line

FARTHEST_MINUS = 3.0  # From its digit, in digit heights.


class Sign(NamedTuple):
    text: str  # Empty for what is not read, but may be a sign or a squat digit.
    is_doubtful: bool = False


def _offset(component: Component, line: Line) -> float:
    """How far below the line's middle it lies, in digit heights. The digits run from -0.5 to 0.5."""
    return (component.y - line.middle_at(component.x)) / line.height


def is_comma(component: Component, line: Line) -> bool:
    is_short_stroke = (
        component.height > max(0.2 * line.height, 0.8 * component.width) and component.size > 2.9 * component.pen
    )
    return is_short_stroke and _offset(component, line) > 0.35


def is_dash(component: Component, line: Line) -> bool:
    return component.width > max(1.8 * component.height, 0.2 * line.height) and abs(_offset(component, line)) < 0.3


def is_low_dot(component: Component, line: Line) -> bool:
    """Whether it is small and low, as a large point or a short comma is."""
    return component.size < 0.3 * line.height and _offset(component, line) > 0.2


def _may_be_minus(component: Component, following: Component, line: Line) -> bool:
    """Whether it is flat and about level. The tolerance grows with distance, as a short line's slope is unknown."""
    is_flat = component.width > max(1.2 * component.height, 0.15 * line.height, 2.5 * component.pen)
    is_level = abs(_offset(component, line)) < 0.35 + 0.55 * (following.x - component.x) / line.height
    return is_flat and is_level and component.gap_to(following) < FARTHEST_MINUS * line.height


def sign_of(component: Component, digits: list[Component], line: Line) -> Sign | None:
    """The sign that a component which is in no digit stands for, or None for a speck."""
    nearest, height, offset = min(digits, key=component.gap_to), line.height, _offset(component, line)
    may_be_digit = (
        component.length > 1.3 * height and component.height > 0.4 * height and component.distance_to(nearest) < height
    )
    following = min((each for each in digits if each.x > component.x), key=component.gap_to, default=None)
    if following is None:
        return Sign("", True) if may_be_digit else None
    is_between = any(each.x < component.x for each in digits)
    is_near = component.gap_to(following) <= (1.5 if is_between else 0.8) * height
    is_slight = component.mass < min(0.5 * nearest.pen**2, (0.07 * height) ** 2) or component.size < 0.04 * height
    if (
        -component.gap_to(nearest) >= component.width and component.bottom <= nearest.bottom
    ):  # It may have broken off the digit.
        return Sign(".", True) if is_near and is_between and offset > 0.3 and not is_slight else None
    if is_near and not is_slight:
        if is_dash(component, line):
            return Sign("-")
        if is_comma(component, line):
            return Sign(",", component.height > 0.75 * height)
        if offset > (0.2 if is_between else 0.3) and component.size < min(0.25 * height, 6 * component.pen):
            return Sign(".")
        if is_between and offset > -0.35:
            return Sign(".", True)
    if _may_be_minus(component, following, line):
        return Sign("-" if is_dash(component, line) and not is_slight else "", True)
    may_be_point = is_near and 0.2 < offset < 0.75 and component.size > max(0.04 * height, 2)
    return Sign("", True) if may_be_point or may_be_digit else None
