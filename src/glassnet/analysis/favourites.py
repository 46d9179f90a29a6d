"""The units that a class likes and dislikes most."""

import numpy as np

from glassnet.compute import Array


def favourites(weights: Array, count: int, dead: Array | None = None) -> tuple[Array, Array]:
    """From one class's column of weights, the units with the most positive ones and those with the most negative.

    Either list may be shorter than `count`. Dead units are passed over, as their weights tell no samples apart.
    """
    weights = weights if dead is None else np.where(dead, 0, weights)
    liked, disliked = (np.argsort(signed, kind="stable")[:count] for signed in (-weights, weights))
    return liked[weights[liked] > 0], disliked[weights[disliked] < 0]
