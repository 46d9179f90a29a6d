"""An exponential moving average of the parameters, in which the noise of single batches cancels."""

from glassnet.compute import NamedArrays

EVERY = 4  # Steps. Neighbouring steps are so alike that more often would only cost time.
YOUNG = 0.2  # Early on, it looks back over this share of the steps so far, and so forgets the random start.


def update_average(average: NamedArrays, latest: NamedArrays, step: int, total: int, share: float) -> None:
    """Call it after each step. The average looks back over about this `share` of the `total` steps."""
    if step % EVERY and step != total:
        return
    kept = max(0.0, 1 - EVERY / min(share * total, 1 + YOUNG * step))
    # In place: average = latest + kept · (average − latest)
    average.vector -= latest.vector
    average.vector *= kept
    average.vector += latest.vector
