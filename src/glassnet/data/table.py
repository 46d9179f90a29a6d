"""A table's cells, as numbers and categories under their columns' names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.display import listed, quantity

_CACHED_ROWS = 2048  # Of those that are filled column by column.


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` is (rows, columns), in float64. NaN is an empty cell.

    In a column that has `words`, a cell is its word's position. In one of `dates`, it is days since 1970, with the time
    of day as the fraction. In one of `texts`, it is the text's hash, and so the same in every table.
    """

    names: tuple[str, ...]
    cells: Array
    words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    dates: tuple[str, ...] = ()
    texts: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    identities: Mapping[str, Array] = field(default_factory=dict)  # Hashes of columns that are not inputs, by row.

    @classmethod
    def of(cls, inputs: "Table | Array") -> "Table":
        """Plain rows of numbers get the names "column 1", "column 2" and so on."""
        return inputs if isinstance(inputs, Table) else cls(numbered(inputs.shape[1]), inputs)

    @classmethod
    def of_columns(cls, columns: Mapping[str, Array], **parts: Any) -> "Table":
        cells = np.empty((len(next(iter(columns.values()))), len(columns)))
        for start in range(0, len(cells), _CACHED_ROWS):
            rows = slice(start, start + _CACHED_ROWS)
            np.stack([column[rows] for column in columns.values()], axis=1, out=cells[rows])
        return cls(tuple(columns), cells, **parts)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: int | slice | Array) -> "Table":
        identities = {name: np.atleast_1d(hashes[rows]) for name, hashes in self.identities.items()}
        return replace(self, cells=self.cells[rows].reshape(-1, len(self.names)), identities=identities)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.cells, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Table({len(self):,} rows of {listed(self.names, 12)})"

    @property
    def shape(self) -> Shape:
        return self.cells.shape

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes

    def with_cells(self, cells: Array) -> "Table":
        return replace(self, cells=cells, identities={})

    def column(self, name: str) -> Array:
        """Its numbers, its words or its texts."""
        cells = self.cells[:, self.names.index(name)]
        if name in self.texts:
            return np.array([self.texts[name].get(cell, "") for cell in cells.tolist()], object)
        return np.array(self.words[name], object)[cells.astype(np.intp)] if name in self.words else cells

    def text(self, name: str, cell: float, units: Mapping[str, str] | None = None) -> str:
        """One of a column's cells, as a person would write it. `units` are those of a schema."""
        if np.isnan(cell):
            return ""
        if name in self.words:
            return self.words[name][int(cell)]
        if name in self.texts:
            return self.texts[name].get(cell, "")
        if name in self.dates:
            moment = str(np.datetime64(round(cell * 86_400), "s"))
            return moment.replace("T", " ").removesuffix(":00").removesuffix(" 00:00")
        return quantity(cell, units.get(name, "") if units else "", 7)

    def positions(self, name: str, words: Sequence[str]) -> Array:
        """Where each of a column's words is among other `words`, or −1."""
        places = {word: place for place, word in enumerate(words)}
        found = np.array([places.get(word, -1) for word in self.words[name]], np.intp)
        return found[self.cells[:, self.names.index(name)].astype(np.intp)]


def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"column {number}" for number in range(1, count + 1))


def stacked(parts: Sequence[Any]) -> Any:
    """Arrays, or tables with the same columns, one below another."""
    cells, first = np.concatenate([np.asarray(part) for part in parts]), parts[0]
    if not isinstance(first, Table):
        return cells
    words = {name: tuple(sorted({word for part in parts for word in part.words[name]})) for name in first.words}
    for name, known in words.items():
        cells[:, first.names.index(name)] = np.concatenate([part.positions(name, known) for part in parts])
    texts = {name: {key: text for part in parts for key, text in part.texts[name].items()} for name in first.texts}
    shared = [name for name in first.identities if all(name in part.identities for part in parts)]
    identities = {name: np.concatenate([part.identities[name] for part in parts]) for name in shared}
    return Table(first.names, cells, words, first.dates, texts, identities)
