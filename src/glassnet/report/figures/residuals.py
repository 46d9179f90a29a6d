"""How far a regression's answers are from the truth."""

from matplotlib.axes import Axes

from glassnet.compute import Array
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import MUTED, ORANGE, styled
from glassnet.report.ticks import round_ticks
from glassnet.seeds import stream
from glassnet.tasks.classification import Evaluation
from glassnet.tasks.regression import Residuals

MOST_POINTS = 1500


@styled
def predicted_against_true(evaluation: Residuals | Evaluation) -> Sheet:
    """A regression's answers against the true values, and its errors against its answers."""
    if not isinstance(evaluation, Residuals):
        raise NothingToDraw("This figure is for regression. gn.plots.confusion is the one for classes.")
    shown = stream(0, "points").permutation(evaluation.count)[:MOST_POINTS]
    true, predicted = evaluation.true[shown], evaluation.predicted[shown]
    sheet = Sheet(366)
    sheet.heading(58, 12, "Predicted against true")
    sheet.heading(444, 12, "Errors")
    answers, errors = sheet.chart(58, 28, 298, 298), sheet.chart(444, 28, 298, 298)
    _scatter(answers, true, predicted, "true", "predicted")
    ends = min(answers.get_xlim()[0], answers.get_ylim()[0]), max(answers.get_xlim()[1], answers.get_ylim()[1])
    answers.plot(ends, ends, color=MUTED, linewidth=0.8)
    answers.set(xlim=ends, ylim=ends)
    _scatter(errors, predicted, predicted - true, "predicted", "predicted less true")
    errors.axhline(0, color=MUTED, linewidth=0.8)
    sheet.caption = (
        f"Each point is a sample, and a perfect answer lies on the line. The RMSE is {evaluation.rmse:.4g}, and R² is "
        f"{evaluation.r2:.3f}. Among the errors, look for a curve, which is a pattern that the network has missed, and "
        "for a funnel, where large values are harder than small ones."
    )
    if len(shown) < evaluation.count:
        sheet.caption += f" The points are a random {len(shown):,} of the {evaluation.count:,} samples."
    return sheet


def _scatter(axes: Axes, x: Array, y: Array, x_label: str, y_label: str) -> None:
    size, alpha = (4.5, 0.75) if len(x) < 300 else (3, 0.45)
    axes.plot(x, y, "o", color=ORANGE, markersize=size, alpha=alpha, markeredgewidth=0)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(round_ticks(6))
    axes.ticklabel_format(scilimits=(-3, 5))
    axes.grid()
