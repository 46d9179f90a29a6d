"""How far a regression's answers are from the truth."""

import math

import numpy as np
from matplotlib.axes import Axes

from glassnet.compute import Array
from glassnet.display import figure
from glassnet.report.axes import number_tick, round_ticks
from glassnet.report.needs import evaluation_of
from glassnet.report.sheet import Sheet
from glassnet.report.style import MUTED, ORANGE, styled
from glassnet.report.wording import fitted, widest
from glassnet.seeds import stream
from glassnet.tasks import Metrics
from glassnet.tasks.regression import Residuals

MOST_POINTS, MOST_QUANTITIES = 1500, 9
_ACROSS, _PITCH, _SIDE = 3, 250, 188  # Charts in a row, and points.


@styled
def predicted_against_true(evaluation: Metrics) -> Sheet:
    """A regression's answers against the true values, and with one quantity its errors against its answers."""
    refusal = "This figure is for regression. gn.plots.confusion is the one for classes."
    evaluation = evaluation_of(Residuals, evaluation, refusal)
    shown = stream(0, "points").permutation(evaluation.count)[:MOST_POINTS]
    sheet = _one_quantity(evaluation, shown) if evaluation.true.ndim == 1 else _each_quantity(evaluation, shown)
    if len(shown) < evaluation.count:
        sheet.caption += f" The points are a random {len(shown):,} of the {evaluation.count:,} samples."
    return sheet


def _one_quantity(evaluation: Residuals, shown: Array) -> Sheet:
    true, predicted = evaluation.true[shown], evaluation.predicted[shown]
    sheet = Sheet(366)
    left = _tick_room(true, predicted)
    sheet.heading(left, 12, "Predicted against true")
    sheet.heading(380 + left, 12, "Errors")
    answers, errors = (sheet.chart(x + left, 28, 356 - left, 298) for x in (0, 380))
    _against_true(answers, true, predicted)
    _scatter(errors, predicted, predicted - true, "predicted", "predicted less true")
    errors.axhline(0, color=MUTED, linewidth=0.8)
    sheet.caption = (
        f"Each point is a sample, and a perfect answer lies on the line. The RMSE is {figure(evaluation.rmse)}, and R² "
        f"is {evaluation.r2:.3f}. Among the errors, look for a curve, which is a pattern that the network has missed, "
        "and for a funnel, where large values are harder than small ones."
    )
    return sheet


def _each_quantity(evaluation: Residuals, shown: Array) -> Sheet:
    r2, rmse = evaluation.r2_each, evaluation.rmse_each
    chosen = np.sort(np.argsort(r2, kind="stable")[:MOST_QUANTITIES])
    sheet = Sheet((_PITCH + 18) * math.ceil(len(chosen) / _ACROSS))
    for place, output in enumerate(chosen):
        true, predicted = evaluation.true[shown, output], evaluation.predicted[shown, output]
        left = _tick_room(true, predicted)
        x, y, width = left + _PITCH * (place % _ACROSS), (_PITCH + 18) * (place // _ACROSS), _PITCH - left - 8
        sheet.heading(x, y + 12, fitted(evaluation.names[output], width, 10))
        sheet.note(x + width, y + 26, f"R² {r2[output]:.3f}, RMSE {figure(rmse[output])}", 8, ha="right")
        _against_true(sheet.chart(x, y + 36, width, _SIDE), true, predicted)
    sheet.caption = (
        f"Each point is a sample, and a perfect answer lies on the line. The mean R² is {evaluation.r2:.3f}. Look for "
        "a quantity whose points form a level band: the inputs then say little about it."
    )
    if len(chosen) < len(r2):
        sheet.caption += f" Of the {len(r2):,} quantities, these are the {len(chosen)} with the lowest R²."
    return sheet


def _tick_room(true: Array, predicted: Array) -> float:
    """The points to the left of a chart, for its longest number and the axis's title."""
    largest = max(np.abs(true).max(), np.abs(predicted).max())
    return max(58, 24 + widest([figure(-largest, 2)], 9))


def _against_true(axes: Axes, true: Array, predicted: Array) -> None:
    _scatter(axes, true, predicted, "true", "predicted")
    ends = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot(ends, ends, color=MUTED, linewidth=0.8)
    axes.set(xlim=ends, ylim=ends)


def _scatter(axes: Axes, x: Array, y: Array, x_label: str, y_label: str) -> None:
    size, alpha = (4.5, 0.75) if len(x) < 300 else (3, 0.45)
    axes.plot(x, y, "o", color=ORANGE, markersize=size, alpha=alpha, markeredgewidth=0)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(round_ticks(6 if np.abs(x).max() < 10_000 else 3))
        axis.set_major_formatter(number_tick)
    axes.grid()
