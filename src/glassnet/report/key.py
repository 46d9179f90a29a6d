"""The key that names a figure's lines or dots."""

import math
from collections.abc import Sequence

from glassnet.report.sheet import WIDTH, Sheet
from glassnet.report.style import Pen
from glassnet.report.wording import widest

_LEFT, _ROW_HEIGHT = 46, 15  # Points.


def _layout(labels: Sequence[str]) -> tuple[float, int]:
    """An entry's width, and how many fit in a row."""
    entry = min(widest(labels, 8.5) + 40, WIDTH - _LEFT)
    return entry, int((WIDTH - _LEFT) / entry)


def key_height(labels: Sequence[str]) -> float:
    return _ROW_HEIGHT * math.ceil(len(labels) / _layout(labels)[1]) + 4


def draw_key(sheet: Sheet, top: float, entries: Sequence[tuple[str, Pen]]) -> None:
    width, in_row = _layout([label for label, _ in entries])
    for place, (label, pen) in enumerate(entries):
        row, column = divmod(place, in_row)
        x, y = _LEFT + width * column, top + _ROW_HEIGHT * (row + 0.5)
        sheet.swatch(x, y, 18, pen)
        sheet.write(x + 23, y, label, 8.5)
