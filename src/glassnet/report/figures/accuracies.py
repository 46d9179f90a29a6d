"""The accuracy or R² of a study's cells or a comparison's runs, clean and under each test."""

import math

import numpy as np

from glassnet.report.axes import round_ticks, score_ticks
from glassnet.report.cells import along, require
from glassnet.report.charts import Chart, Line, sheet_of_charts
from glassnet.report.needs import spaced
from glassnet.report.score_table import ScoreTable
from glassnet.report.sheet import NothingToDraw, Sheet, page_width
from glassnet.report.style import BLUE, MOST_PENS, pens, styled
from glassnet.report.wording import distinct, first_of, in_points, widest
from glassnet.studies.comparison import Comparison
from glassnet.studies.conditions import CLEAN, WHOLE_BATTERY, conditions
from glassnet.studies.denoising import AXIS, DENOISED, ON_NOISE
from glassnet.studies.results import Results
from glassnet.studies.study import label

MOST_ROWS = 400
_ONE_COLUMN = 30  # Rows.
_NARROWEST = 130  # Points, for the bars.


@styled
def cell_accuracies(subject: Results | Comparison) -> Sheet:
    """Each cell's or run's accuracy on clean test samples, with its interval."""
    table = ScoreTable(subject)
    names = table.names[:MOST_ROWS]
    values = np.array([table.score(row)[:3] for row in range(len(names))])
    if len(names) < 2 or np.isnan(values).all():
        raise NothingToDraw(f"This figure needs two {table.noun}s or more, and one that did not diverge.")
    across, size, pitch = (1, 9, 20) if len(names) <= _ONE_COLUMN else (2, 7, 11)
    down, width, indent = math.ceil(len(names) / across), page_width() / across, widest(names, size) + 14
    width = max(width, indent + _NARROWEST)
    low, high = np.nanmin(values), np.nanmax(values)
    room = max(0.04 * (high - low), 0.001)
    sheet = Sheet(down * pitch + 50, across * width)
    for column in range(across):
        part, left = values[column * down :][:down], column * width + indent
        axes, rows = sheet.chart(left, 8, width - indent - 18, down * pitch), np.arange(len(part))
        axes.hlines(rows, part[:, 1], part[:, 2], color=BLUE, linewidth=1.2)
        axes.plot(part[:, 0], rows, "o", color=BLUE, markersize=size / 2)
        axes.set(xlim=(low - room, high + room), ylim=(down - 0.5, -0.5), yticks=[])
        axes.set_xlabel(f"clean test {table.measure.name}")
        axes.xaxis.set_major_locator(round_ticks(min(8 // across, int((width - indent) // 40))))
        axes.xaxis.set_major_formatter(score_ticks(table.measure))
        axes.grid(axis="x")
        axes.set_axisbelow(True)
        for row in range(len(part)):
            sheet.write(left - 8, 8 + (row + 0.5) * pitch, names[column * down + row], size, ha="right")
            if np.isnan(part[row, 0]):
                sheet.note(left + 4, 8 + (row + 0.5) * pitch, "diverged", size)
    sheet.caption = (
        f"{table.measure.title} on clean test samples for {first_of(len(names), len(table.names), table.noun)}. "
        f"All meet the same samples, so two whose bars overlap may still differ clearly. {table.method}"
    )
    return sheet


def _level_name(table: ScoreTable, kind: str) -> str:
    """What the levels of a built-in test measure. They are known to start from clean images, unlike a user's own."""
    name = kind.partition("(")[0]
    if name == "noise":
        return f"test noise, {table.noise_unit}"
    if name in (*WHOLE_BATTERY["attacks"], "auto-attack"):
        return "ε"
    return "severity" if any(test.name == name for test in conditions(WHOLE_BATTERY)) else ""


@styled
def stress_curves(subject: Results | Comparison) -> Sheet:
    """Accuracy against level, with a chart for each kind of test and a line for each cell or run."""
    table = ScoreTable(subject)
    if not table.kinds:
        raise NothingToDraw("There are no tests but the clean one.")
    rows, chosen = table.shown(MOST_PENS)
    charts, starts_clean = [], False
    for kind, tests in table.kinds.items():
        unit = _level_name(table, kind)
        if unit and tests[0].level > 0:
            tests, starts_clean = [CLEAN, *tests], True
        levels = [test.level for test in tests]
        lines = [
            Line(table.names[row], pen, levels, [table.score(row, test) for test in tests])
            for row, pen in zip(rows, pens(len(rows)), strict=True)
        ]
        title = kind if len(table.kinds) > 1 else f"Test {table.measure.name} under {kind}"
        charts.append(Chart(title, unit or "level", lines, levels if len(levels) < 8 else (), measure=table.measure))
    caption = f"Test {table.measure.name} as the test gets harder, with a line for each {table.noun}"
    if isinstance(subject, Results):
        caption += ", which the key names by how it was trained"
    caption += ". The higher a line stays, the more robust the network."
    if starts_clean:
        caption += " Level 0 is the clean test set."
    if any(chart.x_label == "ε" for chart in charts):
        caption += " ε is the attack's largest change to a pixel, as a share of the range."
    # R² has no floor, so one harsh test would flatten every other chart on its scale.
    return sheet_of_charts(charts, f"{caption}{chosen} {table.method}", same_scale=table.measure.is_share)


@styled
def noise_by_size(results: Results) -> Sheet:
    """The change in clean accuracy from the least training noise to the most, against the training set's size."""
    require(results, "noise", "train_size")
    sizes, least, most = results.axes["train_size"], min(results.axes["noise"]), max(results.axes["noise"])
    others = [key for key in results.varied if key not in ("noise", "train_size")]
    starts = [cell for cell in results.cells if (cell["noise"], cell["train_size"]) == (least, sizes[0])]
    shown, lines = spaced(starts, MOST_PENS), []
    names = distinct([label({key: cell[key] for key in others}) if others else "" for cell in shown])
    for name, pen, start in zip(names, pens(len(shown)), shown, strict=True):
        cells = [start | {"train_size": size} for size in sizes]
        lines.append(Line(name, pen, sizes, [results.difference(cell | {"noise": most}, cell) for cell in cells]))
    chosen = ""
    if len(shown) < len(starts):
        chosen = f" It shows {len(shown)} of the {len(starts)} settings of the other axes."
    title = f"Change in clean test {results.measure.name}{in_points(results.measure)}"
    return sheet_of_charts(
        [Chart(title, "training samples", lines, sizes, differences=True, measure=results.measure)],
        f"Training at {most:g}% noise against training at {least:g}%. Above the zero line, the noise helped on clean "
        f"samples. If it helps most when data is scarce, the change is highest on the left.{chosen} {results.method}",
    )


@styled
def denoising(results: Results) -> Sheet:
    """The score as the test noise grows, with each defence at the highest level of training noise, and with none."""
    cells, held = along(results, "noise", AXIS)
    tests, most = [test for test in results.tests if test.name == "noise"] or [CLEAN], cells[-1]["noise"]
    shown = {
        f"trained on {cells[0]['noise']:g}% noise": {**cells[0], AXIS: ON_NOISE},
        f"trained on {most:g}% noise": {**cells[-1], AXIS: ON_NOISE},
        f"denoised first, by an autoencoder trained on {most:g}% noise": {**cells[-1], AXIS: DENOISED},
    }
    lines = [
        Line(name, pen, [test.level for test in tests], [results.score(cell, test) for test in tests])
        for (name, cell), pen in zip(shown.items(), pens(3), strict=True)
    ]
    title, measure = f"Test {results.measure.name}", results.measure
    charts = [Chart(title, "% of pixels", lines, measure=measure)]
    charts.append(Chart("The two defences, enlarged", "% of pixels", lines[1:], measure=measure))
    return sheet_of_charts(
        charts,
        "In one defence, the network itself is trained on noisy images. In the other it is trained on clean ones, and "
        f"an autoencoder cleans each test image for it, at the cost of a second network.{held} {results.method}",
    )
