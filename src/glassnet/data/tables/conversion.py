"""From a grid of cells to samples."""

from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.checks import LARGEST
from glassnet.compute import Array
from glassnet.data.labels import are_text, tidy
from glassnet.data.pixels import shaped
from glassnet.data.samples import UNLABELLED, Request, Samples
from glassnet.data.schema import CATEGORY, ID, LABEL, NUMBER, PICTURE, PIXEL, Schema
from glassnet.data.table import Table
from glassnet.data.tables.grid import Grid, as_words, factorized
from glassnet.data.tables.kinds import asked_kinds, find_kinds
from glassnet.data.tables.label import clear_label, find_label, read_labels
from glassnet.data.tables.matching import match
from glassnet.data.tables.numbers import NumberReader
from glassnet.data.tables.pixel_columns import full_rows, pixel_schema
from glassnet.display import counted, listed
from glassnet.errors import InputError


def read_grid(grid: Grid, request: Request, labels: Array | None = None) -> Samples:
    """`labels` are for a table that has none of its own."""
    known, picture = request.schema, _picture_column(grid)
    kinds = {picture: PICTURE} if picture else {}
    if known is None:
        grid = grid.trimmed()
        label = find_label(grid, request) if labels is None else ""
    elif picture:
        label = known.label if known.label in grid.names else clear_label(grid) or ""
    else:
        grid, kinds = match(grid, known, request)
        label = Schema(kinds).label
    if label:
        kinds[label] = LABEL
    numbers = NumberReader(grid, request)
    if label and labels is None and request.needs_labels:
        labels, is_labelled = read_labels(grid, label, request, numbers)
        if not is_labelled.any():
            return UNLABELLED
        if not is_labelled.all():
            left_out = grid.rows[~is_labelled]
            request.notes.append(f"Left out {counted(len(left_out), 'row')} with no label, from row {left_out[0]:,}.")
            grid = grid.where(is_labelled)
            numbers = NumberReader(grid, request)
    forgiving = tuple(name for name, kind in asked_kinds(grid, request).items() if kind == NUMBER)
    schema = Schema(
        kinds,
        grid.has_header,
        grid.separator,
        numbers.decimal,
        forgiving=forgiving + (known.forgiving if known else ()),
        labels_are_text=are_text(labels),
    )
    if picture:
        return _pictures(grid.cells[picture], schema, labels, request)
    if known is None:
        of_pixels = pixel_schema(grid, schema, request)
        schema = of_pixels or replace(schema, kinds=find_kinds(grid, label, request, numbers))
    return _samples(grid, schema, labels, request, numbers)


def _picture_column(grid: Grid) -> str:
    """The first column that holds image files, bare or as Hugging Face stores them."""
    for name, dtype in zip(grid.names, grid.cells.dtypes, strict=True):
        if isinstance(dtype, pl.Binary) or (isinstance(dtype, pl.Struct) and "bytes" in dtype.to_schema()):
            return name
    return ""


def _pictures(column: pl.Series, schema: Schema, labels: Array | None, request: Request) -> Samples:
    from glassnet.data.stacking import stack_pictures

    contents = column.struct.field("bytes") if column.dtype == pl.Struct else column
    images, kept, white = stack_pictures(contents.fill_null(b"").to_list(), request)
    return Samples(images, None if labels is None else labels[kept], replace(schema, white=white))


def _samples(grid: Grid, schema: Schema, labels: Array | None, request: Request, numbers: NumberReader) -> Samples:
    ids = None
    if schema.named(ID) and not request.needs_labels:
        name = schema.named(ID)[0]
        ids = name, as_words(grid.cells[name]).to_list()
    if pixels := schema.named(PIXEL):
        ids = ids or ("ImageId", list(range(1, len(grid.rows) + 1)))  # As Kaggle numbers them.
        return shaped(Samples(full_rows(grid, pixels, numbers), labels, schema, ids), request)
    if request.reading.size and request.schema is None:
        raise InputError(f"--image-size does not fit the columns of {grid.name}. For pixels, give their HEIGHTxWIDTH.")
    if request.schema and not request.schema.kinds:
        return Samples(full_rows(grid, schema.named(NUMBER), numbers, np.float64), labels, schema, ids)
    units = {name: numbers[name].unit for name in schema.named(NUMBER) if numbers[name].unit}
    return Samples(_table(grid, schema, request, numbers), labels, replace(schema, units=units), ids)


def _table(grid: Grid, schema: Schema, request: Request, numbers: NumberReader) -> Table:
    columns, words, gaps = {}, {}, {}
    for name in schema.named(NUMBER, CATEGORY):
        if schema.kinds[name] == CATEGORY:
            columns[name], words[name] = _categories(grid.cells[name])
        else:
            columns[name] = _checked(grid, name, schema, request, numbers)
            gaps[name] = int(np.count_nonzero(np.isnan(columns[name])))
    if any(gaps.values()):
        where = listed(name for name, count in gaps.items() if count)
        request.notes.append(f"Filled {counted(sum(gaps.values()), 'empty cell')} with the training mean, in {where}.")
    return Table.of_columns(columns, words)


def _checked(grid: Grid, name: str, schema: Schema, request: Request, numbers: NumberReader) -> Array:
    values, strays, unit = numbers[name]
    learnt_unit = request.schema.units.get(name, "") if request.schema else unit
    if unit and unit != learnt_unit:
        raise InputError(
            f"In {grid.name}, {name!r} is in {unit}, but the model learnt it in {learnt_unit or 'no unit'}."
        )
    if len(strays) and name not in schema.forgiving:
        raise grid.fault(name, strays[0], f', where a number must be. Mend it, or give --column "{name}=number".')
    if np.fmax.reduce(values) > LARGEST or np.fmin.reduce(values) < -LARGEST:
        raise grid.fault(name, (np.abs(values) > LARGEST).argmax(), ". Replace it, or leave the cell empty.")
    return values


def _categories(column: pl.Series) -> tuple[Array, tuple[str, ...]]:
    """Each cell's place among the column's words, in order. Spreadsheets change the case of True and False."""
    spellings, places = factorized(as_words(column))
    words = [word.lower() if word.lower() in ("true", "false") else tidy(word) for word in spellings]
    known = {word: place for place, word in enumerate(sorted(set(words)))}
    return np.array([known[word] for word in words]).take(places), tuple(known)
