"""From a grid of cells to samples."""

from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from glassnet.compute import Array
from glassnet.data.labels import CLASSIFICATION, are_text, as_labels, is_named_for_classes, task_for
from glassnet.data.pixels import shaped
from glassnet.data.samples import UNLABELLED, Ids, Request, Samples
from glassnet.data.schema import CATEGORY, DROP, ID, INPUT_KINDS, LABEL, NUMBER, PICTURE, PIXEL, Schema
from glassnet.data.tables.gaps import without
from glassnet.data.tables.grid import Grid, as_words
from glassnet.data.tables.kinds import asked_kinds, check_has_inputs, find_kinds
from glassnet.data.tables.label import check_no_gap_marker, clear_label, find_labels, read_labels
from glassnet.data.tables.leaks import asked_group, check_no_copy, find_groups, group_column, is_named_for_groups
from glassnet.data.tables.matching import match
from glassnet.data.tables.numbers import NumberReader, with_plain_digits
from glassnet.data.tables.picture_names import NamedPictures, named_pictures
from glassnet.data.tables.pixel_columns import full_rows, pixel_schema
from glassnet.data.tables.values import TableReader
from glassnet.display import counted, listed
from glassnet.errors import InputError


def read_grid(grid: Grid, request: Request, labels: Array | None = None) -> Samples:
    """`labels` are for a table that has none of its own."""
    known, options = request.schema, request.options
    declared = options.missing + (known.missing if known else ())
    missing = tuple(dict.fromkeys(value for value in declared if value != "none"))
    grid = without(with_plain_digits(grid) if request.read_version > 2 else grid, missing)
    picture = _picture_column(grid)
    named = None if picture else named_pictures(grid, request)
    picture = named.column if named else picture
    grid, kinds, names = _columns(grid, picture, request, finds_labels=labels is None and request.needs_labels)
    numbers, rows = NumberReader(grid, request), Ids.numbered(len(grid.rows))
    if names and labels is None and request.needs_labels:
        labels, is_labelled = read_labels(grid, names, request, numbers)
        if not is_labelled.any():
            return UNLABELLED
        if not is_labelled.all():
            left_out = grid.rows[~is_labelled]
            request.notes.append(f"Left out {counted(len(left_out), 'row')} with no label, from row {left_out[0]:,}.")
            grid, rows = grid.where(is_labelled), rows[is_labelled]
            named = named and named._replace(paths=list(compress(named.paths, is_labelled)))
            numbers = NumberReader(grid, request)
        if known is None and "none" not in options.missing:
            for name, column in zip(names, labels.reshape(len(labels), -1).T, strict=True):
                check_no_gap_marker(grid, name, column)
    schema = Schema(
        kinds,
        grid.has_header,
        grid.separator,
        numbers.decimal,
        missing=missing,
        encoding=options.encoding,
        sheet=options.sheet,
        header_row=options.header_row,
        labels_are_text=are_text(labels),
        label_names=tuple(names) if len(names) > 1 else (),
    )
    if picture:
        return _pictures(grid, schema, labels, rows, named, request)
    if known is not None:
        return _samples(grid, schema, labels, rows, request, numbers)
    group = asked_group(grid, request)
    if of_pixels := pixel_schema(grid, schema, request):
        schema = of_pixels
    else:
        kinds, group = _kinds_and_group(grid, schema, labels, group, request, numbers)
        schema = replace(schema, kinds=kinds)
    samples = _samples(grid, schema, labels, rows, request, numbers)
    return samples._replace(groups=find_groups(grid, group, schema.kinds, samples.schema.date_orders, request))


def _columns(grid: Grid, picture: str, request: Request, finds_labels: bool) -> tuple[Grid, dict[str, str], list[str]]:
    """The grid to read, the kinds of column that are known before any cell is, and the names of the labels."""
    known, kinds = request.schema, {picture: PICTURE} if picture else {}
    if known is None:
        grid = grid.trimmed()
        names = _label_names(grid, picture, request) if finds_labels else []
    elif picture:
        names = [name for name in known.labels if name in grid.names] or list(filter(None, [clear_label(grid)]))
        if not names and not known.labels and request.needs_labels and len(grid.names) > 1:
            names = _label_names(grid, picture, request)
    else:
        grid, kinds = match(grid, known, request)
        names = [name for name in known.labels if kinds.get(name) == LABEL] or Schema(kinds).named(LABEL)
    return grid, kinds | dict.fromkeys(names, LABEL), names


