"""Tables whose rows are images."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from glassnet.checks import LARGEST
from glassnet.compute import Array
from glassnet.data.pixels import FEWEST_PIXELS, pixel_shape
from glassnet.data.samples import Request
from glassnet.data.schema import DROP, ID, LABEL, PIXEL, Schema
from glassnet.data.tables.grid import Grid
from glassnet.data.tables.ids import is_id
from glassnet.data.tables.numbers import NumberReader
from glassnet.display import listed
from glassnet.errors import InputError

_LOOKED_AT = 300  # Rows, to see whether they are images.
_NAME = re.compile(r"(?i:pixel|pix|px|p)[ _.-]?\d+([_x.-]\d+)*|\d+x\d+")
_DIGITS = re.compile(r"\d+")


def pixel_names(names: list[str]) -> list[str]:
    """Columns named such as pixel7 or 3x12, in the order of their numbers, if there are enough for an image."""
    found = [name for name in names if _NAME.fullmatch(name)]
    if len(found) < FEWEST_PIXELS:
        return []
    return sorted(found, key=lambda name: [int(digits) for digits in _DIGITS.findall(name)])


def pixel_schema(grid: Grid, schema: Schema, request: Request) -> Schema | None:
    """The schema with its pixels filled in, if the columns beside the label are such."""
    labels, size = schema.named(LABEL), request.options.size
    names = [name for name in grid.names if name not in labels]
    if request.options.columns or (len(names) < FEWEST_PIXELS and not size):
        return None
    ids, named = [name for name in names[:1] if is_id(grid, name)], pixel_names(names)
    pixels = named or names[len(ids) :]
    if not pixels:
        return None
    some = replace(grid, cells=grid.cells.head(_LOOKED_AT), rows=grid.rows[:_LOOKED_AT])
    try:
        rows = full_rows(some, pixels, NumberReader(some, request))
    except InputError:
        if named or size:
            raise
        return None
    are_named = bool(named) and not re.match(r"(?i)p\d", named[0])  # P1, P2 and so on may be anything.
    found = pixel_shape(rows, size, are_named)
    if found is None:
        return None
    kinds, chosen, in_order = {}, set(pixels), iter(pixels)
    for name in grid.names:
        if name in chosen:
            kinds[next(in_order)] = PIXEL  # The file may have pixel10 before pixel2.
        else:
            kinds[name] = schema.kinds.get(name, ID if name in ids else DROP)
    if others := [name for name, kind in kinds.items() if kind in (DROP, ID)]:
        request.notes.append(f"Dropped {listed(others)}: not pixels.")
    return replace(schema, kinds=kinds, pixel_shape=found[0], has_planes=found[1])


def full_rows(grid: Grid, names: list[str], numbers: NumberReader, dtype: type = np.float32) -> Array:
    """Rows with a number in every cell, which are bytes if they can be."""
    columns = []
    for name in names:
        column = grid.cells.get_column(name)
        if column.dtype != pl.UInt8 or column.has_nulls():
            # The reader keeps what it reads, which would be eight bytes for each pixel.
            values = column.cast(pl.Float64).to_numpy() if column.dtype.is_numeric() else numbers[name].values
            is_fit = np.abs(values) <= LARGEST
            if not is_fit.all():
                raise grid.fault(name, is_fit.argmin(), ", where a number must be.")
            as_bytes = values.clip(0, 255).astype(np.uint8)
            column = pl.Series(name, as_bytes if (as_bytes == values).all() else values.astype(dtype))
        columns.append(column)
    return pl.DataFrame(columns).to_numpy(order="c")
