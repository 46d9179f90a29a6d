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
    is_cut: bool = False  # From a neighbour.
    is_doubtful: bool = False  # Whatever the network makes of it.


Rows = list[list[Glyph]]


def find_rows(ink: Ink) -> Rows:
    bodies, scraps, strays = sifted(ink)
    lines = find_lines(bodies, scraps, strays) if bodies else []
    return [row for line in lines if (row := _row(line, max(3, MOST_CUTS // len(lines))))]


def _row(line: Line, most_cuts: int) -> list[Glyph]:
    groups, rest = find_digits(line, most_cuts)
    digits = [each.piece for each in groups]
    if not digits:
        return []
    glyphs = [Glyph(each.piece, "", line.slope, each.is_cut, each.may_hold_sign) for each in groups]
    unread = [each for each in line.strays if mark_of(each, digits, line)]
    for piece, is_cut, _ in rest:
        mark = mark_of(piece, digits, line)
        if mark and mark.text:
            glyphs.append(Glyph(piece, mark.text, is_doubtful=mark.is_doubtful or is_cut))
        elif mark:
            unread.append(piece)
    glyphs.sort(key=lambda each: each.piece.x)
    for number, (before, glyph) in enumerate(pairwise(glyphs.copy()), 1):
        if before.mark and glyph.mark:
            glyphs[number] = glyph._replace(is_doubtful=True)
    for piece in unread:  # What follows it carries the doubt, or else the last digit.
        number = next((number for number, each in enumerate(glyphs) if each.piece.x > piece.x), -1)
        glyphs[number] = glyphs[number]._replace(is_doubtful=True)
    return glyphs
