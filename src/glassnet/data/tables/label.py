"""Which column holds the labels, and what they are."""

import re

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import CLASSIFICATION, FEW, REGRESSION, from_words, near_twins, tidy
from glassnet.data.pixels import FEWEST_PIXELS
from glassnet.data.samples import Request
from glassnet.data.tables.grid import Grid, as_words, factorized
from glassnet.data.tables.numbers import NumberReader, has_codes, has_only_words
from glassnet.display import listed
from glassnet.errors import InputError
from glassnet.tasks.classification import distinct

_PLAIN_NAMES = {"label", "labels", "target", "targets"}
_USUAL_NAMES = {*_PLAIN_NAMES, "class", "y", "outcome", "digit", "species", "diagnosis", "survived"}
_BETWEEN_WORDS = re.compile(r"[ _.-]")


def is_label_name(name: str) -> bool:
    return _USUAL_NAMES.issuperset(_BETWEEN_WORDS.split(name.casefold()))


def column_called(asked: str, names: list[str], flag: str) -> str:
    """The column that the user means: by its name, by its number from 1, or as the first or the last."""
    places = {"first": names[0], "last": names[-1], "-1": names[-1]} | {str(n): name for n, name in enumerate(names, 1)}
    found = (places | {name.casefold(): name for name in names}).get(tidy(asked).casefold())
    if found is None:
        raise InputError(f"{flag} {asked} is no column's name, nor its number from 1. There are: {listed(names, 30)}.")
    return asked if asked in names else found


def clear_label(grid: Grid) -> str | None:
    names = grid.names
    if not grid.has_header:
        found = [name for name in dict.fromkeys((names[0], names[-1])) if _may_be_classes(grid.cells[name], len(names))]
    else:
        found = [name for name in names if is_label_name(name)]
        if len(names) > 2 and "x" in map(str.casefold, names):  # Then y is a coordinate.
            found = [name for name in found if name.casefold() != "y"]
        found = [name for name in found if name.casefold() in _PLAIN_NAMES] or found
    return found[0] if len(found) == 1 else None


def find_label(grid: Grid, request: Request) -> str:
    if request.reading.label:
        return column_called(request.reading.label, grid.names, "--label")
    if found := clear_label(grid):
        if not grid.has_header and not request.schema:
            request.notes.append(f"With no header, took {found} for the labels. --label chooses another.")
        return found
    names = grid.names
    likely = [name for name in (names[0], *names[-200:]) if _may_be_classes(grid.cells[name], 0)]
    ordered = sorted(dict.fromkeys([names[-1], *likely, *names]), key=lambda name: not is_label_name(name))
    example = ordered[0] if grid.has_header else ordered[0].split()[-1]
    raise InputError(
        f"Which column of {grid.name} is to be predicted? Candidates, likeliest first: {listed(ordered, 15)}. "
        f'Say so, as in --label "{example}".'
    )


def _may_be_classes(column: pl.Series, width: int) -> bool:
    """Whether it holds words that come again, or a few whole numbers."""
    if column.dtype.is_nested() or not column.count():
        return False
    column = column.drop_nulls()
    counts = column.cast(pl.String).unique_counts()
    numbers = column.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    if 2 * numbers.null_count() > len(column):
        return 1 < len(counts) <= min(len(column) - 1, max(FEW, len(column) / 4))
    if not (numbers % 1 == 0).all():
        return False
    if width > FEWEST_PIXELS:  # At the other end is an image's corner, which is nearly always blank.
        return len(counts) <= 5 * FEW and bool((counts < 0.8 * len(column)).all())
    return 1 < len(counts) <= min(FEW, len(column) - 1)


def read_labels(grid: Grid, name: str, request: Request, numbers: NumberReader) -> tuple[Array, Array]:
    """The labels, and which rows have one."""
    column = grid.cells[name]
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        raise InputError(f"The labels in {name!r} must be numbers or text, not {column.dtype}.")
    must_be_text = request.schema is not None and request.schema.labels_are_text
    is_filled = column.is_not_null().to_numpy()
    if (column.dtype.is_integer() or column.dtype == pl.Boolean) and not must_be_text:
        return column.drop_nulls().to_numpy(), is_filled
    if not must_be_text and _are_numbers(grid, name, numbers, request.reading.task):
        values = numbers[name].values
        return values[~np.isnan(values)], ~np.isnan(values)
    words, places = factorized(as_words(column.drop_nulls()))
    if not request.reading.task and not request.schema and (twins := near_twins(words)):
        row = np.flatnonzero(is_filled)[np.argmax(places == words.index(twins[1]))]
        raise grid.fault(
            name, row, f", and others {twins[0]!r}. Mend it, or if both are classes give --task classification."
        )
    return from_words(words, request.schema).take(places), is_filled


def _are_numbers(grid: Grid, name: str, reader: NumberReader, task: str) -> bool:
    """Whether to parse the labels as numbers. Not if they would lose their spelling: 007, 5 mg, or 1.1 and 1.10."""
    if has_only_words(grid, name) and task != REGRESSION:
        return False
    numbers = reader[name]
    values, strays, column = numbers.values, numbers.strays, grid.cells[name]
    if len(strays) and (task == REGRESSION or (not task and numbers.has_slips)):
        raise grid.fault(name, strays[0], ", among numbers. Mend it, or give --task classification.")
    if len(strays) or not len(numbers.found):
        return False
    if np.isinf(values).any():
        raise grid.fault(name, np.isinf(values).argmax(), ". Mend it, or drop the row.")
    if numbers.unit and task != REGRESSION and (task or len(distinct(numbers.found)) <= FEW):
        return False
    if task == CLASSIFICATION and not numbers.are_whole:
        return column.filter(~np.isnan(values)).n_unique() == len(distinct(numbers.found))
    return task == REGRESSION or not has_codes(grid, name)
