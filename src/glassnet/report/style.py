"""The colours and matplotlib settings that all figures share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib

# Blue, orange and green stay apart for colour-blind readers. Blue is negative or training, orange positive or test.
PAPER, INK, MUTED, RULE = "#ffffff", "#1f2429", "#626b75", "#e3e6ea"
BLUE, ORANGE, GREEN = "#1f6fb2", "#d4600f", "#0f9678"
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
}

_SETTINGS: dict[Any, Any] = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"} | {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",  # Text stays text, so that the browser finds the glyphs of any script.
    "svg.hashsalt": "glassnet",  # The same figure gives the same file.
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


@contextmanager
def styled() -> Iterator[None]:
    """Applies these settings in place of the user's, and puts theirs back. It also works as a decorator."""
    with _lock, matplotlib.rc_context(_SETTINGS):
        yield
