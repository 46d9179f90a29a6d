"""Precision against recall, and the ROC curve."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from glassnet.analysis.ranking import Ranking, mean_auc, rankings
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.report.needs import check_section, spaced
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import MOST_PENS, MUTED, Pen, pens, styled
from glassnet.report.wording import short

POINTS = 300
THRESHOLDS = (0.5, 0.9, 0.1, 0.7, 0.3)  # Where labels would overlap, the earlier one is kept.


@styled
def precision_recall(model: Model, samples: Split) -> Sheet:
    """What each threshold on the probability would give, for the positive class or for each against the rest."""
    check_section(model, "precision_recall", "It needs probabilities.")
    if not (found := rankings(model, samples)):
        raise NothingToDraw("These samples are all of one kind, so there is nothing to rank.")
    shown = sorted(found, key=lambda name: found[name].auc)[:MOST_PENS]
    sheet = Sheet(312 + 14 * ((len(shown) + 1) // 2))
    sheet.heading(58, 12, "Precision against recall")
    sheet.heading(444, 12, f"ROC curve: the {'mean ' * (len(found) > 1)}AUC is {mean_auc(found):.3f}")
    left, right = sheet.chart(58, 28, 298, 238), sheet.chart(444, 28, 298, 238)
    right.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=":")
    for place, (name, pen) in enumerate(zip(shown, pens(len(shown)), strict=True)):
        each = found[name]
        points = spaced(range(len(each.hits)), POINTS)
        recall, precision = each.recall[points], each.precision[points]
        left.plot([0, *recall], [precision[0], *precision], drawstyle="steps-pre", color=pen.colour)
        left.axhline(precision[-1], color=pen.colour, linewidth=0.8, linestyle=":")
        right.plot([0, *each.false_positive_rate[points]], [0, *recall], color=pen.colour)
        _mark_thresholds(left, each.recall, each.precision, each, pen, has_labels=len(shown) == 1)
        _mark_thresholds(right, each.false_positive_rate, each.recall, each, pen, has_labels=len(shown) == 1)
        x, y = 58 + 386 * (place % 2), 312 + 14 * (place // 2)
        sheet.swatch(x, y, 18, pen)
        sheet.write(x + 24, y, f"{short(name)}: AUC {each.auc:.3f}, average precision {each.average_precision:.3f}", 8)
    for axes, across, up in ((left, "recall", "precision"), (right, "false positive rate", "recall")):
        axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), axisbelow=True)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
    sheet.caption = (
        "Each point on a line is a threshold on the probability, and the marks are at 0.1, 0.3, 0.5, 0.7 and 0.9. "
        "A lower one finds more of the true cases (recall), and more of "
        "what it finds is wrong (precision). The area under the ROC curve (AUC) is the chance that a true case gets a "
        "higher probability than another sample. Guessing gives the dotted lines, and an AUC of 0.5."
    )
    if len(shown) < len(found):
        sheet.caption += f" These are the {len(shown)} of {len(found):,} that have the lowest AUC."
    return sheet


def _mark_thresholds(axes: Axes, x: Array, y: Array, found: Ranking, pen: Pen, has_labels: bool) -> None:
    passing = {threshold: np.count_nonzero(found.thresholds >= threshold) for threshold in THRESHOLDS}
    places = {threshold: (x[count - 1], y[count - 1]) for threshold, count in passing.items() if count}
    axes.plot(*np.reshape(list(places.values()), (-1, 2)).T, pen.marker, color=pen.colour, markersize=4.5)
    labelled: list[tuple[float, float]] = []
    for threshold, place in places.items() if has_labels else ():
        if all(math.dist(place, other) > 0.05 for other in labelled):
            labelled.append(place)
            axes.annotate(f"{threshold:g}", place, (5, -10), textcoords="offset points", size=8)
