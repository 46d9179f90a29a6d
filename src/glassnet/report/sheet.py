"""The figure that every plot is drawn on."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.text import Text

from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.report.style import INK, MUTED, PAPER, Pen, styled

WIDTH = 760  # Points.
MARGIN = 8
SMALLEST_TYPE = 6  # Points, in print. Journals ask for 5 to 7 at least.
PRINT_SCALE = 0.86  # A figure for a column is drawn a little wider and shrunk, which turns 7-point type into 6.
_POINTS = {"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}
_page_width: ContextVar[float] = ContextVar("page_width", default=WIDTH)
_pdf_width: ContextVar[str | None] = ContextVar("pdf_width", default=None)


def page_width() -> float:
    """The room across, in points, for a figure that can be laid out at any width."""
    return _page_width.get()


def in_points(width: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?(pt|in|cm|mm)", str(width))
    points = float(found[1]) * _POINTS[found[2]] if found else 0
    if not 2 * 72 <= points <= 20 * 72:
        raise InputError(
            f"A figure's width is from 2 to 20 inches, with its unit, such as 3.3in or 85mm, not {width!r}."
        )
    return points


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def pdf_width(width: str | None) -> AbstractContextManager[None]:
    """Within this, a report's PDF figures are made `at_width`."""
    if width is not None:
        in_points(width)
    return _setting(_pdf_width, width)


class NothingToDraw(InputError):
    """This figure makes no sense for this model or data. The page leaves it out."""


class MissingData(NothingToDraw):
    """This figure needs data that is not at hand. The page says so."""


class Sheet(Figure):
    """A figure laid out by hand, in points from its top left corner, which is far quicker than many axes.

    `caption` says what to look for in it.
    """

    redraw: Callable[[], "Sheet"] | None = None  # `styled` sets it to the call that made the figure.

    def __init__(self, height: float, width: float = WIDTH, caption: str = "") -> None:
        super().__init__(figsize=(width / 72, height / 72), facecolor=PAPER)
        self.caption, self._points = caption, (width, height)
        self._surface = self.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self._surface.set_axis_off()

    def write(self, x: float, y: float, text: str, size: float = 9, color: str = INK, **more: Any) -> None:
        """`y` is the middle of the line."""
        more = {"va": "center_baseline", "rotation_mode": "anchor"} | more
        self.text(x, y, text, transform=self._surface.transData, size=size, color=color, **more)

    def note(self, x: float, y: float, text: str, size: float = 7.5, **more: Any) -> None:
        self.write(x, y, text, size, MUTED, **more)

    def heading(self, x: float, y: float, text: str, **more: Any) -> None:
        self.write(x, y, text, 10, weight="bold", **more)

    def heading_over(self, axes: Axes, text: str) -> None:
        box, (across, down) = axes.get_position(), self._points
        self.heading(box.x0 * across, (1 - box.y1) * down - 16, text)

    def paste(self, x: float, y: float, width: float, height: float, pixels: Array) -> None:
        """An image of (rows, columns, RGBA) bytes, which an SVG holds pixel for pixel."""
        image = AxesImage(self._surface, interpolation="none", extent=(x, x + width, y + height, y))
        # A PDF viewer blends clear pixels into their neighbours, and black ones would leave grey edges.
        image.set_data(np.where(pixels[..., 3:] == 0, np.array([255, 255, 255, 0], np.uint8), pixels))
        self._surface.add_image(image)

    def boxes(self, x: Any, y: Any, width: Any, height: Any, color: str, alpha: float | None = None) -> None:
        """One filled rectangle, or as many as the arrays are long."""
        x, y, width, height = np.broadcast_arrays(*map(np.atleast_1d, (x, y, width, height)))
        corners = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)]).transpose(2, 0, 1)
        shapes = PolyCollection(list(corners), facecolors=color, linewidths=0, alpha=alpha)
        self._surface.add_collection(shapes, autolim=False)

    def outline(self, x: Array, y: Array, color: str) -> None:
        """One filled shape, by its corners."""
        shape = PolyCollection([np.column_stack([x, y])], facecolors=color, linewidths=0, snap=False)
        self._surface.add_collection(shape, autolim=False)

    def dots(self, x: Array, y: Array, size: float, pen: Pen) -> None:
        self._surface.plot(x, y, pen.marker, color=pen.colour, markersize=size, markeredgewidth=0, clip_on=False)

    def swatch(self, x: float, y: float, width: float, pen: Pen) -> None:
        """A piece of a line, for a key."""
        places = [x, x + width / 2, x + width]
        self._surface.plot(places, [y] * 3, color=pen.colour, marker=pen.marker, markersize=4.5, markevery=[1])

    def chart(self, x: float, y: float, width: float, height: float) -> Axes:
        across, down = self._points
        return self.add_axes((x / across, 1 - (y + height) / down, width / across, height / down))

    @styled
    def at_width(self, width: str) -> "Sheet":
        """The figure for a column of a paper, such as "85mm" or "3.3in" wide, with type of at least 6 points.

        Charts are laid out again for it. A figure that cannot be made so narrow stays wider, with a warning.
        """
        points = in_points(width)
        if self.redraw is None:
            raise InputError("Only a figure from gn.plots can be drawn again at another width.")
        with _setting(_page_width, points / PRINT_SCALE):
            sheet = self.redraw()
        if sheet._points[0] >= WIDTH:  # Its layout is fixed, so its key should not have made way.
            sheet = self.redraw()
        texts = [text for text in sheet.findobj(Text) if text.get_visible() and text.get_text()]
        smallest = min((float(text.get_fontsize()) for text in texts), default=9)
        fitting = min(1, points / sheet._points[0])
        scale = min(1, max(fitting, SMALLEST_TYPE / smallest))
        if scale > fitting:
            name = getattr(self.redraw, "func", self.redraw).__name__.removeprefix("_")
            needed = scale * sheet._points[0] / 72
            warnings.warn(f"{name} is {needed:.1f}in wide, as any narrower its type would be too small.", stacklevel=2)
        sheet._shrink(scale)
        return sheet

    def _shrink(self, scale: float) -> None:
        """Places are shares of the figure, but type and markers are sized in points."""
        self.set_size_inches(scale * self.get_size_inches())
        sizes = {text: float(text.get_fontsize()) for text in self.findobj(Text)}
        for axes in self.axes[1:]:
            axes.tick_params(labelsize=scale * sizes[axes.xaxis.get_major_ticks(1)[0].label1], pad=3.5 * scale)
        for text, size in sizes.items():
            text.set_fontsize(scale * size)
        for line in self.findobj(Line2D):
            line.set(linewidth=scale * line.get_linewidth(), markersize=scale * line.get_markersize())

    @styled
    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with warnings.catch_warnings():
            if kwargs.get("format") == "svg" or (args and str(args[0]).lower().endswith(".svg")):
                # The font only measures an SVG's text. The browser draws it.
                warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            super().savefig(*args, **kwargs)

    def to_svg(self) -> str:
        text = io.StringIO()
        self.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return text.getvalue()

    def to_pdf(self) -> bytes:
        content, width = io.BytesIO(), _pdf_width.get()
        (self.at_width(width) if width else self).savefig(content, format="pdf", metadata={"CreationDate": None})
        return content.getvalue()

    def _repr_svg_(self) -> str:
        """Shows it in a notebook, even one that has not imported pyplot."""
        return self.to_svg()
