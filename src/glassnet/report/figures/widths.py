"""What the hidden layer's width does to learning, overfitting and the layer itself."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from glassnet.report.board import spaced
from glassnet.report.cells import along
from glassnet.report.charts import Chart, Line, sheet_of_charts
from glassnet.report.figures.learning import SPLITS
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import INK, MOST_PENS, MUTED, PURPLE, Pen, pens, styled
from glassnet.report.wording import short
from glassnet.studies.findings import label
from glassnet.studies.probes import MOST_SAMPLES
from glassnet.studies.results import Cell, Results
from glassnet.studies.statistics import Estimate, estimate, share

_MOST_CHARTS = 12
_SEEDS_ALONE = "In this figure, the intervals leave out the part due to the test samples."
_GAP = "Train less test accuracy, in points"


def _line(name: str, pen: Pen, cells: Sequence[Cell], value: Callable[[Cell], Estimate]) -> Line:
    return Line(name, pen, [cell["hidden"] for cell in cells], [value(cell) for cell in cells])


def _chart(title: str, lines: Sequence[Line], differences: bool = False) -> Chart:
    return Chart(title, "hidden units", lines, list(lines[0].x), differences)


def _measure(results: Results, name: str) -> Callable[[Cell], Estimate]:
    return lambda cell: share(results.measures(cell, name))


def _learning(results: Results, cell: Cell) -> list[Line]:
    """Over the steps at which all the cell's trials were scored. Step 0, at chance, would flatten the rest."""
    runs, lines = results.runs(cell), []
    seeds = np.array([run.recipe.seed for run in runs])
    for split in ("train", "test") if runs else ():
        curves = [run.model.history[f"{split}_accuracy"] for run in runs]
        steps = np.setdiff1d(reduce(np.intersect1d, [when for when, _ in curves]), [0])
        values = np.array([scores[np.isin(when, steps)] for when, scores in curves])
        by_seed = np.array([values[seeds == seed].mean(axis=0) for seed in np.unique(seeds)])
        lines.append(Line(f"{split} set", SPLITS[split], steps, [share(each[:, None]) for each in by_seed.T]))
    return lines


@styled()
def width_curves(results: Results) -> Sheet:
    """Train and test accuracy by step, with a chart for each width."""
    cells, held = along(results, "hidden")
    charts = [
        Chart(label({"hidden": cell["hidden"]}), "step", lines)
        for cell in spaced(cells, _MOST_CHARTS)
        if (lines := _learning(results, cell)) and max(len(line.x) for line in lines) > 1
    ]
    if not charts:
        raise NothingToDraw("These trials were scored only at the end. Set eval_every for curves.")
    caption = (
        "Accuracy during training, from the first score after the start, on one scale. Look for where the train curve "
        f"pulls away from the test curve.{held} {results.method} {_SEEDS_ALONE}"
    )
    return sheet_of_charts(charts, caption, same_scale=True)


@styled()
def width_accuracy(results: Results) -> Sheet:
    """Final train and test accuracy against width, and the gap between them."""
    cells, held = along(results, "hidden")
    train = _line("train set", SPLITS["train"], cells, _measure(results, "train_accuracy"))
    test = _line("test set", SPLITS["test"], cells, results.accuracy)
    gap = _line("", Pen(INK, "D"), cells, lambda cell: estimate(results.gaps(cell)))
    return sheet_of_charts(
        [_chart("Final accuracy", [train, test]), _chart(_GAP, [gap], differences=True)],
        "The gap between train and test accuracy measures overfitting. A network with a larger gap can still be the "
        f"better one: see whether its test accuracy falls.{held} {results.method} The train set's bars have only the "
        "part that is due to the seeds.",
    )


@styled()
def gap_by_size(results: Results) -> Sheet:
    """Test accuracy and the gap against width, with a line for each size of training set."""
    cells, held = along(results, "hidden", "train_size")
    sizes = spaced(results.axes["train_size"], MOST_PENS)

    def lines(value: Callable[[Cell], Estimate]) -> list[Line]:
        return [
            _line(short(label({"train_size": size})), pen, [{**cell, "train_size": size} for cell in cells], value)
            for size, pen in zip(sizes, pens(len(sizes)), strict=True)
        ]

    gaps = lines(lambda cell: estimate(results.gaps(cell)))
    return sheet_of_charts(
        [_chart("Test accuracy", lines(results.accuracy)), _chart(_GAP, gaps, differences=True)],
        "Each line is one size of training set. If width made a network overfit more, its gap would rise to the right; "
        f"if that did harm, its test accuracy would fall.{held} {results.method}",
    )


@styled()
def width_probes(results: Results) -> Sheet:
    """A linear classifier's accuracy on the last hidden layer and on the inputs, and the share of dead units."""
    cells, held = along(results, "hidden")
    hidden = _line("on the hidden layer", SPLITS["test"], cells, _measure(results, "linear_on_hidden"))
    inputs = _line("on the raw inputs", Pen(MUTED, "o"), cells, _measure(results, "linear_on_inputs"))
    dead = _line("", Pen(PURPLE, "D"), cells, _measure(results, "dead_share"))
    return sheet_of_charts(
        [_chart("Test accuracy of a linear classifier", [hidden, inputs]), _chart("Dead units", [dead])],
        "Where the hidden layer's line is the higher, the last hidden layer has made the classes easier to separate "
        "than the inputs are. A unit of it is dead if it fires for under 0.1% of the training samples tried, "
        f"at most {MOST_SAMPLES:,}.{held} {results.method} {_SEEDS_ALONE}",
    )
