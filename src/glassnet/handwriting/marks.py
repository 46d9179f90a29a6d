"""Decimal points, commas and minus signs, which are known by their size and place."""

from glassnet.handwriting.lines import Line
from glassnet.handwriting.pieces import Piece

UNKNOWN = "?"


def mark_of(piece: Piece, digits: list[Piece], line: Line) -> str:
    """The sign that a piece which is in no digit stands for, `UNKNOWN`, or nothing for a speck."""
    nearest = min(digits, key=piece.gap_to)
    height, pen = line.height, nearest.pen
    following = min((piece.gap_to(each) for each in digits if each.x > piece.x), default=None)
    is_between = following is not None and any(each.x < piece.x for each in digits)
    is_inside = -piece.gap_to(nearest) >= piece.width and abs(piece.x - nearest.x) < 0.25 * nearest.width
    if following is None or following > (1.5 if is_between else 0.8) * height:
        return ""
    if is_inside or piece.mass < min(0.5 * pen**2, (0.07 * height) ** 2) or piece.size < 0.04 * height:
        return ""
    drop = (piece.y - line.middle_at(piece.x)) / height  # The digits run from -0.5 to 0.5.
    if piece.width > max(1.8 * piece.height, 0.2 * height):
        return "-" if abs(drop) < 0.3 else UNKNOWN if drop > 0 and piece.width < 0.35 * height else ""
    if drop > (0.2 if is_between else 0.3):
        return "," if piece.height > 0.2 * height and piece.size > 2.9 * piece.pen else "."
    return UNKNOWN if is_between and drop > -0.25 else ""
