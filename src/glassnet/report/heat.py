"""A matrix of coloured cells with named rows and columns."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.colors import to_rgba

from glassnet.compute import Array
from glassnet.report.mosaic import draw_scale
from glassnet.report.sheet import MARGIN, WIDTH, Sheet, page_width
from glassnet.report.style import BLUE, INK, ORANGE, RULE
from glassnet.report.wording import widest

_NARROWEST_CELL = 29  # Points. A narrower one's number would be too small for print.


def tints(shares: Array) -> Array:
    """Orange up to 1 and blue down to −1. They fade to clear, so they suit a light or a dark page.

    Anything but 0 leaves a visible tint.
    """
    shares = np.clip(np.nan_to_num(shares), -1, 1)
    colours = np.where(shares[..., None] < 0, to_rgba(BLUE), to_rgba(ORANGE))
    colours[..., 3] = np.where(shares != 0, 0.08 + 0.8 * np.abs(shares), 0)
    return np.rint(255 * colours).astype(np.uint8)


class HeatMap:
    """`shares` are tinted. Cells are `cell` points square or, by default, share the page's width."""

    def __init__(
        self,
        shares: Array,
        rows: Sequence[str],
        columns: Sequence[str],
        titles: tuple[str, str],
        cell: float | None = None,
    ) -> None:
        size = min(9.0, 0.95 * (cell or 10))
        self._left = left = 32 + widest(rows, size)
        fitting, widest_fit = ((width - MARGIN - left) / len(columns) for width in (page_width(), WIDTH))
        legible = min(_NARROWEST_CELL, widest_fit)
        self.across, self.down = cell or min(64, max(fitting, legible)), cell or 26
        upright = widest(columns, size) < self.across
        self._top = top = 36 + (size if upright else widest(columns, size))
        width, height = self.across * len(columns), self.down * len(rows)
        self._corner = (left + width, top + height)
        self.sheet = sheet = Sheet(top + height + 30, max(left + width + MARGIN, 180))
        sheet.heading(12, top + height / 2, titles[0], ha="center", rotation=90)
        sheet.heading(left + width / 2, 12, titles[1], ha="center")
        sheet.paste(left, top, width, height, tints(shares))
        sheet.boxes(left + self.across * np.arange(len(columns) + 1) - 0.25, top, 0.5, height, RULE)
        sheet.boxes(left, top + self.down * np.arange(len(rows) + 1) - 0.25, width, 0.5, RULE)
        for row, name in enumerate(rows):
            sheet.write(left - 6, top + (row + 0.5) * self.down, name, size, ha="right")
        for column, name in enumerate(columns):
            middle = left + (column + 0.5) * self.across
            if upright:
                sheet.write(middle, top - 9, name, size, ha="center")
            else:
                sheet.write(middle, top - 6, name, size, rotation=90)

    def fill(self, rows: Array, columns: Array, colour: str) -> None:
        x, y = self._left + columns * self.across, self._top + rows * self.down
        self.sheet.boxes(x, y, self.across, self.down, colour)

    def write(self, row: int, column: int, text: str, size: float, colour: str = INK) -> None:
        x, y = self._left + (column + 0.5) * self.across, self._top + (row + 0.5) * self.down
        self.sheet.write(x, y, text, size, colour, ha="center")

    def text_size(self, texts: Sequence[str]) -> float:
        return min(9.0, (self.across - 3) / widest(texts, 1))

    def scale(self, ends: tuple[float, float], low: str, high: str, bend: Callable[[Array], Array] = np.abs) -> None:
        """A colour bar. `bend` is whatever turned the sizes of the values into those of the shares."""
        values = np.linspace(*ends, 33)
        colours = tints(np.sign(values) * bend(np.abs(values)))
        draw_scale(self.sheet, self._corner[0], self._corner[1] + 16, colours, low, high)
