"""Reads the cells of a table's inputs, once each column's kind is known."""

import hashlib
from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.checks import LARGEST
from glassnet.compute import Array
from glassnet.data.labels import tidy
from glassnet.data.samples import Request
from glassnet.data.schema import CATEGORY, DATE, DROP, ID, LABEL, NUMBER, TEXT, Schema
from glassnet.data.table import Table
from glassnet.data.tables.dates import read_dates, settled
from glassnet.data.tables.gaps import blank_of_ticks, gap_marker
from glassnet.data.tables.grid import Grid, as_words, factorized
from glassnet.data.tables.ids import identities
from glassnet.data.tables.kinds import asked_kinds
from glassnet.data.tables.numbers import NumberReader
from glassnet.display import counted, listed
from glassnet.errors import InputError


class TableReader:
    """Of training data it notes units, gap markers and the like in the schema. Later data must follow those."""

    def __init__(self, grid: Grid, schema: Schema, request: Request, numbers: NumberReader) -> None:
        self._grid, self._request, self._numbers = grid, request, numbers
        self._known, self._asked = request.schema, asked_kinds(grid, request)
        self._schema = replace(schema, units={}, date_orders={}, gap_markers={}, blanks={})
        self._forgiving = [name for name, kind in self._asked.items() if kind in (NUMBER, DATE)]
        self._forgiving += self._known.forgiving if self._known else ()

    def read(self) -> tuple[Table, Schema]:
        grid, schema, notes = self._grid, self._schema, self._request.notes
        columns, words, texts = {}, {}, {}
        for name, kind in schema.kinds.items():
            if kind == CATEGORY:
                columns[name], words[name] = _categories(grid.cells[name])
            elif kind == TEXT:
                columns[name], texts[name] = _texts(grid.cells[name])
            elif kind == DATE:
                columns[name] = self._dates(name)
            elif kind == NUMBER:
                columns[name] = self._with_gaps(name, self._checked_numbers(name))
            elif kind == LABEL and self._request.needs_labels and not schema.labels_are_text:
                self._check_unit(name)
        gaps = {name: int(np.count_nonzero(np.isnan(columns[name]))) for name in schema.named(NUMBER, DATE)}
        if any(gaps.values()):
            where = listed(name for name, count in gaps.items() if count)
            notes.append(
                f"Filled {counted(sum(gaps.values()), 'empty cell')} in {where} with a typical training value."
            )
        others = identities(grid, schema.named(ID, DROP), is_training=not self._known)
        table = Table.of_columns(columns, words=words, dates=tuple(schema.named(DATE)), texts=texts, identities=others)
        return table, replace(schema, forgiving=tuple(self._forgiving))

    def _checked_numbers(self, name: str) -> Array:
        grid, numbers = self._grid, self._numbers[name]
        values, strays = numbers.values, numbers.strays
        is_forgiven = name in self._known.forgiving if self._known else self._request.read_version == 2
        if len(strays) and not len(numbers.found) and not is_forgiven:
            cure = "Mend it" if self._known else f'Give --column "{name}=category", or =text, or =drop'
            raise grid.fault(name, strays[0], f", and no row there holds a number. {cure}.")
        self._check_unit(name)
        if len(strays) and name not in self._forgiving:
            raise grid.fault(name, strays[0], f', where a number must be. Mend it, or give --column "{name}=number".')
        if np.fmax.reduce(values) > LARGEST or np.fmin.reduce(values) < -LARGEST:
            raise grid.fault(name, (np.abs(values) > LARGEST).argmax(), ". Replace it, or leave the cell empty.")
        return values

    def _check_unit(self, name: str) -> None:
        grid, numbers = self._grid, self._numbers[name]
        currencies = numbers.currencies if self._request.read_version > 2 else ()
        if len(currencies) > 1:
            row = grid.cells[name].cast(pl.String).str.contains(currencies[1], literal=True).arg_true()[0]
            raise grid.fault(name, row, f", and others are in {currencies[0]}. Convert them to one currency.")
        unit = numbers.unit or "".join(currencies)
        if unit:
            self._schema.units[name] = unit
        if not self._known or (name == self._known.label and name not in self._known.units):
            return
        learnt = self._known.units.get(name, "")
        if unit and unit != learnt and (learnt or numbers.unit):
            raise InputError(
                f"In {grid.name}, {name!r} is in {unit}, but the model learnt it in {learnt or 'no unit'}."
            )
        # A workbook or a data frame holds 12% as 0.12. As text, 0.12 could be either that or 0.12%.
        is_doubtful = (np.abs(numbers.values) > (0 if grid.separator else 1)) & (learnt == "%" != unit)
        if is_doubtful.any() and name not in self._asked:
            raise grid.fault(
                name,
                is_doubtful.argmax(),
                f', with no unit, but the model learnt it in %. Write 12%, or 0.12 with --column "{name}=number".',
            )

    def _with_gaps(self, name: str, values: Array) -> Array:
        """With a gap marker as an empty cell, and with the blanks among ticks as numbers."""
        request, missing = self._request, self._request.options.missing
        if self._known:
            marker, blank = self._known.gap_markers.get(name), self._known.blanks.get(name)
        else:
            marker = None if "none" in missing else gap_marker(values)
            blank = blank_of_ticks(values) if request.read_version > 2 else None
        if marker is not None and (values == marker).any():
            self._schema.gap_markers[name] = marker
            values = np.where(values == marker, np.nan, values)
            cure = "" if self._known else " If it is real, give --missing none."
            request.notes.append(f"Took {marker:.12g} in {name} for an empty cell, as it is far from the rest.{cure}")
        if blank is not None:
            self._schema.blanks[name] = blank
            values = np.where(np.isnan(values), blank, values)
            if not self._known:
                request.notes.append(f"Took the blanks in {name} for {blank:g}, as it holds only one number.")
        return values

    def _dates(self, name: str) -> Array:
        grid, order = self._grid, self._asked.get(name, "").partition("-")[2]
        order = order or (self._known.date_orders.get(name, "") if self._known else "")
        dates = settled(read_dates(grid, name, order), grid, name)
        if dates.order:
            self._schema.date_orders[name] = dates.order
        if len(dates.strays):
            is_allowed = name in self._forgiving or (not self._known and dates.fill_the_column)
            if not is_allowed or (not self._known and np.isnan(dates.values).all()):
                expected = f"a date in the order {order}" if order else "a date"
                raise grid.fault(name, dates.strays[0], f", where {expected} must be. Mend it, as in 2024-12-31.")
            self._forgiving.append(name)
            self._request.notes.append(
                f"In {name}, took {counted(len(dates.strays), 'cell')} with no date for empty, "
                f"from row {grid.rows[dates.strays[0]]:,}."
            )
        return dates.values


def _categories(column: pl.Series) -> tuple[Array, tuple[str, ...]]:
    """Each cell's place among the column's words, in order. Spreadsheets change the case of True and False."""
    spellings, places = factorized(as_words(column))
    words = [word.lower() if word.lower() in ("true", "false") else tidy(word) for word in spellings]
    known = {word: place for place, word in enumerate(sorted(set(words)))}
    return np.array([known[word] for word in words]).take(places), tuple(known)


def _texts(column: pl.Series) -> tuple[Array, dict[float, str]]:
    """Each cell's hash, of 48 bits so that a float holds it, and the text that each hash stands for."""
    spellings, places = factorized(as_words(column))
    texts = [tidy(text) for text in spellings]
    hashes = [float(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())) for text in texts]
    return np.array(hashes).take(places), dict(zip(hashes, texts, strict=True))
