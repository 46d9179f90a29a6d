"""The decision boundary of a model with two inputs."""

from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from glassnet.analysis.boundary import answer_map, grid
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.display import counted
from glassnet.model.model import Model
from glassnet.report.axes import number_tick, round_ticks
from glassnet.report.charts import draw_key, key_height
from glassnet.report.needs import check_section
from glassnet.report.sheet import NothingToDraw, Sheet, page_width
from glassnet.report.style import INK, Pen, pens, styled, unordered_pens
from glassnet.report.wording import answer, class_names, short, with_minus
from glassnet.tasks.classification import class_numbers

SIDE, MOST_SAMPLES, MOST_CLASSES, BANDS = 120, 600, 10, 5
SURE = 0.8  # The margin beyond which a region is shaded more deeply.
_LEFT, _TOP, _BELOW, _LARGEST = 66, 28, 44, 300  # Points.


class _Groups(NamedTuple):
    """What the colours stand for: classes, no and yes, or bands of a quantity."""

    names: list[str]
    pens: list[Pen]
    numbers: Array  # Of the groups that are drawn.
    edges: Array | None = None  # Between the bands.


@styled
def decision_boundary(model: Model, train: Split, test: Split | None = None) -> Sheet:
    """The answer at every point of the plane, under the training samples, and again under any test samples."""
    check_section(model, "decision_boundary")
    splits = {"Training samples": train} | ({} if test is None else {"Test samples": test})
    shown = {title: split.some(MOST_SAMPLES) for title, split in splits.items()}
    tables = [_two_columns(model, split) for split in shown.values()]
    low, high = _corners(np.concatenate([table.cells for table in tables]))
    points, groups = grid(low, high, SIDE), _groups(model, train)
    found = answer_map(model, tables[0].with_cells(points))
    x, y = points.T.reshape(2, SIDE, SIDE)
    pitch = min(_LEFT + _LARGEST, (page_width() - 14) / len(splits))
    size = pitch - _LEFT
    sheet = Sheet(_TOP + size + _BELOW + key_height(groups.names), page_width())
    for place, ((title, split), table) in enumerate(zip(shown.items(), tables, strict=True)):
        axes = sheet.chart(_LEFT + place * pitch, _TOP, size, size)
        sheet.heading_over(axes, title)
        if found.margins is None:
            _draw_bands(axes, x, y, found.answers.reshape(x.shape), groups)
        else:
            _draw_regions(axes, x, y, found.answers.reshape(x.shape), found.margins.reshape(x.shape), groups)
        members = _members(model, split, groups)
        for number, pen in zip(groups.numbers, groups.pens, strict=True):
            own = table.cells[members == number].T
            axes.plot(*own, pen.marker, color=pen.colour, markersize=3.6, markeredgewidth=0)
        axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
        for axis, name in zip((axes.xaxis, axes.yaxis), table.names, strict=True):
            axis.set_major_locator(round_ticks(5 if size > 200 else 3))
            axis.set_major_formatter(partial(number_tick, unit=model.schema.units.get(name, "")))
            axis.set_label_text(short(name, 30))
    draw_key(sheet, _TOP + size + _BELOW, list(zip(groups.names, groups.pens, strict=True)))
    sheet.caption = _caption(model, groups, max(map(len, splits.values())))
    return sheet


def _two_columns(model: Model, split: Split) -> Table:
    if model.encoder.has_columns and model.sample_shape == (2,):
        stored, names = model.stored(split.inputs), model.encoder.column_names(model.network.input_size)
        table = stored if isinstance(stored, Table) else Table(tuple(names), stored.astype(float))
        if not (table.words or table.texts or table.dates):
            return table
    raise NothingToDraw("A boundary can be drawn only for two columns of numbers. Try gn.plots.partial_dependence.")


def _corners(cells: Array) -> tuple[Array, Array]:
    if not len(filled := cells[~np.isnan(cells).any(axis=1)]):
        raise NothingToDraw("No sample has a number in both columns.")
    low, high = filled.min(axis=0), filled.max(axis=0)
    margin = 0.06 * np.where(high > low, high - low, np.maximum(1, np.abs(low)))
    return low - margin, high + margin


def _first_labels(split: Split) -> Array:
    return split.labels.reshape(len(split), -1)[:, 0].astype(float)


def _groups(model: Model, train: Split) -> _Groups:
    if model.task.has_classes:
        counts = np.bincount(class_numbers(model.task.as_labels(train.labels), model.classes))
        numbers = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
        return _Groups(class_names(model.classes[numbers]), unordered_pens(len(numbers)), numbers)
    if model.task.has_probabilities:
        return _Groups(["no", "yes"], unordered_pens(2), np.arange(2))
    edges = np.unique(np.quantile(_first_labels(train), np.arange(1, BANDS) / BANDS))
    texts = [with_minus(answer(edge)) for edge in edges.tolist()]
    names = [f"up to {texts[0]}", *map("{} to {}".format, texts, texts[1:]), f"over {texts[-1]}"]
    return _Groups(names, pens(len(names)), np.arange(len(names)), edges)


def _members(model: Model, split: Split, groups: _Groups) -> Array:
    """Each sample's group."""
    if model.task.has_classes:
        return class_numbers(model.task.as_labels(split.labels), model.classes)
    return _first_labels(split) if groups.edges is None else np.searchsorted(groups.edges, _first_labels(split))


def _draw_regions(axes: Axes, x: Array, y: Array, answers: Array, margins: Array, groups: _Groups) -> None:
    for number, pen in zip(groups.numbers, groups.pens, strict=True):
        lead = np.where(answers == number, margins, -margins)  # It crosses 0 at the edge of this class's region.
        for least in (0, SURE):
            axes.contourf(x, y, lead, [least, 2], colors=[pen.colour], alpha=0.13, antialiased=True)
        if lead.min() < 0 < lead.max():
            axes.contour(x, y, lead, [0], colors=[INK], linewidths=0.7)


def _draw_bands(axes: Axes, x: Array, y: Array, values: Array, groups: _Groups) -> None:
    colours = [pen.colour for pen in groups.pens]
    levels = np.r_[-1e300, groups.edges, 1e300]
    axes.contourf(x, y, values, levels, colors=colours, alpha=0.25, antialiased=True)


def _caption(model: Model, groups: _Groups, count: int) -> str:
    text = "The background is the model's answer at each point, and a sample on another colour than its own is "
    if groups.edges is None:
        text += (
            "a mistake. The line is the decision boundary. In the deeper shade, the answer's probability is at least "
        )
        text += f"{SURE} above any other's."
    else:
        text += "answered too high or too low."
    text += " Far from the training samples, the answer is only a guess."
    if not model.task.has_classes and model.task.output_size > 1:
        text += f" This is the first output, {short(model.task.output_names[0])}."
    if len(groups.names) < len(model.classes):
        text += f" These are the {len(groups.names)} commonest of the {len(model.classes):,} classes."
    return text + (f" A chart shows at most {counted(MOST_SAMPLES, 'sample')}." if count > MOST_SAMPLES else "")
