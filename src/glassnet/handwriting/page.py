"""From a page's ink to its rows of digits and signs."""

from itertools import pairwise
from typing import NamedTuple

from glassnet.handwriting.grouping import find_digits
from glassnet.handwriting.ink import Ink
from glassnet.handwriting.lines import Line, find_lines
from glassnet.handwriting.marks import mark_of
from glassnet.handwriting.pieces import Piece
from glassnet.handwriting.sifting import sifted

MOST_CUTS = 60  # Patches on one page. Only a page of something else has more, and each takes time.


class Glyph(NamedTuple):
    piece: Piece
    mark: str = ""  # Empty for a digit.
    slope: float = 0.0  # Its line's.
    is_suspect: bool = False  # It was cut from a neighbour, or is a sign where none makes sense.


Rows = list[list[Glyph]]


def find_rows(ink: Ink) -> Rows:
    bodies, scraps = sifted(ink)
    lines = find_lines(bodies, scraps) if bodies else []
    return [row for line in lines if (row := _row(line, max(3, MOST_CUTS // len(lines))))]


def _row(line: Line, most_cuts: int) -> list[Glyph]:
    groups, rest = find_digits(line, most_cuts)
    digits = [each.piece for each in groups]
    glyphs = [Glyph(each.piece, "", line.slope, each.is_cut) for each in groups]
    glyphs += [
        Glyph(piece, mark, is_suspect=is_cut)
        for piece, is_cut in rest
        if digits and (mark := mark_of(piece, digits, line))
    ]
    glyphs.sort(key=lambda each: each.piece.x)
    for number, (before, glyph) in enumerate(pairwise(glyphs.copy()), 1):
        if before.mark and glyph.mark:
            glyphs[number] = glyph._replace(is_suspect=True)
    return glyphs
