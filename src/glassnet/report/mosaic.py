"""Many small pictures drawn as one image, and figures made of titled grids of them."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from glassnet.compute import Array
from glassnet.report.sheet import MARGIN, WIDTH, Sheet, page_width
from glassnet.report.tiles import DIVERGING_COLOURS, SMALL_PIXELS, thinned
from glassnet.report.wording import widest

LABEL_HEIGHT = 13  # Points.
INDEX_WIDTH = 28
_SMALLEST_PIXELS = 24
_LARGEST_POINTS = 68
_GAP = 1 / 14  # Of a picture's longer side.
ROOM = WIDTH - MARGIN  # Points, which the panels of a row share equally.
_HEADING_HEIGHT = 26


def _padded(tiles: Array, share: float = _GAP) -> Array:
    """With a clear gap to the right and below. Tiny pictures are enlarged first, so that the gap stays thin."""
    tiles = thinned(tiles)
    zoom = math.ceil(_SMALLEST_PIXELS / max(tiles.shape[1:3]))
    if zoom > 1:
        tiles = tiles.repeat(zoom, axis=1).repeat(zoom, axis=2)
    gap = round(max(tiles.shape[1:3]) * share)
    return np.pad(tiles, ((0, 0), (0, gap), (0, gap), (0, 0)))


def _widened(tiles: Array, least: int) -> Array:
    spare = max(0, least - tiles.shape[2])
    return np.pad(tiles, ((0, 0), (0, 0), (spare // 2, spare - spare // 2), (0, 0)))


def joined(tiles: Array, columns: int) -> Array:
    count, height, width, _ = tiles.shape
    rows = math.ceil(count / columns)
    grid = np.pad(tiles, ((0, rows * columns - count), (0, 0), (0, 0), (0, 0))).reshape(rows, columns, height, width, 4)
    return grid.swapaxes(1, 2).reshape(rows * height, columns * width, 4)


def draw_strip(sheet: Sheet, x: float, y: float, size: float, tiles: Array, labels: Sequence[str]) -> None:
    """A row of pictures, each in a square of `size` points, with its label below."""
    if not len(tiles):
        return
    tiles = _padded(tiles)
    tiles = _widened(tiles, tiles.shape[1])
    tall = size * tiles.shape[1] / tiles.shape[2]
    sheet.paste(x, y + (size - tall) / 2, size * len(tiles), tall, joined(tiles, len(tiles)))
    for place, label in enumerate(labels):
        sheet.note(x + (place + 0.47) * size, y + (size + tall) / 2 + 4, label, 7, ha="center")


class Strips:
    """Rows of pictures of `size` points, each row given as its tiles and their labels."""

    def __init__(self, size: float, *rows: tuple[Array, Sequence[str]]) -> None:
        if page_width() < WIDTH:
            size = min(size, (page_width() - MARGIN - INDEX_WIDTH) / max(1, *(len(tiles) for tiles, _ in rows)))
        self.size, self.rows, self.height = size, rows, len(rows) * (size + LABEL_HEIGHT)

    def draw(self, sheet: Sheet, x: float, y: float) -> None:
        for row, (tiles, labels) in enumerate(self.rows):
            draw_strip(sheet, x + INDEX_WIDTH, y + row * (self.size + LABEL_HEIGHT), self.size, tiles, labels)


class Grid:
    """Pictures, row by row, within `width` points and each at most `tallest` high. `key` is a note below them."""

    def __init__(
        self,
        tiles: Array,
        width: float,
        columns: Sequence[object],
        rows: Sequence[object],
        tallest: float = _LARGEST_POINTS,
        key: str = "",
        gap: float = _GAP,
    ) -> None:
        self.columns, self.rows, self.key = [str(each) for each in columns], [str(each) for each in rows], key
        tiles = _padded(thinned(tiles, SMALL_PIXELS) if len(columns) >= 20 else tiles, gap)
        self.tiles = _widened(tiles, tiles.shape[1] * 2 // 3)  # A narrow picture still needs room for its label.
        _, down, across, _ = self.tiles.shape
        self.indent = max(INDEX_WIDTH, widest(self.rows, 7.5) + 5)
        scale = min((min(width, page_width() - MARGIN) - self.indent) / (len(columns) * across), tallest / down)
        self.across, self.down = across * scale, down * scale
        self.inset = scale * max(tiles.shape[1:3]) * gap / (1 + gap) / 2  # Labels centre on pictures, without the gap.
        self.height = LABEL_HEIGHT * (2 if key else 1) + len(rows) * self.down

    def draw(self, sheet: Sheet, x: float, y: float) -> None:
        left, top = x + self.indent, y + LABEL_HEIGHT
        width, height = len(self.columns) * self.across, len(self.rows) * self.down
        sheet.paste(left, top, width, height, joined(self.tiles, len(self.columns)))
        every = math.ceil(widest(self.columns, 7) / self.across) if page_width() < WIDTH else 1
        for column, label in list(enumerate(self.columns))[:: every or 1]:
            sheet.note(left + (column + 0.5) * self.across - self.inset, top - 7, label, ha="center")
        for row in range(0, len(self.rows), math.ceil(9 / self.down)):
            sheet.note(left - 5, top + (row + 0.5) * self.down - self.inset, self.rows[row], ha="right")
        if self.key:
            sheet.note(left, top + height + 7, self.key)


class Mosaic(Grid):
    """A grid in which a picture's number is the one left of its row plus the one above its column."""

    def __init__(self, tiles: Array, width: float, fewest_columns: int = 10, gap: float = _GAP) -> None:
        count, (down, across) = len(tiles), _padded(tiles[:1], gap).shape[1:3]
        # Round numbers of columns keep the sum easy. More are taken only to keep the grid from growing very tall.
        choices = (5, 10) if across > 2 * down else range(fewest_columns, 31, 10)
        columns = next((each for each in choices if count * down <= 1.6 * each**2 * across), choices[-1])
        if count <= columns:
            super().__init__(tiles, width, range(count), [""], gap=gap)
        else:
            super().__init__(tiles, width, [f"+{each}" for each in range(columns)], range(0, count, columns), gap=gap)

    def numbering(self, noun: str = "unit") -> str:
        if len(self.rows) == 1:
            return ""
        return f" A {noun}'s number is the one left of its row plus the one above its column."


