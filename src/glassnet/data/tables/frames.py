"""Tables that are already in Python: pandas or Polars frames, dicts, lists of dicts, and rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.samples import Request, Samples
from glassnet.data.table import numbered
from glassnet.data.tables.conversion import read_grid
from glassnet.data.tables.grid import Grid
from glassnet.errors import InputError


def read_frame(data: Any, request: Request, labels: Array | None = None) -> Samples:
    return read_grid(_grid(data), request, labels)


def _grid(data: Any) -> Grid:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Grid.typed(data.lazy().collect(), "the data frame", first_row=0)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        data = {name: [row.get(name) for row in data] for name in {name: 0 for row in data for name in row}}
    if hasattr(data, "items"):  # A pandas frame, one of its rows, or a dict.
        pairs = list(data.items())
    else:
        rows = np.atleast_2d(data if isinstance(data, np.ndarray) else np.array(data, object))
        if rows.ndim != 2:
            raise InputError(f"Expected a table's rows, but received an array of shape {rows.shape}.")
        pairs = list(enumerate(rows.T))
    has_header = [name for name, _ in pairs] != list(range(len(pairs)))
    names = [str(name) for name, _ in pairs] if has_header else numbered(len(pairs))
    try:
        cells = pl.DataFrame([_column(name, values) for name, (_, values) in zip(names, pairs, strict=True)])
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The columns must have one length, and different names: {error}.") from error
    return Grid.typed(cells, "the data frame", has_header, first_row=0)


def _column(name: str, values: Any) -> pl.Series:
    """Polars' own conversion from pandas would need PyArrow."""
    is_category = str(getattr(values, "dtype", "")) == "category"
    array = np.atleast_1d(values if hasattr(values, "dtype") else np.array(values, object))
    if array.ndim == 1 and array.dtype.kind in "buif" and not is_category:
        return pl.Series(name, array.astype(np.float32) if array.dtype == np.float16 else array, nan_to_null=True)
    cells = (
        values.tolist() if is_category else array.astype(str).tolist() if array.dtype.kind in "Mm" else array.tolist()
    )
    texts = [cell if isinstance(cell, str) else _text(cell) for cell in cells]
    return pl.Series(name, texts, pl.Categorical if is_category else pl.String)


def _text(cell: object) -> str | None:
    text = str(cell)
    return None if text in ("None", "nan", "<NA>", "NaT") else text.removesuffix(".0")
