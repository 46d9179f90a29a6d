"""How the answer depends on each important column."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from glassnet.analysis import dependence
from glassnet.analysis.importance import Importance, column_importance
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.display import shortened
from glassnet.model.model import Model
from glassnet.report.axes import number_tick
from glassnet.report.needs import check_columns
from glassnet.report.sheet import WIDTH, NothingToDraw, Sheet
from glassnet.report.style import MOST_PENS, Pen, pens, styled
from glassnet.report.wording import short

MOST_COLUMNS, ACROSS, PITCH = 6, 3, 190


@styled
def partial_dependence(model: Model, samples: Split, columns: Sequence[str] | None = None) -> Sheet:
    """The mean answer as each of these columns changes. By default they are the six that matter most."""
    check_columns(model)
    table, task = Table.of(model.stored(samples.inputs)), model.task
    if columns is None:
        columns = most_important(column_importance(model, samples), table)
    found = {name: each for name in columns if len((each := dependence.partial_dependence(model, samples, name)).cells)}
    if not found:
        raise NothingToDraw("This table has no numbers, dates or categories to vary.")
    # Quantities in different units cannot share an axis.
    outputs = list(task.positives[:MOST_PENS]) if task.has_probabilities else [0]
    names = [str((task.probability_names or task.output_names)[output]) for output in outputs]
    lines, top, width = pens(len(outputs)), 30 + 16 * (len(outputs) > 1), (WIDTH - 14) / ACROSS
    sheet = Sheet(top + PITCH * math.ceil(len(found) / ACROSS))
    subject = short(names[0]) if len(names) == 1 else "each"
    sheet.heading(62, 12, f"Mean probability of {subject}" if task.has_probabilities else f"Mean answer for {subject}")
    for place, (name, pen) in enumerate(zip(shortened(names, 12), lines, strict=True) if len(names) > 1 else ()):
        sheet.swatch(62 + 86 * place, 30, 16, pen)
        sheet.write(82 + 86 * place, 30, short(name), 8)
    charts = []
    for place, (name, each) in enumerate(found.items()):
        axes = sheet.chart(62 + width * (place % ACROSS), top + PITCH * (place // ACROSS), width - 62, PITCH - 70)
        _draw(axes, table, name, model.schema.units.get(name, ""), each._replace(means=each.means[:, outputs]), lines)
        axes.yaxis.set_major_formatter(PercentFormatter(1) if task.has_probabilities else number_tick)
        charts.append(axes)
    limits = [limit for axes in charts for limit in axes.get_ylim()]
    for axes in charts:
        axes.set_ylim(min(limits), max(limits))
    sheet.caption = (
        "Some rows are all given the same value in one column, with their other cells left as they are, and the "
        "answers are averaged. The charts share a scale, so a flat line is a column that does little on average. "
        "This shows what the model does, and not what causes what. Where columns go together, some of those rows could "
        "not occur."
    )
    return sheet


def most_important(importance: Importance, table: Table) -> list[str]:
    return [name for name in importance.names if name not in table.texts][:MOST_COLUMNS]


def _draw(axes: Axes, table: Table, name: str, unit: str, found: dependence.Dependence, lines: Sequence[Pen]) -> None:
    has_order = name not in table.words and name not in table.texts
    across = found.cells if has_order else np.arange(len(found.cells))
    for means, pen in zip(found.means.T, lines, strict=True):
        style = {"markersize": 2.5} if has_order else {"linestyle": "none", "markersize": 5}
        axes.plot(across, means, color=pen.colour, marker=pen.marker, **style)
    if not has_order:
        axes.set_xticks(
            across, [short(text) or "(empty)" for text in shortened(found.texts, 11)], rotation=35, ha="right", size=7
        )
    elif name in table.dates:
        axes.set_xticks(across[[0, -1]], [found.texts[0][:10], found.texts[-1][:10]])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4 if np.abs(across).max() < 10_000 else 3))
        axes.xaxis.set_major_formatter(partial(number_tick, unit=unit))
    axes.set(xlabel=short(name, 30), axisbelow=True)
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="y")
