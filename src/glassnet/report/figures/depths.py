"""Activations and gradients layer by layer, and what depth does to plain and residual networks."""

import math
from collections.abc import Callable

import numpy as np

from glassnet.analysis.signals import layer_signals
from glassnet.analysis.units import weighted_layers
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.report.cells import along
from glassnet.report.charts import Chart, Line, sheet_of_charts
from glassnet.report.needs import spaced
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import BLUE, MOST_PENS, MUTED, ORANGE, Pen, pens, styled
from glassnet.studies.results import Cell, Results
from glassnet.studies.statistics import Estimate

MOST_REDRAWN = 20_000_000  # Parameters, for which random weights are drawn again.
MOST_NUMBERS = 10_000_000  # In all the layers' outputs for one sample.
_KINDS = {False: ("plain", Pen(ORANGE, "s")), True: ("residual", Pen(BLUE, "o"))}


@styled
def signals(model: Model, samples: Split, seed: int = 0) -> Sheet:
    """Each layer's activations and gradient norm, as trained and with the random weights of `seed`."""
    if len(weighted_layers(model.network)) < 2:
        raise NothingToDraw("This figure needs two dense layers or convolutions.")
    if sum(map(math.prod, model.network.shapes)) > MOST_NUMBERS:
        raise NothingToDraw("This network is too large to keep every layer's output for a batch.")
    found = {("as trained", Pen(BLUE, "o")): layer_signals(model, samples)}
    if model.parameters.count <= MOST_REDRAWN:
        found = {("with random weights", Pen(MUTED, "s")): layer_signals(model, samples, seed)} | found
    names, charts = next(iter(found.values())).weights, []
    numbers = list(range(1, len(names) + 1))
    for title, part in (("Activations, root mean square", "activations"), ("Gradient norm", "gradient_norms")):
        lines = [Line(*key, numbers, _without_zeros(getattr(each, part))) for key, each in found.items()]
        charts.append(Chart(title, "layer with weights", lines, is_log=True))
    has_zeros = any(not (each.activations.all() and each.gradient_norms.all()) for each in found.values())
    zeros = " A missing point is 0, as it is when a layer's weights start at 0." if has_zeros else ""
    return sheet_of_charts(
        charts,
        f"The size of each layer's output, and the length of the gradient for its weights, from {names[0]} to "
        f"{names[-1]}, on one batch of training samples. Look for a line that climbs or falls by several powers of "
        f"ten: the layers at its two ends cannot then learn at one rate.{zeros}",
    )


def _without_zeros(sizes: Array) -> Array:
    """A logarithmic axis has no place for them."""
    return np.where(sizes > 0, sizes, np.nan)


@styled
def depth_scores(results: Results) -> Sheet:
    """Train and test scores against depth, with and without shortcuts."""
    cells, held = along(results, "depth", "residual")
    measure, depths = results.measure, [cell["depth"] for cell in cells]

    def chart(split: str, score: Callable[[Cell], Estimate]) -> Chart:
        lines = [
            Line(*style, depths, [score({**cell, "residual": kind}) for cell in cells])
            for kind, style in _KINDS.items()
        ]
        return Chart(f"{split} {measure.name}", "depth", lines, depths, measure=measure)

    train = chart("Train", lambda cell: measure.mean(results.measures(cell, f"train_{measure.key}")))
    return sheet_of_charts(
        [train, chart("Test", results.score)],
        "The two kinds have the same layers and starting weights, and differ only in a shortcut round each pair of "
        "layers. Where the train score falls with depth too, the deeper network is not overfitting: it is harder to "
        f"train.{held} {results.method} The train set's bars have only the part that is due to the seeds.",
        same_scale=True,
    )


@styled
def depth_gradients(results: Results) -> Sheet:
    """Each layer's gradient norm before and after training, with a line for each depth."""
    cells, held = along(results, "depth", "residual")
    cells, charts = spaced(cells, MOST_PENS), []
    for moment in ("before", "after"):
        for kind, (name, _) in _KINDS.items():
            lines = []
            for cell, pen in zip(cells, pens(len(cells)), strict=True):
                norms = results.gradient_norms({**cell, "residual": kind}, moment)
                lines.append(Line(f"depth {cell['depth']}", pen, np.arange(1, len(norms) + 1), norms))
            charts.append(Chart(f"{name.title()}, {moment} training", "dense layer", lines, is_log=True))
    return sheet_of_charts(
        charts,
        "The length of the gradient for each layer's weights on one batch, as the median over the trials, on one "
        f"scale. The gradient starts at the right and is passed back to the left. Look for how steep each line is."
        f"{held}",
        same_scale=True,
    )
