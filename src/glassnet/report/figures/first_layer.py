"""The first layer's weights as pictures."""

import math

import numpy as np

from glassnet.analysis.images import as_images, is_image
from glassnet.analysis.units import UnitLayer, class_layer, unit_layers
from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.report.mosaic import INDEX_WIDTH, LABEL_HEIGHT, Mosaic, draw_scale, draw_strip
from glassnet.report.sheet import MARGIN, WIDTH, NothingToDraw, Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import DIVERGING_COLOURS, colour_limit, weight_tiles
from glassnet.report.wording import class_names, widest

RAW, CHANGE = "Weights", "Change since the start"
_HEADING_HEIGHT = 26  # Points.
_SIDE_BY_SIDE = range(21, 161)  # Fewer units make two long rows, and more need the whole width.


def check_images(model: Model) -> None:
    if not is_image(shape := model.network.input_shape):
        raise NothingToDraw(
            f"Units have pictures only when the inputs are images, and these have the shape {shape}. "
            "If they are flattened images, train on them in their own shape."
        )


def weight_views(model: Model, layer: UnitLayer) -> dict[str, Array]:
    """The layer's weights and, if its start is known, their change since then. Each has a row for each unit."""
    now = model.parameters[layer.weights]
    return {RAW: now.T} | ({CHANGE: (now - model.start[layer.weights]).T} if layer.weights in model.start else {})


@styled()
def weights(model: Model) -> Sheet:
    """Each first-layer unit's weights as a picture: as they are, and as their change since the start."""
    check_images(model)
    layer = next((each for each in unit_layers(model.network) if each.sees_inputs), None)
    if layer is None:
        raise NothingToDraw("No layer of this network has a weight for each pixel, so there are no such pictures.")
    views, shape = weight_views(model, layer), model.network.input_shape
    limits = {title: colour_limit(rows) for title, rows in views.items()}
    are_classes = layer == class_layer(model.network)
    has_channels = as_images(views[RAW], shape).shape[3] > 1
    across = len(views) if len(views[RAW]) in _SIDE_BY_SIDE and not (are_classes or has_channels) else 1
    width = (WIDTH - MARGIN) / across
    panels = {
        title: _ClassGrid(tiles, width, class_names(model.classes)) if are_classes else Mosaic(tiles, width)
        for title, tiles in ((title, weight_tiles(rows, shape, limits[title])) for title, rows in views.items())
    }
    pitch = _HEADING_HEIGHT + panels[RAW].height + MARGIN
    sheet = Sheet(pitch * len(panels) / across)
    for place, (title, panel) in enumerate(panels.items()):
        x, y, limit = width * (place % across), pitch * (place // across), limits[title]
        sheet.heading(x + INDEX_WIDTH, y + 12, title)
        draw_scale(sheet, x + width, y + 12, DIVERGING_COLOURS, f"−{limit:g}", f"+{limit:g}")
        panel.draw(sheet, x, y + _HEADING_HEIGHT)
    sheet.caption = (
        f"Each picture is one {'class' if are_classes else 'unit'}'s column of {layer.weights}: a bright pixel raises "
        "its sum where the picture is orange, and lowers it where it is blue. " + _what_to_look_for(views)
    )
    if has_channels:
        sheet.caption += " Within a picture, the channels lie side by side."
    if isinstance(grid := panels[RAW], Mosaic):
        sheet.caption += grid.numbering()
    return sheet


def _what_to_look_for(views: dict[str, Array]) -> str:
    if CHANGE not in views:
        return "Look for strokes and blobs. Any static is probably left from the random start."
    start, learnt = (float(np.sqrt(np.mean(rows**2))) for rows in (views[RAW] - views[CHANGE], views[CHANGE]))
    if not learnt:
        return "Training did not change these weights at all."
    if start > learnt / 1.5:
        return (
            f"The random start (typical size {start:.2g}) blurs what was learnt ({learnt:.2g}), "
            "so look for strokes and blobs in the change."
        )
    return (
        f"What was learnt (typical size {learnt:.2g}) outweighs the start ({start:.2g}), "
        "so look for the same strokes and blobs in both."
    )


class _ClassGrid:
    """Takes a `Mosaic`'s place when there is no hidden layer, and so each picture has a class's name."""

    def __init__(self, tiles: Array, width: float, names: list[str]) -> None:
        self.tiles, self.names = tiles, names
        self.size = max(68.0, widest(names, 7))
        self.columns = int((width - INDEX_WIDTH) / self.size)
        self.height = math.ceil(len(names) / self.columns) * (self.size + LABEL_HEIGHT)

    def draw(self, sheet: Sheet, x: float, y: float) -> None:
        for row, first in enumerate(range(0, len(self.names), self.columns)):
            part, top = slice(first, first + self.columns), y + row * (self.size + LABEL_HEIGHT)
            draw_strip(sheet, x + INDEX_WIDTH, top, self.size, self.tiles[part], self.names[part])
