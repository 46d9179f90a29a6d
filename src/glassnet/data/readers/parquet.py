"""Parquet files, with images and class names as Hugging Face stores them."""

import json
from functools import partial
from pathlib import Path

import polars as pl

from glassnet.data.samples import Parts, Request, Samples
from glassnet.data.tables.conversion import read_grid
from glassnet.data.tables.grid import Grid, check_size
from glassnet.errors import InputError


def parts(path: Path) -> Parts:
    return {"train": partial(read, [path])}


def read(paths: list[Path], request: Request) -> Samples:
    """One table, from its shards."""
    try:
        table = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
        check_size(str(paths[0]), len(table.collect_schema()), table.select(pl.len()).collect().item())
        cells = table.collect()
        with paths[0].open("rb") as file:
            names = _class_names(pl.read_parquet_metadata(file))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{paths[0]} is cut short or damaged: {str(error).splitlines()[0]}.") from error
    named = [
        column.replace_strict(dict(enumerate(names[column.name])), default=None, return_dtype=pl.String)
        for column in cells
        if column.name in names and column.dtype.is_integer()
    ]
    return read_grid(Grid.typed(cells.with_columns(named), str(paths[0])), request)


def _class_names(metadata: dict[str, str]) -> dict[str, list[str]]:
    try:
        features = json.loads(metadata["huggingface"])["info"]["features"]
        return {name: list(map(str, each["names"])) for name, each in features.items() if "names" in each}
    except (KeyError, TypeError, ValueError, AttributeError):
        return {}
