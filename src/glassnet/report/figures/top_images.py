"""The images that activate each unit or filter most."""

import numpy as np
from numpy.typing import ArrayLike

from glassnet.analysis.excitement import top_samples
from glassnet.analysis.units import hidden_layers
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.report.mosaic import ROOM, Grid, Panel, in_rows, sheet_of
from glassnet.report.needs import check_images, probe_inputs, spaced
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import SMALL_PIXELS, sample_tiles
from glassnet.report.wording import first_of

MOST_LAYERS, UNITS, IMAGES, MOST_SAMPLES = 3, 20, 4, 2000
_SIZE = 36  # Points, at most.


@styled
def top_images(model: Model, samples: Split | ArrayLike) -> Sheet:
    """For the first units or filters of each hidden layer, the images among the `samples` that activate each most."""
    check_images(model)
    layers, inputs, panels = hidden_layers(model.network), probe_inputs(model, samples, MOST_SAMPLES), []
    for layer in spaced(layers, MOST_LAYERS):
        found = top_samples(model, inputs, layer.output_position, IMAGES)
        responsive = [unit for unit, best in enumerate(found) if len(best)]
        if not (shown := responsive[:UNITS]):
            continue
        numbers = np.full((IMAGES, len(shown)), -1)  # Fewer samples than that may activate a unit.
        for column, unit in enumerate(shown):
            numbers[: len(found[unit]), column] = found[unit]
        tiles = sample_tiles(inputs[numbers.ravel()], model.network.input_shape, inputs, SMALL_PIXELS)
        tiles[numbers.ravel() < 0] = 0
        title = f"{layer.name} ({layer.weights}): {first_of(len(shown), len(responsive), f'responsive {layer.noun}')}"
        panels.append(Panel(title, Grid(tiles, ROOM, shown, [""] * IMAGES, _SIZE)))
    if not panels:
        raise NothingToDraw("This network has no hidden units, or none whose output depends on the image.")
    sheet = sheet_of(in_rows(panels))
    sheet.caption = (
        f"Under each number are the {IMAGES} images, out of {len(inputs):,}, that activate it most. Look for what a "
        "column's images share: often a stroke or a patch in an early layer, and a whole class in a late one."
    )
    if any(layer.noun == "filter" for layer in layers):
        sheet.caption += " A filter is judged by the mean of its map."
    if len(layers) > MOST_LAYERS:
        sheet.caption += f" These are {MOST_LAYERS} of the {len(layers)} hidden layers."
    return sheet
