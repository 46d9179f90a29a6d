"""The piecewise-linear encoding of a table's numbers (Gorishniy and others, 2022), which the default ensemble uses."""

from dataclasses import replace
from typing import Self

import numpy as np

from glassnet.compute import Array
from glassnet.data.table import Table
from glassnet.data.tabular import FURTHEST, TabularEncoder, ramps

LIMIT = 3.0
ROWS_PER_BIN, MOST_BINS, MOST_BINS_IN_ALL = 80, 40, 360
MOST_ROWS = 100_000  # More would hardly move a quantile.
QUARTILE_RANGE = 1.35  # Of a normal distribution, in standard deviations.


class PiecewiseEncoder(TabularEncoder):
    """It is fitted so that outliers do no harm, and so that one layer can give a number any effect, as trees do."""

    name = "piecewise"

    @classmethod
    def fitted(cls, inputs: Table | Array) -> Self:
        plain, cells = super().fitted(inputs), np.asarray(inputs)
        numbers = plain.numbers(cells[:: 1 + len(cells) // MOST_ROWS]).T
        binned = len(numbers) - plain.wave_count
        most = min(max(2, len(cells) // ROWS_PER_BIN), MOST_BINS, MOST_BINS_IN_ALL // max(1, binned))
        means, deviations = list(plain.means), list(plain.deviations)
        edges: list[tuple[float, ...]] = [()] * len(numbers)
        bin_means: list[float] = []
        for place, column in enumerate(numbers[:binned]):
            filled = np.sort(column[~np.isnan(column)]).astype(float)
            if not len(filled) or deviations[place] < 1e-300:
                continue
            low, means[place], high = _quantiles(filled, np.array([0.25, 0.5, 0.75])).tolist()
            deviations[place] = (high - low) / QUARTILE_RANGE or deviations[place]
            z = np.clip((filled - means[place]) / deviations[place], -FURTHEST, FURTHEST).astype(np.float32)
            if len(found := _edges(z, most)) > 2:
                edges[place] = tuple(found.tolist())
                some = z[:: 1 + len(z) // 2000, None]
                bin_means += ramps(some, found[:-1], 1 / np.diff(found)).mean(axis=0).tolist()
        has_gaps = np.isnan(cells).any(axis=0)[plain.number_places]
        return replace(
            plain,
            means=tuple(means),
            deviations=tuple(deviations),
            limit=LIMIT,
            flagged=tuple(np.flatnonzero(has_gaps).tolist()),
            edges=tuple(edges),
            bin_means=tuple(bin_means),
        )


def _quantiles(ordered: Array, shares: Array) -> Array:
    return np.interp(shares * (len(ordered) - 1), np.arange(len(ordered)), ordered)


def _distinct(values: Array) -> Array:
    """In order, and far enough apart for float32 to divide by their differences."""
    values = np.sort(values).astype(np.float32)
    return values[np.diff(values, prepend=-np.inf) > 1e-30]


def _edges(ordered: Array, bins: int) -> Array:
    """At quantiles that lie closer in the tails, where values are far apart. Few values are themselves the edges."""
    values = _distinct(ordered)
    if len(values) <= bins + 1:
        return values
    edges = _distinct(_quantiles(ordered, (1 - np.cos(np.linspace(0, np.pi, bins + 1))) / 2))
    if len(edges) < 0.6 * bins:  # One value, such as 0, fills most of the column.
        edges = _distinct(np.concatenate([edges, _quantiles(values, np.linspace(0, 1, bins + 2 - len(edges)))]))
    return edges
