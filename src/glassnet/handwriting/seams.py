"""Cuts a patch of ink wherever two digits might meet."""

from itertools import pairwise

import numpy as np

from glassnet.compute import Array
from glassnet.handwriting.normalise import resized
from glassnet.handwriting.pieces import Piece

ROWS = 32  # Cuts are planned at this height.
# A cut pays 1 for each stroke that it enters, so it prefers one junction to two thin strokes. It also pays:
THROUGH_INK = 0.03  # For each pixel of ink.
SIDESTEP = 0.04  # For moving over by a column.
LEAST_SLICE = 0.1  # Of the ink in a square as high as the patch.
CLOSEST = 1.5  # Columns between two cuts, on average.


def _cheapest_paths(ink: Array) -> tuple[Array, Array]:
    """From the first row to each pixel of the last: the cost, and the column in every row."""
    columns = np.arange(ink.shape[1])
    choices = np.clip(columns + np.array([[0], [-1], [1]]), 0, columns[-1])
    costs, paths = (1 + THROUGH_INK) * ink[0], columns[None]
    for above, row in pairwise(ink):
        offers = costs[choices] + [[0], [SIDESTEP], [SIDESTEP]] + np.maximum(row - above[choices], 0)
        costs = offers.min(axis=0) + THROUGH_INK * row
        paths = np.vstack([paths[:, choices[offers.argmin(axis=0), columns]], columns])
    return costs, paths


def slices(piece: Piece) -> list[Piece]:
    """From left to right. The cuts wind from top to bottom, across as few strokes as they can."""
    width = max(1, round(piece.width * ROWS / piece.height))
    small = resized(piece.ink, ROWS, width)
    (above, upper), (below, lower) = _cheapest_paths(small[: ROWS // 2]), _cheapest_paths(small[: ROWS // 2 - 1 : -1])
    costs, paths = above + below - small[ROWS // 2 - 1 : ROWS // 2 + 1].min(axis=0), np.vstack([upper, lower[::-1]])
    ink_before = np.take_along_axis(small.cumsum(axis=1), paths, axis=1).sum(axis=0)
    least_ink = LEAST_SLICE * small.sum() * min(1, ROWS / width)
    chosen: list[int] = []
    for column in np.argsort(costs, kind="stable"):
        taken = [0, small.sum(), *ink_before[chosen]]
        is_new = all(abs(ink_before[column] - each) > least_ink for each in taken)
        if is_new and all(np.abs(paths[:, column] - paths[:, each]).mean() >= CLOSEST for each in chosen):
            chosen.append(int(column))
    cuts = (paths[np.arange(piece.height) * ROWS // piece.height][:, chosen] + 0.5) * piece.width / width
    numbers = sum((np.arange(piece.width) > cut[:, None] for cut in cuts.T), np.zeros(piece.ink.shape, int))
    parts = (piece.ink * (numbers == number) for number in range(len(chosen) + 1))
    return [Piece.trimmed(part, piece.top, piece.left) for part in parts if part.any()]
