"""Converts between the input scaling of an imported network and a glassnet encoder's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.checks import as_numbers
from glassnet.compute import Array, Shape
from glassnet.data.dataset import Dataset
from glassnet.data.encoder import Encoder
from glassnet.data.pixels import as_square, pixel_shape
from glassnet.data.scaling import Scaling
from glassnet.data.schema import NUMBER, Schema
from glassnet.data.table import Table, numbered
from glassnet.data.tabular import TabularEncoder
from glassnet.errors import InputError

BYTE = 255


class Inputs(NamedTuple):
    """The model's own inputs, times `factor` and plus `shift`, are those that the weights learnt."""

    shape: Shape
    encoder: Encoder
    schema: Schema
    factor: Array
    shift: Array


def image_shape(stored: Array | Table) -> Shape:
    """If these are flat rows of pixels, a shape that shows them and keeps their order. Otherwise ()."""
    if isinstance(stored, Table) or stored.ndim != 2:
        return ()
    shape, has_planes = pixel_shape(stored, None, are_named=False) or ((), False)
    return (shape[0] * shape[2], shape[1]) if has_planes else shape  # One colour below another.


def inputs_of(count: int, dataset: Dataset | None, scale: Any, mean: Any, names: Sequence[str] = ()) -> Inputs:
    """For `count` inputs, each (x − mean) / scale. `names` are their columns, if the source of the weights knows."""
    scales, means = _for_each_input("scale", scale, count), _for_each_input("mean", mean, count)
    if scales.min() <= 0:
        raise InputError("scale is the number that the inputs were divided by, and must be above 0.")
    shape, encoder, schema = _of_data(dataset, count, names) if dataset else _stated(scales, means, names)
    if isinstance(encoder, TabularEncoder):
        return Inputs(shape, encoder, schema, encoder.deviations / scales, (encoder.means - means) / scales)
    return Inputs(shape, encoder, schema, encoder.high / scales, -means / scales)


def _for_each_input(name: str, given: Any, count: int) -> Array:
    values = as_numbers(given, f"values of {name}").astype(np.float64).ravel()
    if len(values) not in (1, count) or not np.isfinite(values).all():
        raise InputError(f"{name} must be one finite number, or one for each of the {count:,} inputs.")
    return np.broadcast_to(values, count)


def _stated(scales: Array, means: Array, names: Sequence[str]) -> tuple[Shape, Encoder, Schema]:
    count = len(scales)
    if names or means.any() or np.ptp(scales):
        columns = TabularEncoder(tuple(names) or numbered(count), tuple(means.tolist()), tuple(scales.tolist()), {})
        return (count,), columns, Schema(dict.fromkeys(names, NUMBER), has_header=bool(names))
    are_bytes = bool(scales[0] == BYTE)
    shape = as_square((count,)) if are_bytes else (count,)
    return shape, Scaling(float(scales[0]), is_pixels=are_bytes), Schema()


def _of_data(dataset: Dataset, count: int, names: Sequence[str]) -> tuple[Shape, Encoder, Schema]:
    stored, shape = dataset.train.inputs, dataset.sample_shape
    if isinstance(stored, Table):
        _check_columns(stored, count, names)
    if math.prod(shape) != count:
        raise InputError(
            f"The weights take {count:,} inputs, but the samples of {dataset.source or 'the data'} have the shape "
            f"{shape}. Give the data that they learnt from."
        )
    if images := image_shape(stored):
        return images, Scaling.fitted(stored.reshape(-1, *images)), dataset.schema
    encoder = TabularEncoder.fitted(stored) if dataset.encoder.has_columns else dataset.encoder  # With no bins.
    if isinstance(encoder, TabularEncoder):  # A column that never varied in training still has its weights.
        encoder = replace(encoder, deviations=tuple(each or 1.0 for each in encoder.deviations))
    return shape, encoder, dataset.schema


def _check_columns(table: Table, count: int, names: Sequence[str]) -> None:
    for kind, columns in (("categories", table.words), ("dates", table.dates), ("text", table.texts)):
        if columns:
            raise InputError(
                f"The column {next(iter(columns))!r} holds {kind}, and the weights do not say how those became "
                "inputs. Give the data as the numbers that the network took."
            )
    if len(table.names) != count or (names and tuple(names) != table.names):
        raise InputError(
            f"The weights take {list(names)[:30] or f'{count:,} inputs'}, but the data has the columns "
            f"{list(table.names)[:30]}. Choose them with --column NAME=number or --column NAME=drop."
        )
