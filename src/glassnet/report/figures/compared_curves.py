"""Several runs' training, on the same charts."""

from glassnet.model.history import History
from glassnet.report.axes import OFF_THE_CHARTS, is_cut, scale_loss, scale_score
from glassnet.report.charts import Chart, Line, sheet_of_charts
from glassnet.report.figures.curves import smoothed_batches
from glassnet.report.score_table import ScoreTable
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import MOST_PENS, Pen, pens, styled
from glassnet.studies.comparison import Comparison
from glassnet.studies.statistics import MEASURES


def _line(name: str, pen: Pen, history: History, split: str, score: str) -> Line:
    if split == "train":
        batches = smoothed_batches(history, score)
        return Line(name, pen, batches.steps, batches.mean)
    steps, values = history[f"test_{score}"]
    first = 0 if len(steps) > 2 else -1  # A straight line from start to end would look like slow learning.
    return Line(name, pen, steps[first:], values[first:])


@styled
def compared_curves(comparison: Comparison) -> Sheet:
    """Each run's loss and accuracy by step, on its training batches and on the clean test set."""
    table = ScoreTable(comparison)
    rows, chosen = table.shown(MOST_PENS)
    rows = [row for row in rows if len(comparison.runs[row].model.history)]  # Weights from elsewhere took no steps.
    if not rows:
        raise NothingToDraw("None of these runs has a training history.")
    histories = [comparison.runs[row].model.history for row in rows]
    drawn = list(zip([table.names[row] for row in rows], pens(len(rows)), histories, strict=True))
    measure = MEASURES[histories[0].measure]
    titles = {
        (split, score): f"{title} on the {where}"
        for split, where in (("train", "training batches"), ("test", "test set"))
        for score, title in (("loss", "Loss"), (measure.key, measure.title))
        if (split, score) != ("train", "r2")  # A batch has no R².
    }
    charts = [
        Chart(title, "step", [_line(*each, *shown) for each in drawn], measure=measure)
        for shown, title in titles.items()
    ]
    sheet = sheet_of_charts(
        charts,
        "The batches are smoothed, and include any noise, augmentation or dropout that a run trained with. The test "
        "set is clean, and a run that scored it only at the end has one point. Steps are not the same amount of work "
        f"if the batch sizes differ.{chosen}",
    )
    steps = max(map(len, histories))
    for axes, (_, score) in zip(sheet.axes[1:], titles, strict=True):
        axes.set_xlim(-0.02 * steps, 1.02 * steps)
        if score == "loss":
            scale_loss(axes, min(map(len, histories)))
        else:
            scale_score(axes, min(map(len, histories)), measure)
        if axes.get_yscale() == "log":
            axes.set_ylabel("logarithmic scale", labelpad=1)
    if any(map(is_cut, sheet.axes[1:])):
        sheet.caption += OFF_THE_CHARTS
    return sheet
