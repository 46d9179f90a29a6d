"""Many small pictures, drawn as one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array
from glassnet.report.sheet import Sheet

LABEL_HEIGHT = 13  # Points.
INDEX_WIDTH = 28
_SMALLEST_PIXELS = 24
_LARGEST_POINTS = 68


def _padded(tiles: Array) -> Array:
    """With a clear gap to the right and below. Tiny pictures are enlarged first, so that the gap stays thin."""
    zoom = math.ceil(_SMALLEST_PIXELS / max(tiles.shape[1:3]))
    if zoom > 1:
        tiles = tiles.repeat(zoom, axis=1).repeat(zoom, axis=2)
    gap = round(max(tiles.shape[1:3]) / 14)
    return np.pad(tiles, ((0, 0), (0, gap), (0, gap), (0, 0)))


def _joined(tiles: Array, columns: int) -> Array:
    count, height, width, _ = tiles.shape
    rows = math.ceil(count / columns)
    grid = np.pad(tiles, ((0, rows * columns - count), (0, 0), (0, 0), (0, 0))).reshape(rows, columns, height, width, 4)
    return grid.swapaxes(1, 2).reshape(rows * height, columns * width, 4)


def draw_strip(sheet: Sheet, x: float, y: float, size: float, tiles: Array, labels: Sequence[str]) -> None:
    """A row of pictures, each in a square of `size` points, with its label below."""
    if not len(tiles):
        return
    tiles = _padded(tiles)
    height, width = tiles.shape[1:3]
    side = max(height, width)
    before = (side - width) // 2
    tiles = np.pad(tiles, ((0, 0), (0, 0), (before, side - width - before), (0, 0)))
    tall = size * height / side
    sheet.paste(x, y + (size - tall) / 2, size * len(tiles), tall, _joined(tiles, len(tiles)))
    for place, label in enumerate(labels):
        sheet.note(x + (place + 0.47) * size, y + (size + tall) / 2 + 4, label, 7, ha="center")


@dataclass
class Mosaic:
    """Pictures in a grid, where a picture's number is the one left of its row plus the one above its column."""

    tiles: Array
    width: float
    fewest_columns: int = 10

    def __post_init__(self) -> None:
        self.tiles = _padded(self.tiles)
        count, height, width, _ = self.tiles.shape
        # Round numbers of columns keep the sum easy. More are taken only to keep the grid from growing very tall.
        choices = (5, 10) if width > 2 * height else range(self.fewest_columns, 31, 10)
        fitting = (each for each in choices if count * height <= 1.6 * each**2 * width)
        self.columns = min(count, next(fitting, choices[-1]))
        self.rows = math.ceil(count / self.columns)
        scale = min((self.width - INDEX_WIDTH) / (self.columns * width), _LARGEST_POINTS / height)
        self.across, self.down = width * scale, height * scale
        self.height = LABEL_HEIGHT + self.rows * self.down

    def draw(self, sheet: Sheet, x: float, y: float) -> None:
        left, top = x + INDEX_WIDTH, y + LABEL_HEIGHT
        sheet.paste(left, top, self.columns * self.across, self.rows * self.down, _joined(self.tiles, self.columns))
        for column in range(self.columns):
            label = f"+{column}" if self.rows > 1 else str(column)
            sheet.note(left + (column + 0.47) * self.across, top - 7, label, ha="center")
        for row in range(0, self.rows if self.rows > 1 else 0, math.ceil(9 / self.down)):
            sheet.note(left - 5, top + (row + 0.47) * self.down, str(row * self.columns), ha="right")

    def numbering(self) -> str:
        if self.rows == 1:
            return ""
        return " A unit's number is the one left of its row plus the one above its column."


def draw_scale(sheet: Sheet, right: float, y: float, colours: Array, low: str, high: str) -> None:
    """A small colour bar between its two end values."""
    sheet.paste(right - 110, y - 3.5, 76, 7, colours[None])
    sheet.note(right - 114, y, low, ha="right")
    sheet.note(right - 30, y, high)
