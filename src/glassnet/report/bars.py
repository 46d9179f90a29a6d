"""A list of named bars."""

from collections.abc import Sequence

import numpy as np

from glassnet.compute import Array
from glassnet.report.sheet import MARGIN, WIDTH, Sheet, page_width
from glassnet.report.style import INK, RULE
from glassnet.report.wording import widest

_PITCH, _THICKNESS, _TOP = 19, 12, 26  # Points.


def sheet_of_bars(
    title: str, names: Sequence[str], values: Array, texts: Sequence[str], colour: str, spreads: Array | None = None
) -> Sheet:
    """Each bar has its text after it, and with `spreads` a line that reaches so far to each side of its end."""
    reach = np.zeros(len(values)) if spreads is None else spreads
    low, high = min(0, (values - reach).min()), max(0, (values + reach).max())
    width = max(page_width(), min(WIDTH, 2 * widest(names, 9)))
    left = MARGIN + min(widest(names, 9), width / 2) + 10
    scale = (width - MARGIN - left - widest(texts, 8) - 8) / (high - low or 1)
    zero, middles = left - low * scale, _TOP + _PITCH * (np.arange(len(values)) + 0.5)
    sheet = Sheet(_TOP + _PITCH * len(values) + MARGIN, width)
    sheet.heading(left, 12, title)
    sheet.boxes(zero - 0.25, _TOP, 0.5, _PITCH * len(values), RULE)
    sheet.boxes(zero, middles - _THICKNESS / 2, values * scale, _THICKNESS, colour)
    if spreads is not None:
        sheet.boxes(zero + (values - spreads) * scale, middles - 0.5, 2 * spreads * scale, 1, INK)
    for name, text, end, y in zip(names, texts, np.maximum(values + reach, 0), middles, strict=True):
        sheet.write(left - 8, y, name, ha="right")
        sheet.note(zero + end * scale + 6, y, text, 8)
    return sheet
