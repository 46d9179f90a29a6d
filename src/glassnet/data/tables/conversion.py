"""From a grid of cells to samples."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.checks import LARGEST
from glassnet.compute import Array
from glassnet.data.labels import tidy
from glassnet.data.pixels import FEWEST_PIXELS, pixel_shape, shaped
from glassnet.data.samples import Request, Samples, counted, listed
from glassnet.data.schema import CATEGORY, DROP, ID, LABEL, NUMBER, PICTURE, PIXEL, Schema
from glassnet.data.table import Table
from glassnet.data.tables.grid import Grid, as_words
from glassnet.data.tables.kinds import asked_kinds, find_kinds, is_id, pixel_names
from glassnet.data.tables.label import clear_label, find_label, read_labels
from glassnet.data.tables.matching import match
from glassnet.data.tables.numbers import NumberReader
from glassnet.errors import InputError

_LOOKED_AT = 300  # Rows, to see whether they are images.


def read_grid(grid: Grid, request: Request, labels: Array | None = None) -> Samples:
    """`labels` are for a table that has none of its own."""
    known, picture = request.schema, next((each.name for each in grid.cells if _holds_pictures(each)), "")
    kinds = {picture: PICTURE} if picture else {}
    if known is None:
        grid = grid.trimmed()
        label = find_label(grid, request) if labels is None else ""
    elif picture:
        label = known.label if known.label in grid.cells else clear_label(grid) or ""
    else:
        grid, kinds = match(grid, known, request)
        label = Schema(kinds).label
    numbers = NumberReader(grid, request)
    if label and labels is None and request.needs_labels:
        labels, is_labelled = read_labels(grid, label, request, numbers)
        if not is_labelled.any():
            return Samples(np.zeros((0, 0)))
        if not is_labelled.all():
            first = grid.rows[~is_labelled][0]
            request.notes.append(f"Left out {counted((~is_labelled).sum(), 'row')} with no label, from row {first:,}.")
            numbers = NumberReader(grid := grid.where(is_labelled), request)
    schema = Schema(
        kinds | ({label: LABEL} if label else {}),
        grid.has_header,
        grid.separator,
        numbers.decimal,
        forgiving=(
            *(name for name, kind in asked_kinds(grid, request).items() if kind == NUMBER),
            *(known.forgiving if known else ()),
        ),
        labels_are_text=labels is not None and labels.dtype.kind == "U",
    )
    if known is None and not picture:
        schema = _as_pixels(grid, schema, request, numbers) or replace(
            schema, kinds=find_kinds(grid, label, request, numbers)
        )
    return _samples(grid, schema, labels, request, numbers)


def _holds_pictures(column: pl.Series) -> bool:
    return column.dtype == pl.Binary or (column.dtype == pl.Struct and "bytes" in column.struct.fields)


def _as_pixels(grid: Grid, schema: Schema, request: Request, numbers: NumberReader) -> Schema | None:
    label = schema.label
    names = [name for name in grid.cells.columns if name != label]
    ids = [name for name in names[:1] if is_id(grid, name)]
    pixels = (named := pixel_names(names)) or names[len(ids) :]
    if request.reading.columns or not pixels or (len(pixels) < FEWEST_PIXELS and not request.reading.size):
        return None
    some = Grid(grid.cells[:_LOOKED_AT], grid.rows[:_LOOKED_AT], grid.name, separator=grid.separator)
    try:
        rows = _pixels(some, pixels, NumberReader(some, request))
    except InputError:
        if named or request.reading.size:
            raise
        return None
    are_named = bool(named) and not re.match(r"(?i)p\d", named[0])  # P1, P2 and so on may be anything.
    if not (found := pixel_shape(rows, request.reading.size, are_named)):
        return None
    kinds = dict.fromkeys(grid.cells.columns, DROP) | dict.fromkeys(ids, ID) | schema.kinds
    order, chosen = iter(pixels), set(pixels)
    kinds = {next(order) if name in chosen else name: PIXEL if name in chosen else kind for name, kind in kinds.items()}
    if others := [name for name, kind in kinds.items() if kind in (DROP, ID)]:
        request.notes.append(f"Dropped {listed(others)}: not pixels.")
    return replace(schema, kinds=kinds, pixel_shape=found[0], has_planes=found[1])


def _samples(grid: Grid, schema: Schema, labels: Array | None, request: Request, numbers: NumberReader) -> Samples:
    ids = next(
        ((name, as_words(grid.cells[name]).to_list()) for name in schema.named(ID) if not request.needs_labels), None
    )
    if pictures := schema.named(PICTURE):
        from glassnet.data.stacking import stack_pictures

        column = grid.cells[pictures[0]]
        contents = column.struct.field("bytes") if column.dtype == pl.Struct else column
        images, kept = stack_pictures([content or b"" for content in contents.to_list()], request)
        return Samples(images, None if labels is None else labels[kept], schema)
    if pixels := schema.named(PIXEL):
        ids = ids or ("ImageId", list(range(1, len(grid.rows) + 1)))  # As Kaggle numbers them.
        return shaped(Samples(_pixels(grid, pixels, numbers), labels, schema, ids), request)
    if request.reading.size and request.schema is None:
        raise InputError(f"--image-size does not fit the columns of {grid.name}. For pixels, give their HEIGHTxWIDTH.")
    if request.schema and not request.schema.kinds:
        return Samples(_pixels(grid, schema.named(NUMBER), numbers, np.float64), labels, schema, ids)
    units = {name: numbers[name].unit for name in schema.named(NUMBER) if numbers[name].unit}
    return Samples(_table(grid, schema, request, numbers), labels, replace(schema, units=units), ids)


def _pixels(grid: Grid, names: list[str], numbers: NumberReader, dtype: type = np.float32) -> Array:
    """Rows with a number in every cell, which are bytes if they can be."""
    cells = grid.cells[names]
    checked = []
    for column in cells:
        if column.dtype != pl.UInt8 or column.has_nulls():
            # The reader keeps what it reads, which would be eight bytes for each pixel.
            values = column.cast(pl.Float64).to_numpy() if column.dtype.is_numeric() else numbers[column.name].values
            if not (is_fit := np.abs(values) <= LARGEST).all():
                raise grid.fault(column.name, is_fit.argmin(), ", where a number must be.")
            as_bytes = values.clip(0, 255).astype(np.uint8)
            checked.append(pl.Series(column.name, as_bytes if (as_bytes == values).all() else values.astype(dtype)))
    return cells.with_columns(checked).to_numpy(order="c")


def _table(grid: Grid, schema: Schema, request: Request, numbers: NumberReader) -> Table:
    names, words, gaps = schema.named(NUMBER, CATEGORY), {}, {}
    columns = {}
    for name in names:
        if schema.kinds[name] == CATEGORY:
            columns[name], words[name] = _categories(as_words(grid.cells[name]))
            continue
        values, strays, unit = numbers[name]
        if request.schema and unit not in ("", known := request.schema.units.get(name, "")):
            raise InputError(f"In {grid.name}, {name!r} is in {unit}, but the model learnt it in {known or 'no unit'}.")
        if len(strays) and name not in schema.forgiving:
            raise grid.fault(name, strays[0], f', where a number must be. Mend it, or give --column "{name}=number".')
        if np.fmax.reduce(values) > LARGEST or np.fmin.reduce(values) < -LARGEST:
            raise grid.fault(name, (np.abs(values) > LARGEST).argmax(), ". Replace it, or leave the cell empty.")
        columns[name], gaps[name] = values, int(np.count_nonzero(np.isnan(values)))
    if any(gaps.values()):
        where = listed(name for name, count in gaps.items() if count)
        request.notes.append(f"Filled {counted(sum(gaps.values()), 'empty cell')} with the training mean, in {where}.")
    return Table(tuple(names), pl.DataFrame(columns).cast(pl.Float64).to_numpy(order="c"), words)


def _categories(spelt: pl.Series) -> tuple[Array, tuple[str, ...]]:
    """Each cell's place among the column's words. Spreadsheets change the case of True and False."""
    found = spelt.unique()
    words = [word.lower() if word.lower() in ("true", "false") else tidy(word) for word in found.to_list()]
    known = {word: place for place, word in enumerate(sorted(set(words)))}
    return np.array([known[word] for word in words])[spelt.cast(pl.Enum(found)).to_physical().to_numpy()], tuple(known)
