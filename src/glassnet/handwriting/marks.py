"""Decimal points, commas and minus signs, which are known by their size and place."""

from typing import NamedTuple

from glassnet.handwriting.lines import Line
from glassnet.handwriting.pieces import Piece

FARTHEST_MINUS = 3.0  # From its digit, in digit heights.


class Mark(NamedTuple):
    text: str  # Empty for what is not read, but may be a sign or a squat digit.
    is_doubtful: bool = False


def _drop(piece: Piece, line: Line) -> float:
    """How far below the line's middle it lies. The digits run from -0.5 to 0.5."""
    return (piece.y - line.middle_at(piece.x)) / line.height


def is_comma(piece: Piece, line: Line) -> bool:
    is_short_stroke = piece.height > max(0.2 * line.height, 0.8 * piece.width) and piece.size > 2.9 * piece.pen
    return is_short_stroke and _drop(piece, line) > 0.35


def is_dash(piece: Piece, line: Line) -> bool:
    return piece.width > max(1.8 * piece.height, 0.2 * line.height) and abs(_drop(piece, line)) < 0.3


def is_low_dot(piece: Piece, line: Line) -> bool:
    """It could be a large point, or a stubby comma."""
    return piece.size < 0.3 * line.height and _drop(piece, line) > 0.2


def _may_be_minus(piece: Piece, following: Piece, line: Line) -> bool:
    """A short line's slope is unknown, so the further off a stroke is, the higher or lower it may lie."""
    is_flat = piece.width > max(1.2 * piece.height, 0.15 * line.height, 2.5 * piece.pen)
    is_level = abs(_drop(piece, line)) < 0.35 + 0.55 * (following.x - piece.x) / line.height
    return is_flat and is_level and piece.gap_to(following) < FARTHEST_MINUS * line.height


def mark_of(piece: Piece, digits: list[Piece], line: Line) -> Mark | None:
    """The sign that a piece which is in no digit stands for, or None for a speck."""
    nearest, height, drop = min(digits, key=piece.gap_to), line.height, _drop(piece, line)
    may_be_digit = piece.length > 1.3 * height and piece.height > 0.4 * height and piece.distance_to(nearest) < height
    following = min((each for each in digits if each.x > piece.x), key=piece.gap_to, default=None)
    if following is None:
        return Mark("", True) if may_be_digit else None
    is_between = any(each.x < piece.x for each in digits)
    is_near = piece.gap_to(following) <= (1.5 if is_between else 0.8) * height
    is_slight = piece.mass < min(0.5 * nearest.pen**2, (0.07 * height) ** 2) or piece.size < 0.04 * height
    if -piece.gap_to(nearest) >= piece.width and piece.bottom <= nearest.bottom:  # It may have broken off the digit.
        return Mark(".", True) if is_near and is_between and drop > 0.3 and not is_slight else None
    if is_near and not is_slight:
        if is_dash(piece, line):
            return Mark("-")
        if is_comma(piece, line):
            return Mark(",", piece.height > 0.75 * height)
        if drop > (0.2 if is_between else 0.3) and piece.size < min(0.25 * height, 6 * piece.pen):
            return Mark(".")
        if is_between and drop > -0.35:
            return Mark(".", True)
    if _may_be_minus(piece, following, line):
        return Mark("-" if is_dash(piece, line) and not is_slight else "", True)
    may_be_point = is_near and 0.2 < drop < 0.75 and piece.size > max(0.04 * height, 2)
    return Mark("", True) if may_be_point or may_be_digit else None
