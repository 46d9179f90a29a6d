"""The figure that every plot is drawn on."""

import io
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.report.style import INK, MUTED, PAPER, Pen, styled

WIDTH = 760  # Points.
MARGIN = 8


class NothingToDraw(InputError):
    """This figure makes no sense for this model or data. The page leaves it out."""


class MissingData(NothingToDraw):
    """This figure needs data that is not at hand. The page says so."""


class Sheet(Figure):
    """A figure laid out by hand, in points from its top left corner, which is far quicker than many axes.

    `caption` says what to look for in it.
    """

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
        content = io.BytesIO()
        self.savefig(content, format="pdf", metadata={"CreationDate": None})
        return content.getvalue()

    def _repr_svg_(self) -> str:
        """Shows it in a notebook, even one that has not imported pyplot."""
        return self.to_svg()
