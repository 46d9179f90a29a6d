"""Toy data sets: points in a plane, generated from a seed. A name such as `spirals:noise=20,classes=3` gives one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from glassnet.checks import check_choice
from glassnet.compute import Array
from glassnet.data.reading import NO_TEST
from glassnet.data.samples import Parts, Request, Samples
from glassnet.data.schema import LABEL, NUMBER, Schema
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.seeds import stream

EDGE = 6  # The plane runs from −6 to 6 both ways, which holds two waves of a sine.
RADIUS = 5
FULL_NOISE = 3  # The standard deviation of each coordinate's shift, at a noise of 100%.
MOST_CLASSES, MOST_ADDED = 6, 500
LIMITS = {
    "count": (20, 1_000_000),
    "classes": (2, MOST_CLASSES),
    "noise": (0, 100),
    "test": (0, 90),
    "seed": (0, 10**9),
}

FEATURES: dict[str, Callable[[Array, Array], Array]] = {
    "x1": lambda x1, x2: x1,
    "x2": lambda x1, x2: x2,
    "x1x1": lambda x1, x2: x1 * x1,
    "x2x2": lambda x1, x2: x2 * x2,
    "x1x2": lambda x1, x2: x1 * x2,
    "sinx1": lambda x1, x2: np.sin(x1),
    "sinx2": lambda x1, x2: np.sin(x2),
}

# Each shape turns two uniform numbers from 0 to 1, u and v, into a point x1 + i·x2 of the class c, out of k classes.


def _turn(share: Array) -> Array:
    return np.exp(2j * np.pi * share)


def _xor(u: Array, v: Array, c: Array, k: int) -> Array:
    """The quadrants take the classes in turn. With more than two classes, each has two opposite wedges."""
    half, across = np.divmod(2 * u, 1)
    way = _turn((half * k + c + 0.06 + 0.88 * across) / (2 * k))
    to_square = 1 / np.maximum(np.abs(way.real), np.abs(way.imag))
    return way * to_square * RADIUS * np.sqrt(0.02 + 0.98 * v)


def _circles(u: Array, v: Array, c: Array, k: int) -> Array:
    return _turn(u) * RADIUS * (c + 0.6 * np.sqrt(v)) / (k - 0.4)


def _moons(u: Array, v: Array, c: Array, k: int) -> Array:
    """Half circles that open downwards and upwards in turn, each with its tip inside the next."""
    arc, side = _turn(u / 2) * (0.88 + 0.24 * v), 1 - 2 * (c % 2)
    along = 1.3 * (c - (k - 1) / 2) if k > 2 else c - 0.5
    return (arc.real + along + 1j * side * (arc.imag - 0.25)) * RADIUS / (np.abs(along).max() + 1.12)


def _spirals(u: Array, v: Array, c: Array, k: int) -> Array:
    out = 0.06 + 0.94 * u
    return _turn(out * 3.5 / k + c / k) * RADIUS * out


def _blobs(u: Array, v: Array, c: Array, k: int) -> Array:
    """Normal clouds, by Box and Muller's transform."""
    return 3 * _turn(c / k + 1 / 8) + _turn(u) * np.sqrt(-2 * np.log1p(-v)) * 1.2 / np.sqrt(k)


SHAPES = {"xor": _xor, "circles": _circles, "moons": _moons, "spirals": _spirals, "blobs": _blobs}
# For regression: the quantity at each point, from about −1 to 1.
SURFACES: dict[str, Callable[[Array, Array], Array]] = {
    "slope": lambda x1, x2: (x1 + x2) / (2 * RADIUS),
    "hills": lambda x1, x2: np.cos(0.8 * x1) * np.sin(0.6 * x2),
}
NAMES = (*SHAPES, *SURFACES)
BLANK = "blank"  # It has only the points that are added.


class Points(NamedTuple):
    places: Array  # (count, 2)
    labels: Array
    is_test: Array


def has_settings(name: str) -> bool:
    """Whether this is a toy set's name with settings, and so no path."""
    return bool(re.match(rf"({'|'.join((*NAMES, BLANK))}):\w+=", name))


def feature_table(places: Array, features: Sequence[str]) -> Table:
    return Table.of_columns({name: FEATURES[name](*places.T) for name in features})


