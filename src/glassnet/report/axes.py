"""A chart's axes: their ticks, and the vertical range of learning curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from glassnet.compute import Array
from glassnet.display import quantity
from glassnet.report.wording import with_minus
from glassnet.studies.statistics import Measure

OFF_THE_CHARTS = " Some values lie off the charts, to give room to the rest."
_SHORT_RUN = 100  # Steps. Such a run is shown whole.


def round_ticks(most: int, integer: bool = False) -> MaxNLocator:
    return MaxNLocator(most, integer=integer, steps=[1, 2, 5, 10])


def number_tick(value: float, _: object, unit: str = "") -> str:
    return with_minus(quantity(value, unit, 7))


def score_ticks(measure: Measure, differences: bool = False) -> FuncFormatter:
    """A tick that no score can reach gets no label."""

    def label(value: float, _: object) -> str:
        number = round(100 * value if measure.is_share else value, 6) + 0  # Adding 0 turns −0 into 0.
        if differences:
            return f"{number:g}"
        if (value > 1.0001 and not measure.is_loss) or (measure.is_share and number < 0):
            return ""
        return f"{number:g}%" if measure.is_share else f"{number:g}"

    return FuncFormatter(label)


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
    later = values[when >= 0.08 * steps] if steps > _SHORT_RUN else values
    span = max(np.ptp(later), 0.04)
    low, high = max(later.min() - 0.5 * span, values.min()), min(later.max() + 0.5 * span, values.max())
    room = max(0.06 * span, (span - (high - low)) / 2)
    axes.set_ylim(low - room, high + room)
    axes.yaxis.set_major_locator(round_ticks(8))


def scale_score(axes: Axes, steps: int, measure: Measure) -> None:
    _zoom(axes, steps)
    axes.yaxis.set_major_formatter(score_ticks(measure))


def is_cut(axes: Axes) -> bool:
    values, (low, high) = _points(axes)[:, 1], axes.get_ylim()
    return bool(values.min() < low or values.max() > high)
