"""The encoder for tables: how their cells become a network's inputs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from glassnet.checks import check_finite
from glassnet.compute import Array, LazyRows, Rows, Shape, SparseRows
from glassnet.data.cycles import CYCLES, cycles_of, phase
from glassnet.data.encoder import Encoder
from glassnet.data.labels import near_twins
from glassnet.data.ngrams import HALF, commonest_hashes, hashed_ngrams
from glassnet.data.table import Table
from glassnet.display import counted, listed
from glassnet.errors import InputError

FURTHEST = 1e6  # Standard deviations. A stray number beyond them would overflow inside the network.
BIN_HEIGHT = 0.8
MOST_TEXT_INPUTS, MOST_TEXTS_COUNTED = 4096, 20_000
MOST_WARNINGS = 10
_BLOCK = 1 << 18  # Cells that are worked on at a time, in float64.
_MOST_DENSE = 16  # Inputs of categories and texts for each column. With more, nearly all are zeros.
_MOST_STORED = 1 << 26  # Inputs in all. Beyond them, bins are worked out for one batch at a time.


@dataclass(frozen=True)
class TabularEncoder(Encoder):
    """A number becomes z = (x − mean) / deviation, or if empty 0. A category becomes a 1 among 0s, or if new all 0s.

    In order, the inputs are the numbers, the flags of empty cells, the bins, the categories and the texts' n-grams.
    The numbers are the columns of numbers and dates, then the phase of each date's cycles, then its sine and cosine.
    """

    names: tuple[str, ...]
    means: tuple[float, ...]  # For each of the numbers.
    deviations: tuple[float, ...]  # 0 for one that never varied, which is then always given as 0.
    categories: dict[str, tuple[str, ...]]
    cycles: dict[str, tuple[str, ...]] = field(default_factory=dict)  # For each column of dates.
    texts: dict[str, tuple[int, ...]] = field(default_factory=dict)  # The hashes that have an input, for each.
    lowest: tuple[float, ...] = ()  # In training, for each column of numbers or dates.
    highest: tuple[float, ...] = ()
    # Only `PiecewiseEncoder` fits the rest.
    limit: float = 0.0  # If set, z is bent so that it never passes this.
    flagged: tuple[int, ...] = ()  # The numbers that have an input which is 1 if the cell is empty.
    edges: tuple[tuple[float, ...], ...] = ()  # Of each number's bins, as z. A bin's input rises as z crosses it.
    bin_means: tuple[float, ...] = ()

    name = "tabular"
    has_columns = True

    def __post_init__(self) -> None:
        named = len(self.number_places) + len(self.categories) + len(self.texts)
        if not len({*self.names}) == len(self.names) == named or len(self.means) != len(self.deviations):
            raise ValueError("Each column needs its categories, or a mean and a deviation.")
        if len(self.means) != len(self._numbers) or len(self.edges) not in (0, len(self.means)):
            raise ValueError("Each number needs a mean and a deviation.")
        if len(self.bins[0]) != len(self.bin_means) or not set(self.flagged) <= set(range(len(self.number_places))):
            raise ValueError("The bins or the flags are not those of the numbers.")
        if not all(0 <= mean <= 1.001 for mean in self.bin_means) or not (self.limit == 0 or 1 <= self.limit <= 1000):
            raise ValueError("A bin's mean, or the limit on z, is impossible.")
        if not len(self.lowest) == len(self.highest) or len(self.lowest) not in (0, len(self.number_places)):
            raise ValueError("The ranges are not those of the numbers.")
        if any(cycle not in CYCLES for _, cycle in self.phases) or not all(
            0 <= each < 2 * HALF for hashes in self.texts.values() for each in hashes
        ):
            raise ValueError("A date has an unknown cycle, or a text an impossible hash.")

    @classmethod
    def fitted(cls, inputs: Table | Array) -> Self:
        table = Table.of(inputs)
        categories = {name: tuple(sorted(set(table.column(name)))) for name in table.words}
        cycles = {name: cycles_of(table.column(name)) for name in table.dates}
        most, step = max(64, MOST_TEXT_INPUTS // max(1, len(table.texts))), 1 + len(table) // MOST_TEXTS_COUNTED
        texts = {name: commonest_hashes(table.column(name)[::step], most) for name in table.texts}
        columns = len(table.names) - len(categories) - len(texts)
        zeros = (0.0,) * (columns + 3 * sum(map(len, cycles.values())))
        blank = cls(table.names, zeros, zeros, categories, cycles, texts)
        means, deviations, lowest, highest = map(tuple, blank._statistics(table.cells).tolist())
        return replace(blank, means=means, deviations=deviations, lowest=lowest[:columns], highest=highest[:columns])

    def _statistics(self, cells: Array) -> Array:
        """The mean, the standard deviation, the lowest and the highest of each number's filled cells."""
        counts, sums, squares = np.zeros((3, len(self.means)))
        lowest, highest = np.full((2, len(self.means)), np.nan)
        for rows in _blocks(len(cells), cells.shape[1]):
            block = self.numbers(cells[rows])
            counts += np.count_nonzero(~np.isnan(block), axis=0)
            sums += np.nansum(block, axis=0, dtype=float)
            lowest, highest = np.fmin(lowest, np.fmin.reduce(block)), np.fmax(highest, np.fmax.reduce(block))
        means = sums / np.maximum(1, counts)
        for rows in _blocks(len(cells), cells.shape[1]):
            squares += np.nansum((self.numbers(cells[rows]) - means) ** 2, axis=0)
        # Rounding leaves a constant column a tiny variance.
        deviations = np.where(highest > lowest, np.sqrt(squares / np.maximum(1, counts)), 0)
        return np.array([means, deviations, np.nan_to_num(lowest), np.nan_to_num(highest)])

    def __str__(self) -> str:
        return f"a table of {len(self.names):,} columns"

    def for_training_on(self, earlier: Encoder) -> Encoder:
        """The weights have learnt the earlier standardising."""
        return earlier

    # What each input is.

    @cached_property
    def number_places(self) -> Array:
        """Of the columns of numbers and dates."""
        return np.flatnonzero([name not in self.categories and name not in self.texts for name in self.names])

    @cached_property
    def phases(self) -> list[tuple[int, str]]:
        """The place of the column of dates, and the name of the cycle."""
        return [(self.names.index(name), cycle) for name, cycles in self.cycles.items() for cycle in cycles]

    @property
    def wave_count(self) -> int:
        """Of the sines and cosines."""
        return 2 * len(self.phases)

    @cached_property
    def factors(self) -> Array:
        return np.array([1 / deviation if deviation > 1e-300 else 0.0 for deviation in self.deviations])

    @cached_property
    def bins(self) -> tuple[Array, Array, Array]:
        """For each bin: its number's position, its lower edge, and 1 / its width."""
        owners = [number for number, edges in enumerate(self.edges) for _ in edges[1:]]
        starts = np.array([edge for edges in self.edges for edge in edges[:-1]], np.float32)
        ends = np.array([edge for edges in self.edges for edge in edges[1:]], np.float32)
        return np.array(owners, np.int64), starts, 1 / (ends - starts)

    @cached_property
    def _numbers(self) -> list[tuple[int, str]]:
        """Each one's column, and what follows that column's name in its own."""
        found = [(place, "") for place in self.number_places.tolist()]
        return found + [(place, f": {cycle}{wave}") for wave in ("", ", sin", ", cos") for place, cycle in self.phases]

    @cached_property
    def _inputs(self) -> list[tuple[int, str]]:
        """The same for all the inputs."""
        places = {name: place for place, name in enumerate(self.names)}
        found = self._numbers + [(self._numbers[number][0], " is empty") for number in self.flagged]
        for (place, part), edges in zip(self._numbers, self.edges, strict=False):
            found += [(place, f"{part}, bin {number}") for number in range(1, len(edges))]
        for name, words in self.categories.items():
            found += [(places[name], f" = {word or '(empty)'}") for word in words]
        for name, hashes in self.texts.items():
            found += [(places[name], f", n-gram {each}") for each in hashes]
        return found

    @cached_property
    def input_names(self) -> list[str]:
        return [self.names[place] + part for place, part in self._inputs]

    @property
    def _dense_width(self) -> int:
        return len(self.means) + len(self.flagged) + len(self.bin_means)

    @property
    def _text_width(self) -> int:
        return sum(map(len, self.texts.values()))

    def input_shape(self, sample_shape: Shape) -> Shape:
        return (self._dense_width + sum(map(len, self.categories.values())) + self._text_width,)

    def sample_shape(self, input_shape: Shape) -> Shape:
        return (len(self.names),)

    def column_names(self, input_size: int) -> list[str]:
        return list(self.names)

    # From cells to inputs.

    def rows(self, inputs: Table | Array) -> Rows:
        if not isinstance(inputs, Table):  # Only a table has empty cells.
            check_finite(inputs, "inputs")
            is_known = not self.categories and not self.texts
        else:
            is_known = (inputs.names, {*inputs.words}, {*inputs.texts}) == (
                self.names,
                {*self.categories},
                {*self.texts},
            )
        if not is_known:
            raise InputError(
                f"The model learnt from the columns {list(self.names)[:30]}, not from this {Table.of(inputs)}."
            )
        cells, (width,) = np.asarray(inputs), self.input_shape(())
        is_sparse = self.texts or width - self._dense_width > _MOST_DENSE * len(self.names)
        is_large = self.bin_means and len(cells) * width > _MOST_STORED
        if not (is_sparse or is_large):
            dense = self._dense(cells, width)
            if self.categories:
                dense[:, self._dense_width :][self._ones(Table.of(inputs))] = 1
            return Rows(dense)
        from scipy.sparse import csr_array, hstack

        sparse = self._sparse(Table.of(inputs))
        if self.bin_means:
            return LazyRows(partial(self._batch, cells, sparse), len(cells), width)
        return SparseRows(hstack([csr_array(self._dense(cells, self._dense_width)), sparse], format="csr"))

    def numbers(self, cells: Array) -> Array:
        """(rows, numbers), before they are standardised."""
        columns = cells[:, self.number_places] if self.categories or self.texts else cells
        if not self.phases:
            return columns
        phases = np.column_stack([phase(cells[:, place], cycle) for place, cycle in self.phases])
        return np.hstack([columns, phases, np.sin(2 * np.pi * phases), np.cos(2 * np.pi * phases)])

    def _dense(self, cells: Array, width: int) -> Array:
        """The inputs that come from numbers, and then zeros up to this width."""
        result, means = np.zeros((len(cells), width), np.float32), np.array(self.means)
        flags, bins = len(means), len(means) + len(self.flagged)  # Where each kind of input starts.
        for rows in _blocks(len(cells), max(cells.shape[1], self._dense_width)):
            z = (self.numbers(cells[rows]) - means) * self.factors
            is_empty = np.isnan(z)
            z[is_empty] = 0
            z = np.minimum(np.maximum(z, -FURTHEST), FURTHEST).astype(np.float32)
            result[rows, :flags] = z / np.sqrt(1 + (z / self.limit) ** 2) if self.limit else z
            if self.flagged:
                result[rows, flags:bins] = is_empty[:, self.flagged]
            if self.bin_means:
                owners, starts, slopes = self.bins
                centred = ramps(z.take(owners, axis=1), starts, slopes) - np.array(self.bin_means, np.float32)
                np.multiply(centred, BIN_HEIGHT, out=result[rows, bins : self._dense_width])
        return result

    def _ones(self, table: Table) -> tuple[Array, Array]:
        """The row, and the place among all the categories, of each cell's category."""
        starts = np.cumsum([0, *map(len, self.categories.values())][:-1])
        found = np.column_stack([table.positions(name, words) for name, words in self.categories.items()])
        rows, columns = np.nonzero(found >= 0)
        return rows, found[rows, columns] + starts[columns]

    def _sparse(self, table: Table) -> Any:
        """The inputs that come from categories and texts, as a SciPy CSR matrix."""
        from scipy.sparse import csr_array, hstack

        shape = len(table), sum(map(len, self.categories.values()))
        ones = self._ones(table) if self.categories else (np.zeros(0, int),) * 2
        parts = [csr_array((np.ones(len(ones[0]), np.float32), ones), shape)]
        parts += [hashed_ngrams(table.column(name))[:, list(hashes)] for name, hashes in self.texts.items()]
        return hstack(parts, format="csr")

    def _batch(self, cells: Array, sparse: Any, rows: Array | slice) -> Array:
        result, entries = self._dense(cells[rows], self._dense_width + sparse.shape[1]), sparse[rows].tocoo()
        result[entries.row, self._dense_width + entries.col] = entries.data
        return result

    # For explaining an answer.

    @property
    def equation(self) -> tuple[str, str]:
        words = "Each number is standardised as in training. A category becomes a 1 among 0s."
        if not self.limit:
            return "x = (cell − mean) / deviation", words
        symbols = f"x = z / √(1 + (z / {self.limit:g})²), with z = (cell − median) / spread"
        return symbols, f"{words} The input of a bin rises in a straight line as z crosses that bin."

    def terms(self, sample: Table | Array, position: int) -> tuple[float, float, float] | None:
        if self.limit or position >= len(self.number_places) or not self.deviations[position]:
            return None
        cell = float(np.ravel(sample)[self.number_places[position]])
        return None if np.isnan(cell) else (cell, self.means[position], self.deviations[position])

    def baseline(self, input_size: int) -> Array:
        """Every number and bin at its centre, an even mix of each column's categories, and no text."""
        shares = [1 / len(words) for words in self.categories.values() for _ in words]
        return np.pad(np.array(shares, float), (self._dense_width, self._text_width))

    def by_column(self, values: Array) -> Array:
        """A column gets the sum over its inputs."""
        return np.bincount([place for place, _ in self._inputs], values, len(self.names))

    def summary(self, sample_shape: Shape) -> str:
        sentences = []
        if count := len(self.number_places) - len(self.cycles):
            sentences.append(f"Standardised {counted(count, 'column')} of numbers.")
        for name, cycles in self.cycles.items():
            sentences.append(f"The dates in {name} give a trend{f' and cycles: {listed(cycles)}' if cycles else ''}.")
        if self.bin_means:
            sentences.append(f"To learn curves, the values are also cut into {len(self.bin_means):,} ranges (bins).")
        if self.categories:
            categories = listed(f"{name} ({len(words):,})" for name, words in self.categories.items())
            sentences.append(f"One input for each category of {categories}.")
        if self.texts:
            sentences.append(
                f"The text in {listed(self.texts)} gives an input for each of {self._text_width:,} n-grams."
            )
        for name, words in self.categories.items():
            if twins := near_twins(words):
                sentences.append(f"In {name}, {twins[0]!r} and {twins[1]!r} are kept apart.")
        return " ".join(sentences)

    # Checks.

    def unseen(self, inputs: Table | Array) -> list[str]:
        """A warning for each column that holds new categories, or numbers far from those of the training rows."""
        if not isinstance(inputs, Table):
            return list(self._far_out(Table(self.names, inputs.reshape(len(inputs), -1))))
        found = {name: sorted(set(inputs.column(name)) - set(words)) for name, words in self.categories.items()}
        return [
            f"Not seen in training, and so taken as none of the categories of {name}: {listed(map(repr, words), 5)}."
            for name, words in found.items()
            if words
        ] + list(self._far_out(inputs))

    def _far_out(self, table: Table) -> Iterator[str]:
        """Cells that lie outside their column's range by more than its whole length."""
        if not self.lowest or table.names != self.names:
            return
        lowest, highest, places = np.array(self.lowest), np.array(self.highest), self.number_places
        margins = np.where(highest > lowest, highest - lowest, np.inf)
        floors, ceilings = lowest - margins, highest + margins
        is_far = (np.fmin.reduce(table.cells)[places] < floors) | (np.fmax.reduce(table.cells)[places] > ceilings)
        for number in np.flatnonzero(is_far)[:MOST_WARNINGS]:
            name, cells = self.names[places[number]], table.cells[:, places[number]]
            rows = np.flatnonzero((cells < floors[number]) | (cells > ceilings[number]))
            cell, low, high = (table.text(name, each) for each in (cells[rows[0]], lowest[number], highest[number]))
            others = f" So is that of {counted(len(rows) - 1, 'more row')}." if len(rows) > 1 else ""
            yield (
                f"In row {rows[0] + 1:,}, {name} is {cell}, far outside the {low} to {high} seen in training, "
                f"so the answer is a guess.{others}"
            )

    def require_pixels(self, what: object) -> None:
        raise InputError(f"{what} needs pixels, and this data is a table.")


def ramps(z: Array, starts: Array, slopes: Array) -> Array:
    """For each bin: 0 below it, 1 above it, and a straight line between."""
    return np.clip((z - starts) * slopes, 0, 1)


def _blocks(count: int, width: int) -> list[slice]:
    step = 1 + _BLOCK // width
    return [slice(start, start + step) for start in range(0, count, step)]
