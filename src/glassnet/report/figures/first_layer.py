"""The first layer's weights as pictures."""

import math

import numpy as np

from glassnet.analysis.convolutions import stages
from glassnet.analysis.images import as_images, is_image
from glassnet.analysis.units import UnitLayer, class_layer, unit_layers
from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.report.mosaic import INDEX_WIDTH, LABEL_HEIGHT, Mosaic, draw_strip
from glassnet.report.panels import ROOM, Panel, in_rows, sheet_of
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import colour_limit, weight_key, weight_tiles
from glassnet.report.wording import class_names, widest

RAW, CHANGE = "Weights", "Change since the start"
SIDE_BY_SIDE = range(21, 161)  # Fewer units make two long rows, and more need the whole width.


def check_images(model: Model) -> None:
    if not is_image(shape := model.network.input_shape):
        raise NothingToDraw(
            f"Units have pictures only when the inputs are images, and these have the shape {shape}. "
            "If they are flattened images, train on them in their own shape."
        )


def pixel_layer(model: Model) -> UnitLayer:
    """The layer whose units have a weight for each pixel."""
    check_images(model)
    layer = next((each for each in unit_layers(model.network) if each.sees_inputs), None)
    if layer is None:
        hint = " gn.plots.filters shows its convolutions." if stages(model.network) else ""
        raise NothingToDraw(
            f"No layer of this network has a weight for each pixel, so there are no such pictures.{hint}"
        )
    return layer


def weight_views(model: Model, name: str) -> dict[str, Array]:
    """These weights and, if their start is known, their change since then. Units or filters are the first axis."""
    now = model.parameters[name]
    views = {RAW: now} | ({CHANGE: now - model.start[name]} if name in model.start else {})
    return {title: np.moveaxis(view, -1, 0) for title, view in views.items()}


@styled()
def weights(model: Model) -> Sheet:
    """Each first-layer unit's weights as a picture: as they are, and as their change since the start."""
    layer = pixel_layer(model)
    views, shape = weight_views(model, layer.weights), model.network.input_shape
    are_classes = layer == class_layer(model.network) and not model.is_regression
    is_wide, (colours, reading) = as_images(views[RAW], shape).shape[3] in (2, 4), weight_key(shape)
    across = len(views) if len(views[RAW]) in SIDE_BY_SIDE and not (are_classes or is_wide) else 1
    panels, width = [], ROOM / across
    for title, rows in views.items():
        tiles = weight_tiles(rows, shape, limit := colour_limit(rows))
        drawing = _ClassGrid(tiles, width, class_names(model.classes)) if are_classes else Mosaic(tiles, width)
        panels.append(Panel(title, drawing, limit, colours))
    sheet = sheet_of(in_rows(panels, across))
    sheet.caption = (
        f"Each picture is one {'class' if are_classes else 'unit'}'s column of {layer.weights}. {reading} "
        + what_to_look_for(views, "strokes and blobs")
    )
    if isinstance(grid := panels[0].drawing, Mosaic):
        sheet.caption += grid.numbering()
    return sheet


def what_to_look_for(views: dict[str, Array], shapes: str) -> str:
    if CHANGE not in views:
        return f"Look for {shapes}. Any static is probably left from the random start."
    start, learnt = (float(np.sqrt(np.mean(rows**2))) for rows in (views[RAW] - views[CHANGE], views[CHANGE]))
    if not learnt:
        return "Training did not change these weights at all."
    if start > learnt / 1.5:
        return (
            f"The random start (typical size {start:.2g}) blurs what was learnt ({learnt:.2g}), "
            f"so look for {shapes} in the change."
        )
    return (
        f"What was learnt (typical size {learnt:.2g}) outweighs the start ({start:.2g}), "
        f"so look for the same {shapes} in both."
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
