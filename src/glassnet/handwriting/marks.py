"""Decimal points, commas and minus signs, which are known by their size and place."""

from glassnet.handwriting.lines import Line
from glassnet.handwriting.pieces import Piece

UNKNOWN = "?"


def _drop(piece: Piece, line: Line) -> float:
    """How far below the line's middle it lies. The digits run from -0.5 to 0.5."""
    return (piece.y - line.middle_at(piece.x)) / line.height


def is_comma(piece: Piece, line: Line) -> bool:
    is_short_stroke = piece.height > max(0.2 * line.height, 0.8 * piece.width) and piece.size > 2.9 * piece.pen
    return is_short_stroke and _drop(piece, line) > 0.35


def is_dash(piece: Piece, line: Line) -> bool:
    return piece.width > max(1.8 * piece.height, 0.2 * line.height) and abs(_drop(piece, line)) < 0.3


def mark_of(piece: Piece, digits: list[Piece], line: Line) -> str:
    """The sign that a piece which is in no digit stands for, `UNKNOWN`, or nothing for a speck."""
    nearest = min(digits, key=piece.gap_to)
    height, pen = line.height, nearest.pen
    following = min((piece.gap_to(each) for each in digits if each.x > piece.x), default=None)
    is_between = following is not None and any(each.x < piece.x for each in digits)
    if following is None or following > (1.5 if is_between else 0.8) * height:
        return ""
    if piece.mass < min(0.5 * pen**2, (0.07 * height) ** 2) or piece.size < 0.04 * height:
        return ""
    drop = _drop(piece, line)
    if -piece.gap_to(nearest) >= piece.width and piece.bottom <= nearest.bottom:  # It may have broken off the digit.
        return UNKNOWN if is_between and drop > 0.3 else ""
    if is_dash(piece, line):
        return "-"
    if is_comma(piece, line):
        return ","
    if drop > (0.2 if is_between else 0.3) and piece.size < min(0.25 * height, 6 * piece.pen):
        return "."
    return UNKNOWN if is_between and drop > -0.35 else ""
