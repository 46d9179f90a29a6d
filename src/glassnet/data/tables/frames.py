"""Tables that are already in Python: pandas or Polars frames, dicts, lists of dicts, and rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import is_missing
from glassnet.data.samples import Request, Samples
from glassnet.data.schema import INPUT_KINDS
from glassnet.data.table import numbered
from glassnet.data.tables.conversion import read_grid
from glassnet.data.tables.grid import Grid
from glassnet.errors import InputError


def read_frame(data: Any, request: Request, labels: Array | None = None, name: str = "the data frame") -> Samples:
    inputs = request.schema.named(*INPUT_KINDS) if request.schema else []
    if len(inputs) == 1 and _is_one_column(data, inputs[0]):
        data = {inputs[0] if request.schema.has_header else 0: data}  # type: ignore[union-attr]
    return read_grid(_grid(data, name), request, labels)


def _is_one_column(data: Any, name: str) -> bool:
    """For a model of one column, a list of values is many samples, and not one row."""
    if hasattr(data, "columns") or isinstance(data, Mapping) or np.ndim(data) != 1:
        return False
    return name not in data if hasattr(data, "keys") else not any(isinstance(cell, Mapping) for cell in data)


def _grid(data: Any, source: str) -> Grid:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Grid.typed(data.lazy().collect(), source, first_row=0)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        data = {name: [row.get(name) for row in data] for name in {name: 0 for row in data for name in row}}
    if hasattr(data, "items"):  # A pandas frame, one of its rows, or a dict.
        pairs = list(data.items())
    elif isinstance(data, tuple) and any(np.ndim(each) > 1 for each in data):
        raise InputError("For inputs and their labels, use Dataset.from_arrays(inputs, labels).")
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
    return Grid.typed(cells, source, has_header, first_row=0)


def _column(name: str, values: Any) -> pl.Series:
    """One column as a Polars series. Polars' own conversion from pandas would need PyArrow."""
    kind = getattr(values, "dtype", None)
    if hasattr(values, "factorize") and not isinstance(kind, np.dtype) and kind.kind == "O":  # type: ignore[union-attr]
        places, words = values.factorize(use_na_sentinel=False)
        return _words(name, words.tolist()).gather(places).cast(pl.Categorical if kind == "category" else pl.String)
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    array = np.atleast_1d(np.array(values, object) if kind is None else values)
    if array.ndim == 1 and array.dtype.kind in "buif":
        return pl.Series(name, array.astype(np.float32) if array.dtype == np.float16 else array, nan_to_null=True)
    return _words(name, (array.astype(str) if array.dtype.kind in "Mm" else array).tolist())


def _words(name: str, cells: list[Any]) -> pl.Series:
    return pl.Series(name, [cell if isinstance(cell, str) else _text(cell) for cell in cells], pl.String)


def _text(cell: object) -> str | None:
    return None if is_missing(cell) else str(cell).removesuffix(".0")
