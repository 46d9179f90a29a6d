"""The cycles of a date: where it lies in its day, its week and its year."""

from typing import NamedTuple

import numpy as np

from glassnet.compute import Array

DAY = 86_400  # Seconds.


class Cycle(NamedTuple):
    unit: int  # Seconds.
    length: float  # Units.
    start: int = 0  # The unit in which 1 January 1970 began.


CYCLES = {"time of day": Cycle(60, 1440), "weekday": Cycle(DAY, 7, start=3), "time of year": Cycle(DAY, 365.2425)}


def phase(days: Array, name: str) -> Array:
    """From 0 at midnight, on a Monday or at New Year, up to 1. `days` count from 1970."""
    unit, length, start = CYCLES[name]
    turns = (np.floor(np.round(days * DAY) / unit) + start) % length
    return turns / length


def cycles_of(days: Array) -> tuple[str, ...]:
    """Those that these dates go round at least once, and in which they differ."""
    days = days[~np.isnan(days)]
    seconds = np.ptp(days) * DAY if len(days) else 0
    return tuple(
        name for name, cycle in CYCLES.items() if seconds >= cycle.unit * cycle.length and np.ptp(phase(days, name))
    )