@dataclass(frozen=True)
class Toy:
    """`noise` and `test` are percentages. `added` has five hexadecimal digits for each point: x1 x1 x2 x2 class."""

    name: str
    count: int = 500
    classes: int = 2
    noise: int = 5
    test: int = 20
    seed: int = 0
    features: str = "x1+x2"
    added: str = ""

    def __post_init__(self) -> None:
        check_choice("toy data set", self.name, (*NAMES, BLANK))
        for key, (low, high) in LIMITS.items():
            if type(value := getattr(self, key)) is not int or not low <= value <= high:
                raise InputError(f"The {key} of {self.name} is a whole number from {low} to {high:,}, not {value!r}.")
        for feature in self.features.split("+"):
            check_choice("feature", feature, FEATURES)
        if not re.fullmatch(f"([0-9a-f]{{4}}[0-{MOST_CLASSES - 1}]){{0,{MOST_ADDED}}}", self.added):
            raise InputError(
                f"The added points are incomplete, or more than {MOST_ADDED}. Copy the whole command again."
            )

    @classmethod
    def named(cls, source: str) -> "Toy":
        name, _, given = source.partition(":")
        settings: dict = {}
        for key, _, value in (each.partition("=") for each in given.split(",") if each):
            check_choice(f"setting of {name}", key, (*LIMITS, "features", "added"))
            settings[key] = int(value) if key in LIMITS and re.fullmatch("[0-9]{1,12}", value) else value
        return cls(name, **settings)

    def __str__(self) -> str:
        """Its shortest name that cannot be taken for a file's."""
        changed = [each.name for each in fields(self)[1:] if getattr(self, each.name) != each.default]
        return f"{self.name}:{','.join(f'{key}={getattr(self, key)}' for key in changed or ['seed'])}"

    @property
    def has_classes(self) -> bool:
        return self.name not in SURFACES

    @property
    def columns(self) -> list[str]:
        return [name for name in FEATURES if name in self.features.split("+")]

    @cached_property
    def points(self) -> Points:
        """Each class gives its share to the test split in turn, so adding a point moves no other between the splits."""
        places, labels = map(np.concatenate, zip(self._generated(), self._added(), strict=True))
        groups, turns = labels if self.has_classes else np.zeros(len(labels)), np.zeros(len(labels), int)
        for group in np.unique(groups):
            turns[groups == group] = np.arange(np.count_nonzero(groups == group))
        return Points(places, labels, (turns + 1) * self.test // 100 > turns * self.test // 100)

    def _generated(self) -> tuple[Array, Array]:
        if self.name == BLANK:
            return np.zeros((0, 2)), np.zeros(0, int)
        u, v = stream(self.seed, "toy points").random((self.count, 2)).T
        if self.has_classes:
            labels = np.arange(self.count) % self.classes
            points = SHAPES[self.name](u, v, labels, self.classes)
            places = np.column_stack([points.real, points.imag])
        else:
            places = RADIUS * (2 * np.column_stack([u, v]) - 1)
            labels = SURFACES[self.name](*places.T)
        return places + stream(self.seed, "toy noise").normal(0, FULL_NOISE * self.noise / 100, places.shape), labels

    def _added(self) -> tuple[Array, Array]:
        """On a surface, a point of class 0 has the value −1, and any other +1."""
        digits = np.array([int(digit, 16) for digit in self.added], int).reshape(-1, 5)
        places = EDGE * ((16 * digits[:, [0, 2]] + digits[:, [1, 3]]) / 127.5 - 1)
        return places, digits[:, 4] if self.has_classes else np.where(digits[:, 4], 1.0, -1.0)

    def parts(self) -> Parts:
        if not len(self.points.labels):
            raise InputError(f"{BLANK} has no points. Click some in, in the lab's Playground, and copy its command.")
        roles = ("train", "test") if self.points.is_test.any() else ("train",)
        return {role: partial(self._samples, role == "test") for role in roles}

    def _samples(self, is_test: bool, request: Request) -> Samples:
        if request.schema and request.schema.named(NUMBER) != self.columns:
            raise InputError(
                f"{self.name} has the columns {', '.join(self.columns)}, and the model learnt from others. "
                f"A toy set's columns are chosen as in {self.name}:features=x1+x2+x1x2."
            )
        if not (self.points.is_test.any() or request.options.test):
            request.options = replace(request.options, test=NO_TEST)
        chosen = self.points.is_test == is_test
        kinds = dict.fromkeys(self.columns, NUMBER) | {"class" if self.has_classes else "value": LABEL}
        table = feature_table(self.points.places[chosen], self.columns)
        return Samples(table, self.points.labels[chosen], Schema(kinds, has_header=True))
