"""Finds the columns that a model learnt from in a later table: by name, or with no header by place."""

import math
from dataclasses import replace
from difflib import get_close_matches

from glassnet.data.labels import FEW
from glassnet.data.samples import Request
from glassnet.data.schema import DROP, ID, INPUT_KINDS, LABEL, NUMBER, PIXEL, Schema
from glassnet.data.tables.grid import Grid, renamed
from glassnet.data.tables.ids import is_id
from glassnet.data.tables.label import asked_labels, clear_label, column_called, find_labels
from glassnet.data.tables.pixel_columns import pixel_names
from glassnet.display import listed
from glassnet.errors import InputError


def match(grid: Grid, schema: Schema, request: Request) -> tuple[Grid, dict[str, str]]:
    """The grid under the model's names, and the kinds of those that it has, with the inputs in the model's order."""
    is_by_name = grid.has_header and schema.has_header
    found = None
    if schema.kinds:
        found = _by_name(grid, schema) if is_by_name else _by_place(grid, schema, request)
    present = set(found.names if found else ())
    missing = [name for name in schema.named(*INPUT_KINDS) if name not in present]
    if found and not missing:
        kinds = {name: kind for name, kind in schema.kinds.items() if name in present}
        names_another = set(request.options.labels) - set(schema.labels)  # Kaggle's test file lacks the label itself.
        if names_another and LABEL not in kinds.values() and request.needs_labels:
            kinds |= dict.fromkeys(asked_labels(found.names, request), LABEL)
        absent = [name for name in schema.named(LABEL) if name not in kinds]
        if absent and len(absent) < len(schema.named(LABEL)) and request.needs_labels:
            raise InputError(f"{grid.name} lacks labels that the model learnt: {listed(absent)}.")
        return found, kinds
    if not schema.named(*INPUT_KINDS) or (schema.named(PIXEL) and len(missing) == len(schema.named(PIXEL))):
        return _by_count(grid.trimmed(), request)
    if is_by_name:
        unused = {name.casefold(): name for name in grid.names if name not in schema.kinds}
        near = get_close_matches(missing[0].casefold(), unused, n=1, cutoff=0.75)
        hint = f" If {unused[near[0]]!r} is {missing[0]!r}, rename it." if near else ""
        raise InputError(f"{grid.name} lacks columns that the model learnt from: {listed(missing)}.{hint}")
    raise InputError(
        f"{grid.name} has {grid.trimmed().cells.width:,} columns, but the model learnt from {len(missing):,}: "
        f"{listed(missing)}."
    )


def _by_name(grid: Grid, schema: Schema) -> Grid:
    """Renames the columns that differ from the model's only in case, unless that would make two the same."""
    own = set(grid.names)
    wanted = {name.casefold(): name for name in schema.kinds if name not in own}
    names = [name if name in schema.kinds else wanted.pop(name.casefold(), name) for name in grid.names]
    return grid if names == grid.names else replace(grid, cells=renamed(grid.cells, names))


def _by_place(grid: Grid, schema: Schema, request: Request) -> Grid | None:
    """Matches by position. The grid may have all the training columns, all but the label, or only the inputs."""
    if schema.named(PIXEL) and grid.has_header:
        return None
    unlabelled, inputs = schema.named(*INPUT_KINDS, ID, DROP), schema.named(*INPUT_KINDS)
    for each in (grid.trimmed(), grid):
        cells = each.cells
        if not schema.named(ID) and cells.width > len(inputs) and is_id(each, cells.columns[0]):
            cells = cells[:, 1:]
        if len(schema.named(LABEL)) > 1 and cells.width == len(schema.kinds):
            names = list(schema.kinds)
        elif schema.named(LABEL) and cells.width == len(schema.kinds):
            place = _label_place(replace(each, cells=cells), schema, request)
            names = [*unlabelled[:place], schema.label, *unlabelled[place:]]
        elif cells.width in (len(unlabelled), len(inputs)):
            names = unlabelled if cells.width == len(unlabelled) else inputs
        else:
            continue
        return replace(each, cells=renamed(cells, names))
    return None


def _label_place(grid: Grid, schema: Schema, request: Request) -> int:
    names, before = grid.names, list(schema.kinds).index(schema.label)
    if (asked := request.options.labels) and asked[0].casefold() != schema.label.casefold():
        return names.index(column_called(asked[0], names, "--label"))
    found = clear_label(grid) if grid.has_header or (schema.has_classes and len(grid.rows) > FEW) else None
    if found and grid.has_header:
        return names.index(found)
    if found and found != names[before] and before in (0, len(names) - 1):
        raise InputError(
            f"The labels of {grid.name} seem to be in {found}, and those that the model learnt were in column "
            f"{before + 1}. Say where they are, with --label first or --label last."
        )
    return before


def _by_count(grid: Grid, request: Request) -> tuple[Grid, dict[str, str]]:
    """Matches by the number of columns, for a model that knows only how many numbers a sample has."""
    names, size = grid.names, math.prod(request.shape)
    raw_size = math.prod(request.schema.pixel_shape) if request.schema and request.schema.pixel_shape else size
    kinds = {name: ID for name in names[:1] if len(names) not in (size, raw_size) and is_id(grid, name)}
    if len(names) - len(kinds) not in (size, raw_size):
        has_spare = len(names) - len(kinds) - 1 in (size, raw_size) and not pixel_names(names)
        is_needed = has_spare or (request.options.label and request.needs_labels)
        kinds |= {label: LABEL for label in (find_labels(grid, request) if is_needed else [clear_label(grid)]) if label}
    inputs = pixel_names(names) or [name for name in names if name not in kinds]
    if len(inputs) not in (size, raw_size):
        raise InputError(f"{grid.name} has {len(inputs):,} columns of inputs, but the model takes {raw_size:,}.")
    return grid, dict.fromkeys(inputs, PIXEL if len(request.shape) > 1 else NUMBER) | kinds
