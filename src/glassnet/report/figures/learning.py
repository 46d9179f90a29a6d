"""Loss and accuracy, or R², during training."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from glassnet.analysis.smoothing import Smoothed, smooth
from glassnet.compute import Array
from glassnet.model.history import History
from glassnet.model.model import Model
from glassnet.nn.dropout import Dropout
from glassnet.report.charts import score_ticks
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import BLUE, GREEN, INK, ORANGE, Pen, styled
from glassnet.studies.measures import MEASURES, Measure

SPLITS = {"train": Pen(BLUE, "o"), "validation": Pen(GREEN, "^"), "test": Pen(ORANGE, "s")}
OFF_THE_CHARTS = " Some values lie off the charts, to give room to the rest."
_BLOCKS = 100
_MOST_MARKERS = 25


@styled()
def curves(model: Model, kept_step: int | None = None) -> Sheet:
    """Loss and accuracy, or R², by step. `kept_step` marks where early stopping took the parameters from."""
    history = model.history
    if not len(history):
        raise NothingToDraw(
            "This model has no training history, as a model file does not hold one. "
            "Use the model that gn.fit returns, or gn.Run(folder).model."
        )
    kept_step = None if kept_step == len(history) else kept_step
    sheet, measure = Sheet(300), MEASURES[history.measure]
    loss, measured = sheet.chart(44, 28, 322, 208), sheet.chart(430, 28, 314, 208)
    for axes, score in ((loss, "loss"), (measured, measure.key)):
        _draw_score(axes, history, score, kept_step)
    scale_loss(loss, len(history))
    scale_score(measured, len(history), measure)
    sheet.heading(44, 12, "Loss, on a logarithmic scale" if loss.get_yscale() == "log" else "Loss")
    sheet.heading(430, 12, measure.title)
    handles, labels = loss.get_legend_handles_labels()
    sheet.legend(handles, labels, loc="lower center", ncols=len(labels), borderaxespad=0.2, columnspacing=1.6)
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
            axes.plot(
                steps,
                values,
                color=colour,
                # Dashes admit that nothing is known between scores that are far apart.
                linestyle="-" if len(steps) > _MOST_MARKERS else "--" if is_joined else "",
                marker=marker,
                markersize=3.5 if is_joined else 5,
                markevery=1 if len(steps) <= _MOST_MARKERS else [-1],
                label=f"{split} set" + ("" if len(steps) > 1 else ", at the end"),
            )
    if kept_step is not None:
        axes.axvline(kept_step, color=INK, linestyle=":", linewidth=1, label=f"kept: step {kept_step:,}")
    axes.set_xlim(-0.02 * len(history), 1.02 * len(history))
    axes.set_xlabel("step")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="y")


def _is_curve(history: History, split: str) -> bool:
    return len(history[f"{split}_loss"][0]) > 1


def _points(axes: Axes) -> Array:
    """The (step, value) rows of all the curves, without the line that marks the kept step."""
    return np.concatenate([line.get_xydata() for line in axes.lines if line.get_transform() is axes.transData])


def scale_loss(axes: Axes, steps: int) -> None:
    values = _points(axes)[:, 1]
    low, high = values[values > 0].min(initial=np.inf), values.max()
    if high > 8 * low:
        axes.set_yscale("log")
        axes.set_ylim(low / 1.6, high * 1.3)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=12))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        _zoom(axes, steps)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def _zoom(axes: Axes, steps: int) -> None:
    """Gives the room to what follows the first rush of learning, as that is where the curves part."""
    when, values = _points(axes).T
    later = values[when >= 0.08 * steps] if steps > _BLOCKS else values
    span = max(np.ptp(later), 0.04)
    low, high = max(later.min() - 0.5 * span, values.min()), min(later.max() + 0.5 * span, values.max())
    room = max(0.06 * span, (span - (high - low)) / 2)
    axes.set_ylim(low - room, high + room)
    axes.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))


def scale_score(axes: Axes, steps: int, measure: Measure) -> None:
    _zoom(axes, steps)
    axes.yaxis.set_major_formatter(score_ticks(measure))


def is_cut(axes: Axes) -> bool:
    values, (low, high) = _points(axes)[:, 1], axes.get_ylim()
    return bool(values.min() < low or values.max() > high)


def _caption(model: Model, kept_step: int | None) -> str:
    history, measure = model.history, MEASURES[model.history.measure]
    text = "Look for a loss that falls and levels off, and for a growing gap between train and test: overfitting."
    train, test = (history[f"{split}_{measure.key}"][1] for split in ("train", "test"))
    if len(train) and len(test):
        text += f" At the last step, {measure.name} is {measure.text(train[-1])} on the train set"
        text += f" and {measure.text(test[-1])} on the test set."
    if model.is_regression:
        text += " The loss is on standardised values, where always guessing the mean has a loss of 0.5 and an R² of 0."
    if not _is_curve(history, "train"):
        unscored = "The whole train set was" if _is_curve(history, "test") else "The train and test sets were"
        text += f" {unscored} scored only at the end, so the blue line follows the training batches"
        has_dropout = any(isinstance(layer, Dropout) and layer.rate for layer in model.network.layers)
        text += ", which dropout makes harder." if has_dropout else "."
    if getattr(model.network.loss_function, "smoothing", 0):
        text += " Label smoothing keeps the loss above zero."
    if len(history) > _BLOCKS:
        text += " The pale band spans the losses of single batches."
    if kept_step is not None:
        text += f" Early stopping kept the model of step {kept_step:,}, where the validation loss was lowest."
    return text
