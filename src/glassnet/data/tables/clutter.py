"""The rows of a file that are not data: empty ones, repeats of the header, comments, and notes at the foot."""

import re

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.samples import Request
from glassnet.data.schema import CATEGORY, TEXT
from glassnet.data.tables.grid import Grid, is_unnamed, renamed
from glassnet.data.tables.layout import Layout
from glassnet.display import counted

_FOOT_ROWS = 20
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def file_grid(cells: pl.DataFrame, layout: Layout, name: str, request: Request, separator: str = "") -> Grid:
    """A grid of the cells below a file's header, without the rows that are not data."""
    rows = layout.start + 1 + np.arange(cells.height)
    grid = Grid(renamed(cells, layout.names), rows, name, layout.has_header, separator).stripped()
    gaps = np.zeros(cells.height, int)  # In each row.
    for column, count in grid.empty_cells.items():
        if count:
            gaps += grid.cells[column].is_null().to_numpy()
    is_kept = (gaps < cells.width) & ~_repeats_header(grid) & ~_notes(grid, gaps, request)
    if not request.needs_labels and not np.trim_zeros(is_kept).all():
        request.notes.append(f"{name} has empty rows among the others. They get no answer and no number.")
    return grid.where(is_kept)


def _repeats_header(grid: Grid) -> Array:
    names = [name for name in grid.spellings if not is_unnamed(name)][:5]
    if not names or not all((grid.spellings[name] == name).any() for name in names):
        return np.zeros(grid.cells.height, bool)
    return np.all([grid.cells[name].eq_missing(name).to_numpy() for name in names], axis=0)


def _notes(grid: Grid, gaps: Array, request: Request) -> Array:
    """Comments anywhere, and at the foot any totals, and rows with words in their first cell alone."""
    height, width = grid.cells.shape
    first = grid.cells[next((name for name, count in grid.empty_cells.items() if count < height), grid.names[0])]
    if first.dtype != pl.String or width - gaps[height // 2] < 2:
        return np.zeros(height, bool)
    may_be_data = request.schema is not None and request.schema.kinds.get(first.name) in (CATEGORY, TEXT)
    words = re.compile("^[#`]" if may_be_data else r"[^\W\d]|^[#`]")
    suspects = np.flatnonzero((gaps >= width - 1) | (np.arange(height) >= height - _FOOT_ROWS)).tolist()
    is_note, is_comment = np.zeros((2, height), bool)
    for row in suspects:
        cell = first[row] or ""
        is_words = gaps[row] == width - 1 and words.search(cell)
        is_total = _TOTAL.fullmatch(cell) and (first == cell).sum() == 1
        is_note[row], is_comment[row] = bool(is_words or is_total), cell.startswith("#")
    is_at_foot = np.logical_and.accumulate((is_note | (gaps == width))[::-1])[::-1]
    found = is_note & (is_at_foot | is_comment)
    if found.any():
        request.notes.append(f"Skipped {counted(found.sum(), 'row')} of notes, from row {grid.rows[found][0]:,}.")
    return found
