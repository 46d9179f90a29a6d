"""Units whose weights are not pictures, shown by the images that activate them."""

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from glassnet.analysis.excitement import TopActivations, top_activations
from glassnet.analysis.units import class_layer, convolutions, unit_layers
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.display import counted
from glassnet.model.model import Model
from glassnet.report.mosaic import ROOM, Mosaic, Panel, in_rows, sheet_of
from glassnet.report.needs import check_images, probe_inputs
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import MUTED, styled
from glassnet.report.tiles import SMALL_PIXELS, sample_tiles

MOST_AVERAGED = 50


def mean_tiles(model: Model, inputs: Array, position: int) -> tuple[Array, TopActivations]:
    """A tile for each output of the layer at `position`. A unit that no image activates gets an empty, faint square."""
    found = top_activations(model, inputs, position, _averaged(inputs))
    tiles = sample_tiles(found.means, model.network.input_shape, inputs, SMALL_PIXELS)
    tiles[found.counts == 0] = np.rint(255 * to_rgba_array(MUTED, alpha=0.15))
    return tiles, found


def describe_means(inputs: Array) -> str:
    count = _averaged(inputs)
    if count == 1:
        return f"the image, out of {len(inputs):,}, that activates it most"
    return f"the mean of the {count} images, out of {len(inputs):,}, that activate it most"


def _averaged(inputs: Array) -> int:
    """A large share of the samples would give every unit the same picture."""
    return max(1, min(MOST_AVERAGED, len(inputs) // 20))


@styled
def deeper_units(model: Model, samples: Split | ArrayLike) -> Sheet:
    """Each hidden dense unit that does not see pixels, as the mean of the `samples` that activate it most."""
    check_images(model)
    hidden = [layer for layer in unit_layers(model.network) if layer != class_layer(model.network)]
    has_convolutions = bool(convolutions(model.network))
    deeper = {number: layer for number, layer in enumerate(hidden, 1) if not layer.sees_inputs}
    if not deeper and has_convolutions:
        raise NothingToDraw("This network has no hidden dense layer. gn.plots.feature_maps shows its convolutions.")
    if not deeper:
        raise NothingToDraw("This network has no second hidden layer. gn.plots.weights shows its first layer.")
    inputs = probe_inputs(model, samples)
    panels, dead, rare = {}, 0, 0
    for number, layer in deeper.items():
        tiles, found = mean_tiles(model, inputs, layer.output_position)
        title = f"Dense layer {number} ({layer.weights})" if has_convolutions else f"Hidden layer {number}"
        title += f": {counted(len(tiles), 'unit')}"
        if found.dead.any():
            title += f", {found.dead.sum():,} dead"
        panels[title] = Mosaic(tiles, ROOM, fewest_columns=20 if len(tiles) > 40 else 10)
        dead += int(found.dead.sum())
        rare += int(np.count_nonzero(~found.dead & (found.counts < _averaged(inputs))))
    sheet = sheet_of(in_rows([Panel(title, mosaic) for title, mosaic in panels.items()]))
    sheet.caption = (
        f"A deeper unit never sees pixels, so its picture is {describe_means(inputs)}. "
        "Look for sharp pictures, of units that answer to one shape, and blurred ones, of units that answer to several."
    )
    if has_convolutions:
        sheet.caption += " A unit that finds its shape anywhere in the image is blurred too."
    if rare:
        sheet.caption += f" For {counted(rare, 'unit')}, fewer images than that have any effect, and only those count."
    if dead:
        sheet.caption += (
            " A dead unit fires for none of these images, and its square is empty. Some are usual with ReLUs."
        )
    sheet.caption += max(panels.values(), key=lambda mosaic: len(mosaic.rows)).numbering()
    return sheet
