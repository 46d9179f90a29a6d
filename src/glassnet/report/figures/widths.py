"""What the hidden layer's width does to learning, overfitting and the layer itself."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from glassnet.report.cells import along
from glassnet.report.charts import Chart, Line, sheet_of_charts
from glassnet.report.figures.curves import SPLITS
from glassnet.report.needs import spaced
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import INK, MOST_PENS, MUTED, PURPLE, Pen, pens, styled
from glassnet.report.wording import in_points, short
from glassnet.studies.probes import MOST_SAMPLES
from glassnet.studies.results import Cell, Results
from glassnet.studies.statistics import ACCURACY, Estimate, Measure
from glassnet.studies.study import label

_MOST_CHARTS = 12
_SEEDS_ALONE = "In this figure, the intervals leave out the part due to the test samples."


def _line(name: str, pen: Pen, cells: Sequence[Cell], value: Callable[[Cell], Estimate]) -> Line:
    return Line(name, pen, [cell["hidden"] for cell in cells], [value(cell) for cell in cells])


def _chart(title: str, lines: Sequence[Line], measure: Measure) -> Chart:
    return Chart(title, "hidden units", lines, list(lines[0].x), measure=measure)


def _gap_chart(lines: Sequence[Line], measure: Measure) -> Chart:
    title = f"Train less test {measure.name}{in_points(measure)}"
    return _chart(title, lines, measure)._replace(differences=True)


def _measure(results: Results, name: str) -> Callable[[Cell], Estimate]:
    measure = ACCURACY if name == "dead_share" else results.measure
    return lambda cell: measure.mean(results.measures(cell, name))


def _learning(results: Results, cell: Cell) -> list[Line]:
    """Over the steps at which all the cell's trials were scored. Step 0, at chance, would flatten the rest."""
    runs, lines = results.runs(cell), []
    if not runs:
        return []
    seeds = np.array([run.recipe.seed for run in runs])
    for split in ("train", "test"):
        curves = [run.model.history[f"{split}_{results.measure.key}"] for run in runs]
        steps = np.setdiff1d(reduce(np.intersect1d, [when for when, _ in curves]), [0])
        values = np.array([scores[np.isin(when, steps)] for when, scores in curves])
        by_seed = np.array([values[seeds == seed].mean(axis=0) for seed in np.unique(seeds)])
        means = [results.measure.mean(each[:, None]) for each in by_seed.T]
        lines.append(Line(f"{split} set", SPLITS[split], steps, means))
    return lines


@styled
def width_curves(results: Results) -> Sheet:
    """Train and test accuracy by step, with a chart for each width."""
    cells, held = along(results, "hidden")
    charts = [
        Chart(label({"hidden": cell["hidden"]}), "step", lines, measure=results.measure)
        for cell in spaced(cells, _MOST_CHARTS)
        if (lines := _learning(results, cell)) and max(len(line.x) for line in lines) > 1
    ]
    if not charts:
        raise NothingToDraw("These trials were scored only at the end. Set eval_every for curves.")
    caption = (
        f"{results.measure.title} during training, from the first score after the start, on one scale. Look for where "
        f"the train curve pulls away from the test curve.{held} {results.method} {_SEEDS_ALONE}"
    )
    return sheet_of_charts(charts, caption, same_scale=True)


@styled
def width_accuracy(results: Results) -> Sheet:
    """Final train and test accuracy against width, and the gap between them."""
    cells, held = along(results, "hidden")
    measure = results.measure
    train = _line("train set", SPLITS["train"], cells, _measure(results, f"train_{measure.key}"))
    test = _line("test set", SPLITS["test"], cells, results.score)
    gap = _line("", Pen(INK, "D"), cells, lambda cell: results.measure.difference(results.gaps(cell)))
    return sheet_of_charts(
        [_chart(f"Final {measure.name}", [train, test], measure), _gap_chart([gap], measure)],
        f"The gap between train and test {measure.name} measures overfitting. A network with a larger gap can still be "
        f"the better one: see whether its test {measure.name} falls.{held} {results.method} The train set's bars have "
        "only the part that is due to the seeds.",
    )


@styled
def gap_by_size(results: Results) -> Sheet:
    """Test accuracy and the gap against width, with a line for each size of training set."""
    cells, held = along(results, "hidden", "train_size")
    sizes = spaced(results.axes["train_size"], MOST_PENS)

    def lines(value: Callable[[Cell], Estimate]) -> list[Line]:
        return [
            _line(short(label({"train_size": size})), pen, [{**cell, "train_size": size} for cell in cells], value)
            for size, pen in zip(sizes, pens(len(sizes)), strict=True)
        ]

    measure, gaps = results.measure, lines(lambda cell: results.measure.difference(results.gaps(cell)))
    return sheet_of_charts(
        [_chart(f"Test {measure.name}", lines(results.score), measure), _gap_chart(gaps, measure)],
        "Each line is one size of training set. If width made a network overfit more, its gap would rise to the right; "
        f"if that did harm, its test {measure.name} would fall.{held} {results.method}",
    )


@styled
def width_probes(results: Results) -> Sheet:
    """A linear model's score on the last hidden layer and on the inputs, and the share of dead units."""
    cells, held = along(results, "hidden")
    hidden = _line("on the hidden layer", SPLITS["test"], cells, _measure(results, "linear_on_hidden"))
    inputs = _line("on the raw inputs", Pen(MUTED, "o"), cells, _measure(results, "linear_on_inputs"))
    dead = _line("", Pen(PURPLE, "D"), cells, _measure(results, "dead_share"))
    title = "Test accuracy of a linear classifier" if results.measure.is_share else "Test R² of a linear regression"
    return sheet_of_charts(
        [_chart(title, [hidden, inputs], results.measure), _chart("Dead units", [dead], ACCURACY)],
        "Where the hidden layer's line is the higher, the answers are easier to read from the last hidden layer "
        "than from the inputs. A unit of it is dead if it fires for none of the training samples tried, "
        f"at most {MOST_SAMPLES:,}.{held} {results.method} {_SEEDS_ALONE}",
    )
