"""From a page's ink to its rows of digits and signs."""

from typing import NamedTuple

from glassnet.handwriting.grouping import find_digits
from glassnet.handwriting.ink import Ink
from glassnet.handwriting.judge import strangeness
from glassnet.handwriting.lines import Line, find_lines
from glassnet.handwriting.marks import mark_of
from glassnet.handwriting.pieces import Piece
from glassnet.handwriting.sifting import sifted
from glassnet.handwriting.single import MOST_STROKES, the_digit

MOST_CUTS = 60  # Patches on one page. Only a page of something else has more, and each takes time.


class Glyph(NamedTuple):
    piece: Piece
    mark: str = ""  # Empty for a digit.
    slope: float = 0.0  # Its line's.
    is_cut: bool = False


Rows = list[list[Glyph]]


def find_rows(ink: Ink, single: bool) -> Rows:
    if single:
        return [[Glyph(digit)]] if (digit := the_digit(ink)) else []
    bodies, scraps = sifted(ink)
    lines = find_lines(bodies, scraps) if bodies else []
    rows = [row for line in lines if (row := _row(line, max(3, MOST_CUTS // len(lines))))]
    pieces = [glyph.piece for row in rows for glyph in row]
    if len(pieces) > 1 and len(ink.pieces) <= MOST_STROKES and (len(rows) > 1 or strangeness(pieces).mean() > 0.5):
        # These may be the fragments of one large digit.
        digit = the_digit(ink)
        if digit and digit.mass > 0.95 * sum(each.mass for each in pieces) and strangeness([digit])[0] < 0.15:
            is_larger = digit.height > 1.3 * max(each.height for each in pieces)
            return [[Glyph(digit)]] if is_larger else rows
    return rows


def _row(line: Line, most_cuts: int) -> list[Glyph]:
    groups, rest = find_digits(line, most_cuts)
    digits = [each.piece for each in groups]
    glyphs = [Glyph(each.piece, "", line.slope, each.is_cut) for each in groups]
    glyphs += [Glyph(each, mark) for each in rest if digits and (mark := mark_of(each, digits, line))]
    return sorted(glyphs, key=lambda each: each.piece.x)
