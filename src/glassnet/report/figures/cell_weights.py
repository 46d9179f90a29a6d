"""First-layer units, with a row for each cell along one axis of a study."""

from collections.abc import Callable

import numpy as np

from glassnet.compute import Array
from glassnet.report.cells import along
from glassnet.report.mosaic import ROOM, Grid, Panel, sheet_of
from glassnet.report.needs import spaced
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import colour_limit, weight_key, weight_tiles
from glassnet.report.weight_views import CHANGE, unit_views
from glassnet.report.wording import short
from glassnet.studies.results import Results

UNITS, MOST_ROWS = 12, 12


def _changes(results: Results, key: str, name: Callable[[object], str]) -> tuple[dict[str, Array], int, str]:
    """For each cell, pictures of its units' change since the start, all from one seed. Also that seed, and a note."""
    cells, held = along(results, key)
    trials = {
        name(cell[key]): {(run.recipe.seed, run.recipe.fold): run for run in runs}
        for cell in spaced(cells, MOST_ROWS)
        if (runs := results.runs(cell))
    }
    if len(trials) < 2:
        raise NothingToDraw("This figure needs two cells that did not diverge.")
    seeds = [seed for runs in trials.values() for seed in runs]
    seed = max(seeds, key=seeds.count)
    models = {label: runs[seed].model for label, runs in trials.items() if seed in runs}
    changes = {label: unit_views(model).get(CHANGE) for label, model in models.items()}
    known = {label: change for label, change in changes.items() if change is not None}
    if not known:
        raise NothingToDraw("These models do not record their starting weights.")
    return known, seed[0], held


@styled
def noise_weights(results: Results) -> Sheet:
    """The same first-layer units at each level of training noise, as their change since the start, on one scale."""
    changes, seed, held = _changes(results, "noise", "{:g}%".format)
    stack = np.array(list(changes.values()))
    units = np.sort(np.argsort(-np.square(stack).sum(axis=(0, 2, 3, 4)), kind="stable")[:UNITS])
    shown = np.concatenate(stack[:, units])
    limit = colour_limit(shown)
    grid = Grid(weight_tiles(shown, limit), ROOM, units.tolist(), list(changes))
    colours, reading = weight_key(shown.shape[3])
    sheet = sheet_of([[Panel(f"{CHANGE}, by training noise and unit", grid, limit, colours)]])
    sheet.caption = (
        f"The {len(units)} first-layer units that changed most, with seed {seed}. A column starts from the same "
        f"weights in every row, and all share one scale, so what differs down it is the noise's doing. {reading} "
        f"Look at the edges: a pixel that is always dark in clean images can learn only from noise.{held}"
    )
    return sheet


@styled
def width_weights(results: Results) -> Sheet:
    """The first units at each width, as their change since the start."""
    changes, seed, held = _changes(results, "hidden", short)
    count = min(UNITS, max(map(len, changes.values())))
    rows, names = [], []
    for name, change in changes.items():
        limit = colour_limit(change[:count])
        tiles = weight_tiles(change[:count], limit)
        rows.append(np.pad(tiles, ((0, count - len(tiles)), (0, 0), (0, 0), (0, 0))))
        names.append(f"{name} (±{limit:g})")
    _, reading = weight_key(change.shape[3])
    sheet = sheet_of([[Panel(f"{CHANGE}, by width and unit", Grid(np.concatenate(rows), ROOM, range(count), names))]])
    sheet.caption = (
        f"The change in the first layer's first units at each width, with seed {seed}. {reading} Each row has its "
        f"own scale, which ends at the number in brackets. A blank picture is a unit that hardly changed.{held}"
    )
    return sheet
