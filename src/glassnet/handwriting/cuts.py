"""Cuts a component into slices, along paths from top to bottom that cross as few strokes as they can.

It cuts more often than is needed. segmentation.py then joins the slices that belong to one character.
"""

from itertools import pairwise

import numpy as np

from glassnet.compute import Array
from glassnet.handwriting.components import Component
from glassnet.handwriting.normalise import resized

ROWS = 32  # Cuts are planned on a copy of this height.
# A path costs 1 for each stroke that it enters, so it prefers one junction to two thin strokes.
INK_COST = 0.03  # It also costs this for each pixel of ink,
SIDESTEP_COST = 0.04  # and this for each move to the next column.
LEAST_SLICE = 0.1  # A slice's share of the ink, in a component that is no wider than it is high.
LEAST_SPACING = 1.5  # The mean number of columns between two cuts.


def _cheapest_paths(ink: Array) -> tuple[Array, Array]:
    """The cheapest path from the first row to each pixel of the last: its cost, and its column in every row."""
    columns = np.arange(ink.shape[1])
    sources = np.clip(columns + np.array([[0], [-1], [1]]), 0, columns[-1])  # Straight above, left or right.
    moves = [[0], [SIDESTEP_COST], [SIDESTEP_COST]]
    costs, paths = (1 + INK_COST) * ink[0], columns[None]
    for above, row in pairwise(ink):
        entering = np.maximum(row - above[sources], 0)
        candidates = costs[sources] + moves + entering
        costs = candidates.min(axis=0) + INK_COST * row
        best_sources = sources[candidates.argmin(axis=0), columns]
        paths = np.vstack([paths[:, best_sources], columns])
    return costs, paths


def _paths_through_middle(ink: Array) -> tuple[Array, Array]:
    """The cheapest path from top to bottom through each column of the middle row, and its cost."""
    middle = ROWS // 2
    upper_costs, upper = _cheapest_paths(ink[:middle])
    lower_costs, lower = _cheapest_paths(ink[middle:][::-1])
    counted_twice = ink[middle - 1 : middle + 1].min(axis=0)  # Both halves enter a stroke that lies on the middle.
    return upper_costs + lower_costs - counted_twice, np.vstack([upper, lower[::-1]])


def _chosen_cuts(ink: Array) -> Array:
    """(ROWS, cuts): the cheapest paths that leave enough ink and enough room between them."""
    costs, paths = _paths_through_middle(ink)
    ink_to_left = np.take_along_axis(ink.cumsum(axis=1), paths, axis=1).sum(axis=0)
    least_ink = LEAST_SLICE * ink.sum() * min(1, ROWS / ink.shape[1])
    chosen: list[int] = []
    for path in np.argsort(costs, kind="stable"):
        boundaries = [0, ink.sum(), *ink_to_left[chosen]]
        leaves_ink = all(abs(ink_to_left[path] - each) > least_ink for each in boundaries)
        if leaves_ink and all(np.abs(paths[:, path] - paths[:, each]).mean() >= LEAST_SPACING for each in chosen):
            chosen.append(int(path))
    return paths[:, chosen]


def cut_apart(component: Component) -> list[Component]:
    """Its slices, from left to right."""
    height, width = component.ink.shape
    small_width = max(1, round(width * ROWS / height))
    small_cuts = _chosen_cuts(resized(component.ink, ROWS, small_width))
    cuts = (small_cuts[np.arange(height) * ROWS // height] + 0.5) * width / small_width
    slice_numbers = np.zeros((height, width), int)
    for cut in cuts.T:
        slice_numbers += np.arange(width) > cut[:, None]
    slices = (component.ink * (slice_numbers == number) for number in range(cuts.shape[1] + 1))
    return [Component.trimmed(ink, component.top, component.left) for ink in slices if ink.any()]
