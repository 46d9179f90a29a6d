"""Frozen layers, which training leaves as they are, and networks that are put together from trained layers."""

from collections.abc import Iterable, Mapping

from glassnet.compute import Array


def numbered(arrays: Iterable[Mapping[str, Array]]) -> dict[str, Array]:
    """The `values` of a network, W1, b1, W2 and so on, from the W and b of each layer that has arrays, in order."""
    return {f"{name}{number}": array for number, own in enumerate(arrays, 1) for name, array in own.items()}
