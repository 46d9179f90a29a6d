"""How alike the layers of saved runs are."""

import math

import numpy as np

from glassnet.report.heat import tints
from glassnet.report.sheet import MARGIN, NothingToDraw, Sheet, page_width
from glassnet.report.style import styled
from glassnet.report.wording import distinct, fitted, with_minus
from glassnet.studies.comparison import Comparison

MOST_MAPS = 6
_LEFT, _TOP, _BELOW, _ROW, _WIDEST_CELL, _NARROWEST_MAP = 58, 26, 62, 20, 44, 230  # Points.


@styled
def layer_similarity(comparison: Comparison) -> Sheet:
    """The CKA between each layer of the first run and each layer of each other run."""
    if not comparison.similarities:
        raise NothingToDraw("This figure needs two runs, and a few test samples.")
    names, others = distinct(comparison.names), range(1, min(len(comparison.runs), MOST_MAPS + 1))
    across = max(1, min(len(others), int(page_width() // _NARROWEST_MAP)))
    rows = comparison.layer_names[0]
    width, height = page_width() / across, _TOP + _ROW * len(rows) + _BELOW
    sheet = Sheet(height * math.ceil(len(others) / across), page_width())
    for place, other in enumerate(others):
        values, columns = comparison.similarities[0, other], comparison.layer_names[other]
        left, top = width * (place % across) + _LEFT, height * (place // across) + _TOP
        cell, bottom = min(_WIDEST_CELL, (width - _LEFT - MARGIN) / len(columns)), top + _ROW * len(rows)
        sheet.paste(left, top, cell * len(columns), _ROW * len(rows), tints(np.maximum(values, 0)))
        sheet.heading(left, top - 14, fitted(names[other], width - _LEFT, 10))
        sheet.write(left - 50, (top + bottom) / 2, fitted(names[0], height - _TOP, 9), ha="center", rotation=90)
        for row, name in enumerate(rows):
            sheet.note(left - 4, top + (row + 0.5) * _ROW, name, 8, ha="right")
        for column, name in enumerate(columns):
            sheet.note(left + (column + 0.5) * cell, bottom + 5, name, 8, ha="right", rotation=90)
        for (row, column), value in np.ndenumerate(values):
            text = "–" if np.isnan(value) else with_minus(f"{value:z.2f}")
            sheet.write(left + (column + 0.5) * cell, top + (row + 0.5) * _ROW, text, 8, ha="center")
    sheet.caption = (
        f"Centred kernel alignment (CKA) on {comparison.similarity_samples:,} clean test samples, between the layers "
        f"of {names[0]}, in rows, and those of the run that is named above. It is 1 if two layers arrange the samples "
        "in the same way, whatever the order of their units, and near 0 if they are unrelated. Look for a strong "
        "diagonal, and for where it fades. An ensemble's hidden layers are those of its first member."
    )
    if len(others) < len(names) - 1:
        sheet.caption += f" It shows {len(others)} of the other runs, and similarity.csv has every pair."
    return sheet
