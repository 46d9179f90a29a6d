"""A figure made of titled grids of pictures."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from glassnet.compute import Array
from glassnet.report.mosaic import INDEX_WIDTH, draw_scale
from glassnet.report.sheet import MARGIN, WIDTH, Sheet
from glassnet.report.tiles import DIVERGING_COLOURS

ROOM = WIDTH - MARGIN  # Points, which the panels of a row share equally.
_HEADING_HEIGHT = 26


class Drawing(Protocol):
    height: float

    def draw(self, sheet: Sheet, x: float, y: float) -> None: ...


class Panel(NamedTuple):
    """With a `limit`, it has a bar of `colours` from −limit to +limit."""

    title: str
    drawing: Drawing
    limit: float | None = None
    colours: Array = DIVERGING_COLOURS


def in_rows(panels: Sequence[Panel], across: int = 1) -> list[Sequence[Panel]]:
    return [panels[first : first + across] for first in range(0, len(panels), across)]


def sheet_of(rows: Sequence[Sequence[Panel]]) -> Sheet:
    heights = [_HEADING_HEIGHT + max(panel.drawing.height for panel in row) + MARGIN for row in rows]
    sheet, y = Sheet(sum(heights)), 0.0
    for row, height in zip(rows, heights, strict=True):
        width = ROOM / len(row)
        for place, (title, drawing, limit, colours) in enumerate(row):
            sheet.heading(place * width + INDEX_WIDTH, y + 12, title)
            if limit is not None:
                draw_scale(sheet, (place + 1) * width, y + 12, colours, f"−{limit:g}", f"+{limit:g}")
            drawing.draw(sheet, place * width, y + _HEADING_HEIGHT)
        y += height
    return sheet