def draw_scale(sheet: Sheet, right: float, y: float, colours: Array, low: str, high: str) -> None:
    """A small colour bar between its two end values."""
    sheet.paste(right - 110, y - 3.5, 76, 7, colours[None])
    sheet.note(right - 114, y, low, ha="right")
    sheet.note(right - 30, y, high)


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


def _sheet_for_column(panels: Sequence[Panel]) -> Sheet:
    """One panel above another, with long titles wrapped, and colour bars below."""
    titles = [textwrap.wrap(panel.title, int((page_width() - MARGIN) / 6.6)) for panel in panels]
    tops = [_HEADING_HEIGHT + LABEL_HEIGHT * (len(lines) - 1) for lines in titles]
    heights = [
        top + each.drawing.height + (MARGIN if each.limit is None else 22)
        for top, each in zip(tops, panels, strict=True)
    ]
    sheet, y = Sheet(sum(heights), page_width()), 0.0
    for (_, drawing, limit, colours), lines, top, height in zip(panels, titles, tops, heights, strict=True):
        for number, line in enumerate(lines):
            sheet.heading(MARGIN, y + 12 + LABEL_HEIGHT * number, line)
        drawing.draw(sheet, 0, y + top)
        y += height
        if limit is not None:
            draw_scale(sheet, page_width(), y - 12, colours, f"−{limit:g}", f"+{limit:g}")
    return sheet


def _can_narrow(drawing: Drawing) -> bool:
    if isinstance(drawing, Grid):
        return drawing.indent + widest([drawing.key], 7) < page_width()
    return isinstance(drawing, Strips)


def sheet_of(rows: Sequence[Sequence[Panel]]) -> Sheet:
    panels = [panel for row in rows for panel in row]
    if page_width() < WIDTH and all(_can_narrow(panel.drawing) for panel in panels):
        return _sheet_for_column(panels)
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
