"""How a layer's weights or gradients are spread."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.seeds import stream

MOST_COUNTED = 8192  # Of more numbers, a fixed random choice is counted.
REACH = 4  # Times the root mean square.


class Histogram(NamedTuple):
    """Equal bins from −limit to +limit, whose middle one holds 0. The end bins also hold what lies beyond them."""

    shares: Array
    limit: float
    rms: float  # The root mean square: the numbers' typical size.


def histogram(values: Array, bins: int = 41) -> Histogram:
    """Numbers that are not finite are left out."""
    numbers = values.ravel()
    if len(numbers) > MOST_COUNTED:
        numbers = numbers[stream(0, "histogram").integers(len(numbers), size=MOST_COUNTED)]
    numbers = numbers[np.isfinite(numbers)].astype(float)
    count = max(1, len(numbers))
    rms = float(np.sqrt(np.square(numbers).sum() / count))
    limit = REACH * rms or 1.0
    places = np.clip((numbers / limit + 1) * bins / 2, 0, bins - 1).astype(np.intp)
    return Histogram(np.bincount(places, minlength=bins) / count, limit, rms)
