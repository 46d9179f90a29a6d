"""Choosing the few things that a figure has room or time for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.seeds import stream

FEWEST_SAMPLES, MOST_SAMPLES = 200, 10_000
MOST_MULTIPLY_ADDS = 20_000_000_000  # For one pass over the samples.


def spaced(items: Sequence[Any], most: int) -> list[Any]:
    """At most so many, evenly spread from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]


def sample_rows(model: Model, samples: Split | ArrayLike) -> Array:
    rows = model.stored(samples.inputs if isinstance(samples, Split) else samples)
    check_count("The number of samples", len(rows))
    return rows


def probe_inputs(model: Model, samples: Split | ArrayLike, most: int = MOST_SAMPLES) -> Array:
    """The samples as rows, thinned if there are very many or the network is costly to run."""
    rows = sample_rows(model, samples)
    affordable = MOST_MULTIPLY_ADDS // max(model.network.multiply_adds, 1) // 100 * 100
    count = min(max(affordable, FEWEST_SAMPLES), most)
    if len(rows) <= count:
        return rows
    # At random, as every tenth sample could be all of one class.
    return rows[np.sort(stream(0, "probing").choice(len(rows), count, replace=False))]
