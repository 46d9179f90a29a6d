"""Heat maps of how a network was trained against how it was tested."""

import numpy as np

from glassnet.compute import Array
from glassnet.report.heat import HeatMap
from glassnet.report.needs import spaced
from glassnet.report.score_table import ScoreTable
from glassnet.report.sheet import WIDTH, NothingToDraw, Sheet, page_width
from glassnet.report.style import INK, MUTED, styled
from glassnet.report.wording import first_of, in_points, short, with_minus
from glassnet.studies.conditions import CLEAN
from glassnet.studies.results import Results
from glassnet.studies.statistics import estimate

MOST_ROWS, MOST_COLUMNS = 24, 26
_COLUMNS_IN_PRINT = 6
_NO_RESULT = "–"


def _on_dashes(means: Array) -> str:
    return " A dash means that trials diverged." if np.isnan(means).any() else ""


@styled
def noise_map(results: Results) -> Sheet:
    """Each cell's mean accuracy at each level of test noise."""
    table = ScoreTable(results)
    most = MOST_COLUMNS if page_width() >= WIDTH else _COLUMNS_IN_PRINT
    tests, (rows, chosen) = spaced(table.kinds.get("noise", ()), most), table.shown(MOST_ROWS)
    measure = table.measure
    means = np.array([[table.score(row, test).mean for test in tests] for row in rows])
    if min(len(rows), len(tests)) < 2 or np.isnan(means).all():
        raise NothingToDraw("This figure needs results for two cells and two levels of test noise, or more.")
    low, high = np.nanmin(means), np.nanmax(means)
    heat = HeatMap(
        (high - means) / (high - low or 1),
        [table.names[row] for row in rows],
        [f"{test.level:g}" for test in tests],
        ("Trained", f"Test noise, {table.noise_unit}"),
    )
    size = heat.text_size(["100.0", measure.number(low, 1)])
    for (row, column), mean in np.ndenumerate(means):
        heat.write(row, column, _NO_RESULT if np.isnan(mean) else measure.number(mean, 1), size)
    heat.scale((1, 0), measure.text(low, 1), measure.text(high, 1))
    unit = ", in percent" if measure.is_share else ""
    heat.sheet.caption = (
        f"Mean test {measure.name}{unit}. The stronger the orange, the lower it is. "
        "Read along a row for what noise does to one way of training, and down a column for the best way at that "
        f"level.{chosen}{_on_dashes(means)}"
    )
    return heat.sheet


@styled
def transfer_map(results: Results) -> Sheet:
    """Each cell's change in accuracy from the baseline cell's, under each kind of test."""
    table = ScoreTable(results)
    kinds, first = [CLEAN.name, *table.kinds], results.cells.index(results.baseline)
    rows = [row for row in range(len(table.names)) if row != first][: MOST_ROWS - 1]
    if not rows or len(kinds) < 3 or not table.score(first).seeds:
        raise NothingToDraw("This figure needs two kinds of test, two cells, and a result for the baseline.")
    baselines = {kind: table.overall(first, kind) for kind in kinds}
    measure = table.measure
    changes = [[measure.difference(table.overall(row, kind) - baselines[kind]) for kind in kinds] for row in rows]
    means = np.array([[change.mean for change in row] for row in changes])
    clear = np.array([[change.is_clear for change in row] for row in changes])
    is_single = results.record["repeats"] == 1  # Then nothing is clear, and a blank map would help no one.
    coloured = np.isfinite(means) if is_single else clear
    limit = float(np.ceil(100 * np.abs(means[coloured]).max(initial=0.01))) / 100
    # The root keeps one huge gain from paling all the others.
    shares = np.where(coloured, -np.sign(means) * np.sqrt(np.abs(means) / limit), 0)
    heat = HeatMap(
        np.vstack([np.zeros(len(kinds)), shares]),
        [table.names[row] for row in (first, *rows)],
        [short(kind) for kind in kinds],
        ("Trained", "Tested"),
    )
    size = heat.text_size(["(+00.0)" if measure.is_share else "(+0.000)"])
    for column, kind in enumerate(kinds):
        heat.write(0, column, measure.text(estimate(baselines[kind]).mean, 1), size)
    for (row, column), mean in np.ndenumerate(means):
        text = with_minus(measure.number(mean, 1, "+"))
        if np.isnan(mean):
            text = _NO_RESULT
        elif not clear[row, column]:
            text = f"({text})"
        heat.write(row + 1, column, text, size, INK if coloured[row, column] else MUTED)
    if coloured.any():
        heat.scale((1, -1), f"−{measure.number(limit, 0)}", f"+{measure.number(limit, 0)}", np.sqrt)
    chosen = f" It shows {first_of(MOST_ROWS, len(table.names), 'cell')}." if len(table.names) > MOST_ROWS else ""
    unclear = (
        "All are in brackets, as one seed cannot show a clear difference"
        if is_single
        else "A number in brackets, with no colour, is no clear difference"
    )
    heat.sheet.caption = (
        f"The top row is the baseline's {measure.name}, averaged over each test's levels. The others are changes "
        f"from it{in_points(measure)}: blue is better and orange worse. {unclear}.{chosen}"
        f"{_on_dashes(means)} {table.method}"
    )
    return heat.sheet
