"""Where an axis has its ticks, and what they say."""

from matplotlib.ticker import FuncFormatter, MaxNLocator

from glassnet.studies.measures import Measure


def round_ticks(most: int, integer: bool = False) -> MaxNLocator:
    return MaxNLocator(most, integer=integer, steps=[1, 2, 5, 10])


def score_ticks(measure: Measure, differences: bool = False) -> FuncFormatter:
    """A tick that no score can reach gets no label."""

    def label(value: float, _: object) -> str:
        number = round(100 * value if measure.is_share else value, 6) + 0  # Adding 0 turns −0 into 0.
        if differences:
            return f"{number:g}"
        if value > 1.0001 or (measure.is_share and number < 0):
            return ""
        return f"{number:g}%" if measure.is_share else f"{number:g}"

    return FuncFormatter(label)
