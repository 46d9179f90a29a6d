"""Lines with bands or bars, one chart or many to a figure, and the legend that names them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from glassnet.compute import Array
from glassnet.report.axes import round_ticks, score_ticks
from glassnet.report.sheet import WIDTH, NothingToDraw, Sheet, page_width
from glassnet.report.style import MUTED, Pen
from glassnet.report.wording import fitted, short, widest
from glassnet.studies.statistics import ACCURACY, Estimate, Measure

_MOST_BARS = 8  # A longer line gets a band.
_LEFT, _TOP, _BELOW, _RIGHT = 46, 28, 42, 14  # Points.
_ACROSS = {1: 1, 2: 2, 3: 3, 4: 2, 5: 3, 6: 3, 9: 3}  # For so many charts. Any other number goes in rows of four.
_SMALL = 320  # Points across. A narrower chart has smaller marks.
_NARROWEST_OF_TWO, _NARROWEST, _NARROWEST_OF_MANY = 250, 180, 135
_LOWEST, _PAGE_HEIGHT = 125, 600  # Of a chart, and of all those in a column of a paper.
_ROW_HEIGHT = 15  # Of the legend, in points.


class Line(NamedTuple):
    """`y` has a mean for each `x`, or rows of (mean, low, high)."""

    label: str
    pen: Pen
    x: Sequence[Any] | Array
    y: Sequence[Estimate] | Array


class Chart(NamedTuple):
    """Its values are scores by the `measure` or, around a zero line, `differences` of such.

    With `ticks`, the x axis has those values alone, which need not be numbers.
    """

    title: str
    x_label: str
    lines: Sequence[Line]
    ticks: Sequence[Any] = ()
    differences: bool = False
    measure: Measure = ACCURACY
    is_log: bool = False  # Its values are then no scores, but sizes on a logarithmic axis, against whole numbers.


def are_numbers(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def sheet_of_charts(charts: Sequence[Chart], caption: str, same_scale: bool = False, across: int = 0) -> Sheet:
    """The charts in rows, above one key to all their lines. `sheet.axes[1:]` are theirs, in order."""
    if not any(np.isfinite(_values(line)[:, 0]).any() for chart in charts for line in chart.lines):
        raise NothingToDraw("There are no such results to draw.")
    narrowest = _NARROWEST if len(charts) < 5 else _NARROWEST_OF_MANY
    across = min(across or _ACROSS.get(len(charts), 4), max(1, int(page_width() // narrowest)))
    width = page_width() / across
    height = float(np.interp(width, [140, WIDTH / 4, WIDTH / 3, WIDTH / 2, WIDTH], [140, 190, 215, 270, 330]))
    rows = math.ceil(len(charts) / across)
    if page_width() < WIDTH:
        height = min(height, max(_LOWEST, _PAGE_HEIGHT / rows))
    bottom = height * rows
    pens = {line.label: line.pen for chart in charts for line in chart.lines if line.label}
    sheet = Sheet(bottom + key_height(list(pens)), page_width(), caption)
    for place, chart in enumerate(charts):
        x, y = width * (place % across) + _LEFT, height * (place // across)
        sheet.heading(x, y + 12, fitted(chart.title, width - _LEFT, 10))
        _draw(sheet.chart(x, y + _TOP, width - _LEFT - _RIGHT, height - _TOP - _BELOW), chart, width)
    if same_scale:
        limits = np.array([axes.get_ylim() for axes in sheet.axes[1:] if np.isfinite(axes.dataLim.y0)])
        for axes in sheet.axes[1:]:
            axes.set_ylim(limits.min(), limits.max())
    draw_key(sheet, bottom, list(pens.items()))
    return sheet


def pair_of_charts(height: float, left: float = _LEFT, below: float = 0) -> tuple[Sheet, Axes, Axes]:
    """Two empty charts, side by side or in a narrow column one above the other, with room `below` for a key."""
    across = 2 if page_width() >= 2 * _NARROWEST_OF_TWO else 1
    width, height = page_width() / across, min(height, 0.72 * page_width())
    sheet = Sheet(height * 2 / across + below, page_width())
    corners = [(left, _TOP), (left + width, _TOP) if across == 2 else (left, _TOP + height)]
    first, second = (sheet.chart(x, y, width - left - _RIGHT, height - _TOP - _BELOW) for x, y in corners)
    return sheet, first, second


def _values(line: Line) -> Array:
    values = np.asarray(line.y, float)
    return values[:, None] if values.ndim == 1 else values


def _draw(axes: Axes, chart: Chart, width: float) -> None:
    ticks, is_small = list(chart.ticks), width < _SMALL
    is_scale = not ticks or are_numbers(ticks)
    if ticks:
        _set_ticks(axes, ticks, is_scale, width - _LEFT - _RIGHT)
    else:
        axes.xaxis.set_major_locator(round_ticks(3 if is_small else 6, integer=chart.is_log))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    for number, line in enumerate(chart.lines):
        x = np.array(line.x if is_scale else [ticks.index(value) for value in line.x], float)
        if _values(line).shape[1] > 1 and 0 < len(x) <= _MOST_BARS:
            x = _nudged(axes, x, number - (len(chart.lines) - 1) / 2, is_small)
        _draw_line(axes, x, line, is_small)
    if chart.is_log:
        _scale_sizes(axes)
    else:
        _scale_scores(axes, chart, is_small)
    axes.set_xlabel(chart.x_label)
    axes.tick_params(labelsize=8 if is_small else 9)
    axes.grid(axis="y")
    axes.set_axisbelow(True)


def _scale_sizes(axes: Axes) -> None:
    """From one power of ten to another. A size of 0 lies below the chart."""
    sizes = [size for line in axes.lines for size in np.asarray(line.get_ydata()) if 0 < size < math.inf]
    powers = np.log10(sizes or [1.0])
    axes.set_ylim(10 ** np.floor(powers.min() - 0.05), 10 ** np.ceil(powers.max() + 0.05))
    axes.set_yscale("log")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0e}" if value >= 1e6 else f"{value:,g}"))


def _scale_scores(axes: Axes, chart: Chart, is_small: bool) -> None:
    if chart.differences:
        axes.axhline(0, color=MUTED, linewidth=0.8)
    elif chart.measure.is_share:
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, -0.05 * high), high)
    axes.yaxis.set_major_locator(round_ticks(6 if is_small else 8))
    axes.yaxis.set_major_formatter(score_ticks(chart.measure, chart.differences))


def _nudged(axes: Axes, x: Array, places: float, is_small: bool) -> Array:
    """A little to one side, as bars at the same place would hide each other."""
    if len(x) == 1:
        return x + 0.1 * places
    scale = axes.xaxis.get_transform()
    along = scale.transform(x)
    return scale.inverted().transform(along + np.ptp(along) * places * (0.012 if is_small else 0.008))


def _set_ticks(axes: Axes, ticks: list[Any], is_scale: bool, width: float) -> None:
    places = np.array(ticks if is_scale else range(len(ticks)), float)
    shares = places
    if len(ticks) == 1:
        axes.set_xlim(places[0] - 0.5, places[0] + 0.5)
    elif places.max() >= 20 * places.min() > 0:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        shares = np.log(places)
    elif is_scale and places.min() == 0 and places.max() >= 50 * (least := places[places > 0].min(initial=np.inf)):
        axes.set_xscale("symlog", linthresh=least, linscale=0.9)  # Such as weight decays of 0, 0.001, 0.01 and 0.1.
        axes.xaxis.set_minor_locator(NullLocator())
        shares = axes.xaxis.get_transform().transform(places)
    labels = [f"{tick:,.10g}" if is_scale else short(tick, 14) for tick in ticks]
    shares, room = shares / (np.ptp(shares) or 1), (widest(labels, 8) + 2) / (0.9 * width)
    kept: list[int] = []
    for place in np.argsort(shares):
        if not kept or shares[place] - shares[kept[-1]] > room:
            kept.append(place)
    axes.set_xticks(places[kept], [labels[place] for place in kept])


def _draw_line(axes: Axes, x: Array, line: Line, is_small: bool) -> None:
    if not len(x):
        return
    order, colour = np.argsort(x), line.pen.colour
    x, values = x[order], _values(line)[order]
    if values.shape[1] > 1 and len(x) > _MOST_BARS:
        axes.fill_between(x, values[:, 1], values[:, 2], color=colour, alpha=0.16, linewidth=0)
    elif values.shape[1] > 1:
        axes.vlines(x, values[:, 1], values[:, 2], color=colour, linewidth=1.1)
    every = math.ceil(len(x) / _MOST_BARS)
    axes.plot(
        x,
        values[:, 0],
        color=colour,
        linewidth=1.2 if is_small else 1.5,
        marker=line.pen.marker,
        markersize=3 if is_small else 4,
        markevery=slice((len(x) - 1) % every, None, every),  # The last point always has a marker.
        label=line.label,
    )


def _layout(labels: Sequence[str]) -> tuple[float, int]:
    """An entry's width, and how many fit in a row."""
    room = page_width() - _LEFT
    entry = min(widest(labels, 8.5) + (40 if room > _SMALL else 26), room)
    return entry, int(room / entry)


def key_height(labels: Sequence[str]) -> float:
    return _ROW_HEIGHT * math.ceil(len(labels) / _layout(labels)[1]) + 4


def draw_key(sheet: Sheet, top: float, entries: Sequence[tuple[str, Pen]]) -> None:
    width, in_row = _layout([label for label, _ in entries])
    for place, (label, pen) in enumerate(entries):
        row, column = divmod(place, in_row)
        x, y = _LEFT + width * column, top + _ROW_HEIGHT * (row + 0.5)
        sheet.swatch(x, y, 18, pen)
        sheet.write(x + 23, y, fitted(label, page_width() - x - 23, 8), 8.5)
