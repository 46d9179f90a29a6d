"""The encoder for tables: how their cells become a network's inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from glassnet.checks import check_finite
from glassnet.compute import Array, Rows, Shape, SparseRows
from glassnet.data.encoder import Encoder
from glassnet.data.labels import near_twins
from glassnet.data.table import Table
from glassnet.display import counted, listed
from glassnet.errors import InputError

FURTHEST = 1e6  # Standard deviations. A stray number beyond them would overflow inside the network.
_BLOCK = 1 << 18  # Cells that are worked on at a time, in float64.
_MOST_DENSE = 16  # Inputs for each column. With more, nearly all are zeros, and only a batch is made dense.


@dataclass(frozen=True)
class TabularEncoder(Encoder):
    """A number becomes (x − mean) / deviation, and an empty one 0. A category becomes a 1 among 0s, or if new all 0s.

    The inputs are all the numbers, and then each column's categories.
    """

    names: tuple[str, ...]
    means: tuple[float, ...]
    deviations: tuple[float, ...]  # 0 for a column that never varied, which is then always given as 0.
    categories: dict[str, tuple[str, ...]]

    name = "tabular"
    has_columns = True

    def __post_init__(self) -> None:
        numbers = len({*self.names} - {*self.categories})
        is_whole = len(self.names) == numbers + len(self.categories)
        if not is_whole or not len(self.means) == len(self.deviations) == numbers:
            raise ValueError("Each column needs its categories, or a mean and a deviation.")

    @classmethod
    def fitted(cls, inputs: Table | Array) -> Self:
        table = Table.of(inputs)
        places = [place for place, name in enumerate(table.names) if name not in table.words]
        means, deviations = _moments(table.cells, places)
        categories = {name: tuple(sorted(set(table.column(name)))) for name in table.words}
        return cls(table.names, tuple(means.tolist()), tuple(deviations.tolist()), categories)

    def __str__(self) -> str:
        return f"a table of {len(self.names):,} columns"

    @cached_property
    def _numbers(self) -> tuple[Array, Array, Array]:
        places = np.flatnonzero([name not in self.categories for name in self.names])
        factors = [1 / deviation if deviation > 1e-300 else 0 for deviation in self.deviations]
        return places, np.array(self.means, float), np.array(factors)

    @cached_property
    def input_names(self) -> list[str]:
        numbers = [name for name in self.names if name not in self.categories]
        return numbers + [f"{name} = {word or '(empty)'}" for name, words in self.categories.items() for word in words]

    def for_training_on(self, earlier: Encoder) -> Encoder:
        """The weights have learnt the earlier standardising."""
        return earlier

    def input_shape(self, sample_shape: Shape) -> Shape:
        return (len(self.input_names),)

    def sample_shape(self, input_shape: Shape) -> Shape:
        return (len(self.names),)

    def column_names(self, input_size: int) -> list[str]:
        return list(self.names)

    @property
    def equation(self) -> tuple[str, str]:
        words = "Each number is standardised as in training. A category becomes a 1 among 0s."
        return "x = (cell − mean) / deviation", words

    def terms(self, sample: Table | Array, position: int) -> tuple[float, float, float] | None:
        if position >= len(self.means) or not self.deviations[position]:
            return None
        cell = float(np.ravel(sample)[self._numbers[0][position]])
        return None if np.isnan(cell) else (cell, self.means[position], self.deviations[position])

    def baseline(self, input_size: int) -> Array:
        """Every number at its mean, and an even mix of each column's categories."""
        shares = [1 / len(words) for words in self.categories.values() for _ in words]
        return np.array([*[0.0] * len(self.means), *shares])

    def by_column(self, values: Array) -> Array:
        """A column of categories gets their sum."""
        places = {name: place for place, name in enumerate(self.names)}
        owners = [place for name, place in places.items() if name not in self.categories]
        owners += [places[name] for name, words in self.categories.items() for _ in words]
        return np.bincount(owners, values, len(places))

    def rows(self, inputs: Table | Array) -> Rows:
        if not isinstance(inputs, Table):  # Only a table has empty cells.
            check_finite(inputs, "inputs")
        elif (inputs.names, set(inputs.words)) != (self.names, set(self.categories)):
            raise InputError(f"The model learnt from the columns {list(self.names)[:30]}, not from this {inputs}.")
        numbers, width = self._standardised(np.asarray(inputs)), len(self.input_names)
        if not self.categories:
            return Rows(numbers)
        assert isinstance(inputs, Table)
        starts = numbers.shape[1] + np.cumsum([0, *map(len, self.categories.values())][:-1])
        found = np.column_stack([inputs.positions(name, words) for name, words in self.categories.items()])
        rows, columns = np.nonzero(found >= 0)
        ones = rows, found[rows, columns] + starts[columns]
        if width > _MOST_DENSE * len(self.names):
            return SparseRows.beside(numbers, ones, width)
        dense = np.pad(numbers, [(0, 0), (0, width - numbers.shape[1])])
        dense[ones] = 1
        return Rows(dense)

    def _standardised(self, cells: Array) -> Array:
        places, means, factors = self._numbers
        result, step = np.empty((len(cells), len(places)), np.float32), 1 + _BLOCK // cells.shape[1]
        for start in range(0, len(cells), step):
            block = (cells[start : start + step, places if self.categories else slice(None)] - means) * factors
            block[np.isnan(block)] = 0
            result[start : start + step] = np.minimum(np.maximum(block, -FURTHEST), FURTHEST)
        return result

    def summary(self, sample_shape: Shape) -> str:
        sentences = []
        if self.means:
            sentences.append(f"Standardised {counted(len(self.means), 'column')} of numbers.")
        if self.categories:
            categories = listed(f"{name} ({len(words):,})" for name, words in self.categories.items())
            sentences.append(f"One input for each category of {categories}.")
        for name, words in self.categories.items():
            if twins := near_twins(words):
                sentences.append(f"In {name}, {twins[0]!r} and {twins[1]!r} are kept apart.")
        return " ".join(sentences)

    def unseen(self, inputs: Table | Array) -> list[str]:
        """A warning for each column that holds categories which the training rows did not have."""
        if not isinstance(inputs, Table):
            return []
        found = {name: sorted(set(inputs.column(name)) - set(words)) for name, words in self.categories.items()}
        return [
            f"Not seen in training, and so taken as none of the categories of {name}: {listed(map(repr, words), 5)}."
            for name, words in found.items()
            if words
        ]

    def require_pixels(self, what: object) -> None:
        raise InputError(f"{what} needs pixels, and this data is a table.")


def _moments(cells: Array, places: list[int]) -> tuple[Array, Array]:
    """The mean and the standard deviation of each column's filled cells."""
    step = 1 + _BLOCK // cells.shape[1]
    blocks = [cells[start : start + step] for start in range(0, len(cells), step)]
    counts = np.maximum(1, sum(np.count_nonzero(~np.isnan(block), axis=0) for block in blocks))
    means = sum(np.nansum(block, axis=0, dtype=float) for block in blocks) / counts
    variances = sum(np.nansum((block - means) ** 2, axis=0) for block in blocks) / counts
    varies = np.fmax.reduce(cells) > np.fmin.reduce(cells)  # Rounding leaves a constant column a tiny variance.
    return np.asarray(means)[places], np.where(varies, np.sqrt(variances), 0)[places]
