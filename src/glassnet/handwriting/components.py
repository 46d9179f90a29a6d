"""Connected components of ink, each with its place on the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from glassnet.compute import Array
from glassnet.handwriting.normalise import like_mnist, pen_width

EIGHT_NEIGHBOURS = np.ones((3, 3))
MOST_WINDING = 7  # A digit's strokes add up to less than this many times its size.
MOST_COMPONENTS = 4000


@dataclass(frozen=True, eq=False)
class Component:
    ink: Array  # From 0 to 1, with no empty rows or columns round it.
    top: int
    left: int

    @classmethod
    def trimmed(cls, ink: Array, top: int, left: int) -> "Component":
        rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
        inside = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls(inside, top + int(rows[0]), left + int(columns[0]))

    @property
    def height(self) -> int:
        return self.ink.shape[0]

    @property
    def width(self) -> int:
        return self.ink.shape[1]

    @property
    def size(self) -> int:
        return max(self.ink.shape)

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def x(self) -> float:
        return self.left + self.width / 2

    @property
    def y(self) -> float:
        return self.top + self.height / 2

    @property
    def place(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    @cached_property
    def is_ink(self) -> Array:
        return self.ink > 0

    @cached_property
    def mass(self) -> float:
        return float(self.ink.sum())

    @cached_property
    def pen(self) -> float:
        return pen_width(self.ink)

    @cached_property
    def pixels(self) -> Array:
        return like_mnist(self.ink)

    @property
    def length(self) -> float:
        """The total length of its strokes."""
        return self.mass / self.pen

    @property
    def is_too_long(self) -> bool:
        return self.length > MOST_WINDING * self.size

    def mean_of(self, page: Array) -> float:
        """The mean of a map of the whole page, under this ink."""
        values = page[self.place][self.is_ink]
        return float(values.sum()) / len(values)

    def around(self, room: int) -> tuple[slice, slice]:
        return np.s_[max(0, self.top - room) : self.bottom + room, max(0, self.left - room) : self.right + room]

    def gap_to(self, other: "Component") -> float:
        """The empty columns between the two boxes. It is negative where they overlap."""
        return max(self.left, other.left) - min(self.right, other.right)

    def distance_to(self, other: "Component") -> float:
        down = max(self.top, other.top) - min(self.bottom, other.bottom)
        return math.hypot(max(self.gap_to(other), 0), max(down, 0))

    def margins(self, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
        """The room above, left of, below and right of it, on a page of this shape."""
        return self.top, self.left, shape[0] - self.bottom, shape[1] - self.right

    def edges_touched(self, shape: tuple[int, ...]) -> int:
        near = 0.01 * min(shape)
        return sum(margin <= near for margin in self.margins(shape))


def connected_components(ink: Array) -> list[Component]:
    """The connected components of an ink map. If there are very many, only the largest are kept."""
    labels, _ = ndimage.label(ink > 0, EIGHT_NEIGHBOURS)
    places = list(enumerate(ndimage.find_objects(labels), 1))
    if len(places) > MOST_COMPONENTS:
        places = [places[number] for number in np.argsort(-np.bincount(labels.ravel())[1:])[:MOST_COMPONENTS]]
    return [
        Component(np.where(labels[place] == number, ink[place], 0).astype(np.float32), place[0].start, place[1].start)
        for number, place in places
    ]


def painted(components: Sequence[Component], shape: tuple[int, ...], top: int = 0, left: int = 0) -> Array:
    """The components' ink on one map, whose corner lies at (top, left) on the page."""
    ink = np.zeros(shape, np.float32)
    for each in components:
        place = ink[each.top - top : each.bottom - top, each.left - left : each.right - left]
        np.maximum(place, each.ink, out=place)
    return ink


def joined(components: Sequence[Component]) -> Component:
    if len(components) == 1:
        return components[0]
    top, left = min(each.top for each in components), min(each.left for each in components)
    bottom, right = max(each.bottom for each in components), max(each.right for each in components)
    return Component(painted(components, (bottom - top, right - left), top, left), top, left)


def weighted_median(values: Sequence[float], weights: Sequence[float]) -> float:
    return float(np.percentile(values, 50, weights=weights, method="inverted_cdf"))


def digit_height(components: Sequence[Component]) -> float:
    """The median height of components, weighted by stroke length. Specks count for little, as does one long line."""
    weights = [min(each.length, 3 * each.height) * min(1, each.size / each.pen / 5) ** 2 for each in components]
    return weighted_median([each.height for each in components], weights)