def _label_names(grid: Grid, picture: str, request: Request) -> list[str]:
    """Beside a column of pictures, an only other column is the label, whatever it is called."""
    others = [name for name in grid.names if name != picture]
    return others if picture and len(others) < 2 and not request.options.label else find_labels(grid, request)


def _kinds_and_group(
    grid: Grid, schema: Schema, labels: Array | None, group: str, request: Request, numbers: NumberReader
) -> tuple[dict[str, str], str]:
    """The columns' kinds, and the column of groups, if there is one."""
    asked = asked_kinds(grid, request)
    kinds = find_kinds(grid, schema.kinds, request, numbers)
    is_code = True
    if request.read_version > 2 and labels is not None:
        labels = as_labels(labels, len(labels))
        are_classes = (request.options.task or task_for(labels, is_named_for_classes(schema.label))) == CLASSIFICATION
        ranks = np.unique(labels, return_inverse=True, axis=0 if labels.ndim > 1 else None)[1].ravel()
        open_kinds = {name: kind for name, kind in kinds.items() if name not in asked}
        if are_classes:
            check_no_copy(grid, open_kinds, ranks)
        if not request.options.group:
            group = group_column(grid, kinds, numbers, ranks, are_classes)
            if Schema(kinds).named(*INPUT_KINDS) == [group]:  # There is nothing else to learn from.
                group = ""
            is_code = kinds.get(group) != NUMBER or is_named_for_groups(group)
    if group and is_code and group not in asked and kinds[group] in (NUMBER, CATEGORY):
        kinds[group] = DROP
        request.notes.append(f"Dropped {group}: the codes that are scored are not among those that are learnt.")
    check_has_inputs(grid, kinds, request)
    return kinds, group


def _picture_column(grid: Grid) -> str:
    """The first column that holds image files, bare or as Hugging Face stores them."""
    for name, dtype in zip(grid.names, grid.cells.dtypes, strict=True):
        if isinstance(dtype, pl.Binary) or (isinstance(dtype, pl.Struct) and "bytes" in dtype.to_schema()):
            return name
    return ""


def _contents(column: pl.Series) -> list[bytes]:
    return (column.struct.field("bytes") if column.dtype == pl.Struct else column).fill_null(b"").to_list()


def _pictures(
    grid: Grid, schema: Schema, labels: Array | None, rows: Ids, named: NamedPictures | None, request: Request
) -> Samples:
    """The samples of a table that holds image files, or that names them."""
    from glassnet.data.stacking import stack_pictures

    (column,) = schema.named(PICTURE)
    groups = None if request.schema else find_groups(grid, asked_group(grid, request), {}, {}, request)
    if request.needs_labels and labels is None:
        return UNLABELLED
    images, kept, white = stack_pictures(named.paths if named else _contents(grid.cells[column]), request)
    if named and request.schema is None and (unused := [name for name in grid.names if name not in schema.kinds]):
        request.notes.append(
            f"Learnt from the pictures that {column} names, and not from {listed(unused)}. "
            f'To learn from the table instead, give --column "{column}=drop".'
        )
    ids = Ids(column, as_words(grid.cells[column])) if named else rows
    labels = None if labels is None else labels[kept]
    return Samples(images, labels, replace(schema, white=white), ids[kept], groups and groups[kept])


def _samples(
    grid: Grid, schema: Schema, labels: Array | None, rows: Ids, request: Request, numbers: NumberReader
) -> Samples:
    if schema.named(PICTURE):
        raise InputError(
            f"The model learnt from pictures, and none that {grid.name} names were found. "
            "Give the pictures themselves, or a table that is saved beside their folder."
        )
    pixels = schema.named(PIXEL)
    if id_columns := schema.named(ID):
        ids = Ids(id_columns[0], as_words(grid.cells[id_columns[0]]))
    else:
        ids = replace(rows, heading="ImageId") if pixels else rows  # As Kaggle calls an image's number.
    if pixels:
        return shaped(Samples(full_rows(grid, pixels, numbers), labels, schema, ids), request)
    if request.options.size and request.schema is None:
        raise InputError(f"--image-size does not fit the columns of {grid.name}. For pixels, give their HEIGHTxWIDTH.")
    if request.schema and not request.schema.kinds:
        return Samples(full_rows(grid, schema.named(NUMBER), numbers, np.float64), labels, schema, ids)
    table, schema = TableReader(grid, schema, request, numbers).read()
    return Samples(table, labels, schema, ids)
