"""Loss and accuracy, or R², during training."""

from matplotlib.axes import Axes

from glassnet.analysis.smoothing import Smoothed, smooth
from glassnet.model.history import History
from glassnet.model.model import Model
from glassnet.nn.dropout import Dropout
from glassnet.report.axes import OFF_THE_CHARTS, is_cut, round_ticks, scale_loss, scale_score
from glassnet.report.charts import pair_of_charts
from glassnet.report.sheet import WIDTH, NothingToDraw, Sheet, page_width
from glassnet.report.style import BLUE, GREEN, INK, ORANGE, Pen, styled
from glassnet.studies.statistics import MEASURES

SPLITS = {"train": Pen(BLUE, "o"), "validation": Pen(GREEN, "^"), "test": Pen(ORANGE, "s")}
_BLOCKS = 100
_MOST_MARKERS = 25


@styled
def curves(model: Model, kept_step: int | None = None) -> Sheet:
    """Loss and accuracy, or R², by step. `kept_step` marks where early stopping took the parameters from."""
    history = model.history
    if not len(history):
        raise NothingToDraw(
            "This model has no training history, as a model file does not hold one. "
            "Use the model that gn.fit returns, or gn.Run(folder).model."
        )
    kept_step = None if kept_step == len(history) else kept_step
    measure, is_narrow = MEASURES[history.measure], page_width() < WIDTH
    sheet, loss, measured = pair_of_charts(278, below=78 if is_narrow else 22)
    for axes, score in ((loss, "loss"), (measured, measure.key)):
        _draw_score(axes, history, score, kept_step)
    scale_loss(loss, len(history))
    scale_score(measured, len(history), measure)
    sheet.heading_over(loss, "Loss, on a logarithmic scale" if loss.get_yscale() == "log" else "Loss")
    sheet.heading_over(measured, measure.title)
    handles, labels = loss.get_legend_handles_labels()
    columns = 1 if is_narrow else len(labels)
    sheet.legend(handles, labels, loc="lower center", ncols=columns, borderaxespad=0.2, columnspacing=1.6)
    sheet.caption = _caption(model, kept_step)
    if is_cut(loss) or is_cut(measured):
        sheet.caption += OFF_THE_CHARTS
    return sheet


def smoothed_batches(history: History, score: str) -> Smoothed:
    steps, values = history[f"batch_{score}"]
    return smooth(steps - 1, values, _BLOCKS)  # A batch is scored before its step's update.


def _draw_score(axes: Axes, history: History, score: str, kept_step: int | None) -> None:
    if score == "loss" or (score == "accuracy" and not _is_curve(history, "train")):  # A batch has no R².
        batches = smoothed_batches(history, score)
        label = "train batches" + (f", smoothed over {batches.length:,}" if batches.length > 1 else "")
        if score == "loss":
            axes.fill_between(batches.steps, batches.low, batches.high, color=BLUE, alpha=0.13, linewidth=0)
        if not _is_curve(history, "train"):
            marker = "." if len(history) <= _MOST_MARKERS else ""
            axes.plot(batches.steps, batches.mean, color=BLUE, linewidth=1.1, marker=marker, label=label)
    for split, (colour, marker) in SPLITS.items():
        steps, values = history[f"{split}_{score}"]
        if len(steps):
            # Beside the batches' curve, a straight line from start to end would look like far slower learning.
            is_joined = len(steps) > (1 if _is_curve(history, "train") else 2)
            style = "-" if len(steps) > _MOST_MARKERS else "--"  # Dashes admit that nothing is known in between.
            axes.plot(
                steps,
                values,
                color=colour,
                linestyle=style if is_joined else "",
                marker=marker,
                markersize=3.5 if is_joined else 5,
                markevery=1 if len(steps) <= _MOST_MARKERS else [-1],
                label=f"{split} set" + ("" if len(steps) > 1 else ", at the end"),
            )
    if kept_step is not None:
        axes.axvline(kept_step, color=INK, linestyle=":", linewidth=1, label=f"kept: step {kept_step:,}")
    axes.set_xlim(-0.02 * len(history), 1.02 * len(history))
    axes.set_xlabel("step")
    axes.xaxis.set_major_locator(round_ticks(5, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="y")


def _is_curve(history: History, split: str) -> bool:
    return len(history[f"{split}_loss"][0]) > 1


def _caption(model: Model, kept_step: int | None) -> str:
    history, measure = model.history, MEASURES[model.history.measure]
    train, test = (history[f"{split}_{measure.key}"][1] for split in ("train", "test"))
    text = "Look for a loss that falls and levels off"
    text += ", and for a growing gap between train and test: overfitting." if len(test) else "."
    if len(train) and len(test):
        text += f" At the last step, {measure.name} is {measure.text(train[-1])} on the train set"
        text += f" and {measure.text(test[-1])} on the test set."
    if not _is_curve(history, "train"):
        is_alone = _is_curve(history, "test") or not len(test)
        unscored = "The train set was" if is_alone else "The train and test sets were"
        text += f" {unscored} scored only at the end, so the blue line follows the training batches"
        has_dropout = any(isinstance(each.layer, Dropout) and each.layer.rate for each in model.network.bound_layers)
        text += ", which dropout makes harder." if has_dropout else "."
    if model.task.loss_note:
        text += f" {model.task.loss_note}"
    if len(history) > _BLOCKS:
        text += " The pale band spans the losses of single batches."
    if kept_step is not None:
        text += f" Early stopping kept the model of step {kept_step:,}, where the validation loss was lowest."
    return text
