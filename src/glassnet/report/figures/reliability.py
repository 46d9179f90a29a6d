"""The reliability diagram: how often a model is right, against how sure it is."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from glassnet.analysis.calibration import BINS, Reliability, reliability
from glassnet.analysis.responses import confidences
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.report.charts import pair_of_charts
from glassnet.report.needs import check_section
from glassnet.report.sheet import Sheet
from glassnet.report.style import BLUE, MUTED, ORANGE, PAPER, styled
from glassnet.tasks import Metrics

FEW = 20  # A bin with fewer samples is drawn hollow.


@styled
def reliability_diagram(model: Model, samples: Split, evaluation: Metrics | None = None) -> Sheet:
    """Accuracy against confidence, the number of samples at each confidence, and the expected calibration error."""
    check_section(model, "reliability_diagram", "It needs the probability of one class for each sample.")
    evaluation = evaluation or model.evaluate(samples)
    return _reliability_diagram(confidences(model, samples.inputs), evaluation.sample_scores)


@styled
def _reliability_diagram(sureness: Array, is_right: Array) -> Sheet:
    found = reliability(sureness, is_right)
    sheet, diagram, counts = pair_of_charts(306, left=58)
    sheet.heading_over(diagram, f"The calibration error is {found.ece:.2%}")
    sheet.heading_over(counts, "Samples at each confidence")
    _draw_accuracies(diagram, found)
    _draw_counts(counts, found)
    for axes in (diagram, counts):
        axes.set(xlabel="confidence", xlim=(-0.02, 1.02), axisbelow=True)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
    sheet.caption = (
        f"The samples are put in {BINS} bins by their confidence, which is the probability of the model's answer. "
        "On the diagonal, the model is right as often as it says. Below it, it is too sure, and above it, not sure "
        f"enough. Its mean confidence is {sureness.mean():.1%}, at an accuracy of {is_right.mean():.1%}. "
        f"The expected calibration error (ECE), {found.ece:.2%}, is the samples' mean distance from the diagonal."
    )
    if (found.counts < FEW).any():
        sheet.caption += f" A hollow point has under {FEW} samples, so chance alone can put it far from the diagonal."
    return sheet


def _draw_accuracies(axes: Axes, found: Reliability) -> None:
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8)
    axes.vlines(found.confidence, found.confidence, found.accuracy, color=ORANGE, linewidth=0.8)
    for chosen, fill in ((found.counts >= FEW, ORANGE), (found.counts < FEW, PAPER)):
        axes.plot(found.confidence[chosen], found.accuracy[chosen], "o", color=ORANGE, markerfacecolor=fill)
    axes.set(ylabel="accuracy", ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_counts(axes: Axes, found: Reliability) -> None:
    axes.bar((found.bins + 0.5) / BINS, found.counts, width=0.9 / BINS, color=BLUE, log=True)
    top = 10 ** np.ceil(np.log10(found.counts.max() + 1))
    axes.set(ylabel="samples, on a logarithmic scale", ylim=(0.5, top))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_locator(NullLocator())
