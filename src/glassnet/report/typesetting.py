"""Running text in a figure, in a fixed-width font, so that each token's place is known."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from glassnet.report.sheet import Sheet

LINE_END = "↵"
_NARROW = 0.602  # A character's width, in the font's size. East Asian ones are square.


class Cell(NamedTuple):
    """A token's place, in points from the start of the passage."""

    x: float
    line: int
    width: float
    text: str


def visible(text: str, space: str = "\u00a0") -> str:
    """SVG merges ordinary spaces, and cannot hold control characters."""
    marks = {"\n": LINE_END, "\t": "→", " ": space}
    return "".join(
        marks.get(each, "\ufffd" if unicodedata.category(each) in ("Cc", "Cs", "Cn") else each) for each in text
    )


def width_of(text: str, size: float) -> float:
    spacing = (each for each in text if not unicodedata.combining(each))
    return size * sum(1 if unicodedata.east_asian_width(each) in "WF" else _NARROW for each in spacing)


def cells(pieces: Iterable[str], width: float, size: float) -> Iterator[Cell]:
    """The pieces run on in lines of this width. A line's end is only marked, as verse would leave the page empty."""
    x, line = 0.0, 0
    for text in map(visible, pieces):
        needed = width_of(text, size)
        if x + needed > width:
            x, line = 0.0, line + 1
        yield Cell(x, line, needed, text)
        x += needed


def wrapped(text: str, width: float, size: float) -> list[str]:
    lines: dict[int, str] = {}
    for cell in cells(text, width, size):
        lines[cell.line] = lines.get(cell.line, "") + cell.text
    return list(lines.values())


def write_fixed(sheet: Sheet, x: float, y: float, text: str, size: float, **more: object) -> None:
    """`y` is the middle of the line. Texts of different scripts share its baseline."""
    sheet.write(x, y + 0.35 * size, text, size, family="monospace", va="baseline", **more)  # type: ignore[arg-type]
