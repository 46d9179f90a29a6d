"""The colours and matplotlib settings that all figures share."""

import threading
from collections.abc import Callable
from functools import partial, wraps
from os import PathLike
from typing import Any, NamedTuple, TypeVar, cast

import matplotlib

from glassnet.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# Blue, orange and green stay apart for colour-blind readers. Blue is negative or training, orange positive or test.
PAPER, INK, MUTED, RULE = "#ffffff", "#1f2429", "#626b75", "#e3e6ea"
BLUE, ORANGE, GREEN = "#1f6fb2", "#d4600f", "#0f9678"
SKY, GOLD, PURPLE = "#56b4e9", "#d9a400", "#b8609b"  # With the three above, after Okabe and Ito.
DIVERGING = ("#0b3565", BLUE, "#93c0df", "#f4f4f2", "#f5b57f", ORANGE, "#752c03")

# Inside the page, figures take these variables of style.css in place of the colours, and so follow its dark theme.
CSS_VARIABLES = {
    PAPER: "paper",
    INK: "ink",
    MUTED: "muted",
    RULE: "rule",
    BLUE: "blue",
    ORANGE: "orange",
    GREEN: "green",
    SKY: "sky",
    GOLD: "gold",
    PURPLE: "purple",
}


class Pen(NamedTuple):
    """Lines differ in marker too, so that colour is never the only clue."""

    colour: str
    marker: str


_CLEAREST_FIRST = (BLUE, ORANGE, GREEN, PURPLE, GOLD, SKY, INK, MUTED)
_COOL_TO_WARM = (INK, MUTED, BLUE, SKY, GREEN, GOLD, ORANGE, PURPLE)
_BROWN, _LIME = "#8f5d3b", "#a4cc4f"  # These show on a light page and on a dark one.
MOST_PENS = len(_CLEAREST_FIRST)


def unordered_pens(count: int) -> list[Pen]:
    """For up to ten classes."""
    colours = (*_CLEAREST_FIRST, _BROWN, _LIME)[:count]
    return [Pen(colour, marker) for colour, marker in zip(colours, "os^Dv" * 2, strict=False)]


def pens(count: int) -> list[Pen]:
    """From cool to warm, which suits lines that have an order."""
    colours = sorted(_CLEAREST_FIRST[:count], key=_COOL_TO_WARM.index)
    return [Pen(colour, marker) for colour, marker in zip(colours, "os^DvPX*", strict=False)]


_SETTINGS: dict[Any, Any] = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"} | {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.monospace": ["DejaVu Sans Mono", "Menlo", "Liberation Mono", "Courier New"],  # All are equally wide.
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",  # Text stays text, so that the browser finds the glyphs of any script.
    "svg.hashsalt": "glassnet",  # The same figure gives the same file.
    "pdf.fonttype": 42,  # TrueType. Journals refuse the default, Type 3.
    "image.composite_image": False,
    "axes.facecolor": "none",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
    "legend.frameon": False,
}
_lock = threading.RLock()  # matplotlib's settings are global.


def styled(function: Function) -> Function:
    """Applies these settings in place of the user's while the function runs, and then puts theirs back.

    A figure that it gives keeps the call, so that it can be drawn again at another width. If one styled function
    calls another, the inner call is kept, so numbers that the outer one worked out are not worked out again.
    """

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], str | PathLike):
            raise InputError(f"gn.plots.{function.__name__} takes no path. For a run's model, use gn.Run(path).model.")
        with _lock, matplotlib.rc_context(_SETTINGS):
            result = function(*args, **kwargs)
        if hasattr(result, "redraw") and result.redraw is None:
            result.redraw = partial(wrapper, *args, **kwargs)
        return result

    return cast(Function, wrapper)
