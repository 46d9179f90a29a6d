"""Which column holds the labels, and what they are."""

import re

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import CLASSIFICATION, FEW, REGRESSION, from_words, near_twins, tidy
from glassnet.data.pixels import FEWEST_PIXELS
from glassnet.data.samples import Request
from glassnet.data.tables.gaps import gap_marker
from glassnet.data.tables.grid import Grid, as_words, factorized
from glassnet.data.tables.ids import is_id, is_running_number
from glassnet.data.tables.numbers import NumberReader, has_codes, has_only_words
from glassnet.display import listed
from glassnet.errors import InputError
from glassnet.tasks.classification import distinct

_PLAIN_NAMES = {"label", "labels", "target", "targets"}
_USUAL_NAMES = {*_PLAIN_NAMES, "class", "y", "outcome", "digit", "species", "diagnosis", "survived"}
_ANSWERS = {"": np.nan} | dict.fromkeys(("1", "yes", "y", "true"), 1) | dict.fromkeys(("0", "no", "n", "false"), 0)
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


def asked_labels(names: list[str], request: Request) -> list[str]:
    return list(dict.fromkeys(column_called(asked, names, "--label") for asked in request.options.labels))


def find_labels(grid: Grid, request: Request) -> list[str]:
    if request.options.label:
        return asked_labels(grid.names, request)
    found = clear_label(grid)
    if found and not (request.read_version > 2 and _may_be_an_input(grid, found)):
        if not grid.has_header and not request.schema:
            request.notes.append(f"With no header, took {found} for the labels. --label chooses another.")
        return [found]
    names = grid.names
    likely = [name for name in (names[0], *names[-200:]) if _may_be_classes(grid.cells[name], 0)]
    ordered = sorted(
        dict.fromkeys([names[-1], *likely, *names]), key=lambda name: name == found or not is_label_name(name)
    )
    if found:
        ordered.insert(1, ordered.pop(ordered.index(found)))
    example = ordered[0] if grid.has_header else ordered[0].split()[-1]
    raise InputError(
        f"Which column of {grid.name} is to be predicted? Candidates, likeliest first: {listed(ordered, 15)}. "
        f'Say so, as in --label "{example}".'
    )


def _may_be_an_input(grid: Grid, name: str) -> bool:
    """A seat has a class, and a point has a y. Such a column is taken for the label only at either end, ids aside."""
    if name.casefold() not in ("class", "y"):
        return False
    place = grid.names.index(name)
    sides = grid.names[:place], grid.names[place + 1 :]
    return not any(all(is_id(grid, each) or is_running_number(grid, each) for each in side) for side in sides)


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


def read_labels(grid: Grid, names: list[str], request: Request, numbers: NumberReader) -> tuple[Array, Array]:
    """The labels, and which rows have them. With several columns, each sample has a row of numbers."""
    for name in names:
        if (dtype := grid.cells[name].dtype).is_nested() or dtype == pl.Binary:
            raise InputError(f"The labels in {name!r} must be numbers or text, not {dtype}.")
    if len(names) == 1:
        return _only_label(grid, names[0], request, numbers)
    rows = np.column_stack([_one_of_several(grid, name, numbers) for name in names])
    is_filled = ~np.isnan(rows).any(axis=1)
    return rows[is_filled], is_filled


def _one_of_several(grid: Grid, name: str, numbers: NumberReader) -> Array:
    """A quantity, or 1 for yes and 0 for no."""
    words, places = factorized(as_words(grid.cells[name]).str.to_lowercase())
    if set(words) <= _ANSWERS.keys():
        is_ticked = not any(_ANSWERS[word] == 0 for word in words) and "" in words  # Then a blank is a no.
        return np.array([0 if is_ticked and not word else _ANSWERS[word] for word in words], float).take(places)
    values, strays = numbers[name].values, [*numbers[name].strays, *np.flatnonzero(np.isinf(numbers[name].values))]
    if strays:
        raise grid.fault(name, strays[0], ". Each of several labels must be a number, or yes or no. Give one --label.")
    return values


def _only_label(grid: Grid, name: str, request: Request, numbers: NumberReader) -> tuple[Array, Array]:
    column = grid.cells[name]
    must_be_text = request.schema is not None and request.schema.labels_are_text
    is_filled = column.is_not_null().to_numpy()
    if (column.dtype.is_integer() or column.dtype == pl.Boolean) and not must_be_text:
        return column.drop_nulls().to_numpy(), is_filled
    if not must_be_text and _are_numbers(grid, name, numbers, request.options.task):
        values = numbers[name].values
        return values[~np.isnan(values)], ~np.isnan(values)
    words, places = factorized(as_words(column.drop_nulls()))
    if not request.options.task and not request.schema and (twins := near_twins(words)):
        row = np.flatnonzero(is_filled)[np.argmax(places == words.index(twins[1]))]
        raise grid.fault(
            name, row, f", and others {twins[0]!r}. Mend it, or if both are classes give --task classification."
        )
    return from_words(words, request.schema).take(places), is_filled


def check_no_gap_marker(grid: Grid, name: str, labels: Array) -> None:
    """Refuses a label such as −9999. Among a few classes, 99 is more often the class of all the others."""
    marker = gap_marker(labels.astype(float)) if labels.dtype.kind in "uif" else None
    if marker is not None and (abs(marker) >= 999 or len(distinct(labels)) > FEW):
        raise grid.fault(
            name,
            np.argmax(labels == marker),
            f", far from the other labels. If it marks a gap, give --missing {marker:.12g} to leave those rows out. "
            "If it is real, give --missing none.",
        )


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
