"""A study's results as curves over whichever numbers it varies."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice

from glassnet.report.cells import along
from glassnet.report.charts import Chart, Line, are_numbers, sheet_of_charts
from glassnet.report.figures.curves import SPLITS
from glassnet.report.needs import spaced
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import MOST_PENS, MUTED, pens, styled
from glassnet.report.wording import distinct
from glassnet.studies.double_descent import interpolation_threshold
from glassnet.studies.findings import slices
from glassnet.studies.results import Cell, Results
from glassnet.studies.statistics import ACCURACY, LOSS, Estimate
from glassnet.studies.study import label

MOST_AXES = 4
_SEEDS_ALONE = "The bars of a train score or a loss have only the part that is due to the seeds."


@styled
def grid_curves(results: Results) -> Sheet:
    """The test and train scores against each axis of numbers, with a line for each setting of the other axes."""
    keys, measure = [key for key in results.varied if are_numbers(results.axes[key])], results.measure
    if not keys:
        raise NothingToDraw("This figure needs a study that varies a number.")
    scores: dict[str, Callable[[Cell], Estimate]] = {
        "Test": results.score,
        "Train": lambda cell: measure.mean(results.measures(cell, f"train_{measure.key}")),
    }
    settings = {key: [rest for rest, _ in slices(results, key)] for key in keys[:MOST_AXES]}
    charts, notes = [], ""
    next_pens = cycle(pens(min(MOST_PENS, sum(map(len, settings.values())))))  # The charts share one key.
    for key, others in settings.items():
        values = sorted(results.axes[key])
        shown, named = spaced(others, MOST_PENS), [other for other in results.varied if other != key]
        names = distinct([label({other: rest[other] for other in named}) if named else "" for rest in shown])
        own_pens = list(islice(next_pens, len(shown)))
        for split, score in scores.items():
            lines = [
                Line(name, pen, values, [score({**rest, key: value}) for value in values])
                for name, pen, rest in zip(names, own_pens, shown, strict=True)
            ]
            charts.append(Chart(f"{split} {measure.name}", key, lines, values, measure=measure))
        if len(shown) < len(others):
            notes += f" Against {key}, it shows {len(shown)} of the {len(others):,} settings of the other axes."
    caption = (
        f"{measure.title} on clean test samples, and on the samples and labels that were trained on. Where the train "
        f"score gets better and the test score worse, the network overfits.{notes} {results.method} {_SEEDS_ALONE}"
    )
    return sheet_of_charts(charts, caption, across=2)


@styled
def double_descent(results: Results) -> Sheet:
    """Train and test error, and their losses, against width."""
    cells, held = along(results, "hidden")
    if results.measure.key != ACCURACY.key:
        raise NothingToDraw("This figure needs a study that is scored by accuracy.")
    widths = [cell["hidden"] for cell in cells]
    fits = [results.measures(cell, "train_accuracy") for cell in cells]

    def line(split: str, values: list[Estimate]) -> Line:
        return Line(f"{split} set", SPLITS[split], widths, values)

    errors = [
        line("train", [ACCURACY.mean(1 - each) for each in fits]),
        line("test", [ACCURACY.mean(1 - results.outcomes(cell)) for cell in cells]),
    ]
    losses = [
        line(split, [LOSS.mean(results.measures(cell, f"{split}_loss")) for cell in cells])
        for split in ("train", "test")
    ]
    chart = partial(Chart, x_label="hidden units", ticks=widths)
    sheet = sheet_of_charts(
        [chart("Error", lines=errors), chart("Loss", lines=losses, measure=LOSS)],
        "The train error counts the noisy labels as right, and the test labels are true. In double descent, the test "
        f"error falls, rises as the network begins to fit the noise, and falls again.{held}",
    )
    if are_numbers(widths) and (threshold := interpolation_threshold(fits)) is not None:
        for axes in sheet.axes[1:]:
            axes.axvline(widths[threshold], color=MUTED, linewidth=0.8, linestyle="--")
        sheet.caption += " The dashed line marks the first width that fits every training label."
    sheet.caption += f" {results.method} {_SEEDS_ALONE}"
    return sheet
