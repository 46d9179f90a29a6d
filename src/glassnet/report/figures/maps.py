"""Feature maps: each convolution's output for real images."""

import numpy as np
from numpy.typing import ArrayLike

from glassnet.analysis.images import takes_images
from glassnet.analysis.units import WeightedLayer
from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.display import dimensions
from glassnet.model.model import Model
from glassnet.report.mosaic import ROOM, Grid, Panel, Strips, in_rows, sheet_of
from glassnet.report.needs import checked_convolutions, sample_rows
from glassnet.report.sheet import Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import colour_limit, sample_tiles, signed_tiles
from glassnet.report.wording import first_of

MOST_IMAGES = 8
CHANNELS_ACROSS = 16
MAP_SIZE = 56  # Points, at most.


@styled
def feature_maps(model: Model, images: Split | ArrayLike, channels: int = CHANNELS_ACROSS) -> Sheet:
    """One image or a few, and the first `channels` maps of each convolution, after its activation and pooling."""
    check_count("channels", channels)
    found, given, shape = checked_convolutions(model), sample_rows(model, images), model.network.input_shape
    inputs = given[:MOST_IMAGES]
    outputs = model.outputs(inputs)
    panels = []
    if takes_images(model):
        strip = Strips(MAP_SIZE, (sample_tiles(inputs, shape, inputs), _letters(len(inputs))))
        panels.append(Panel(f"Input: {dimensions(shape)}", strip))
    for number, layer in enumerate(found, 1):
        maps = outputs[layer.output_position]
        limit = colour_limit(maps[..., :channels])
        panels.append(Panel(_title(model, number, layer), _Maps(maps, channels, limit), limit))
    sheet = sheet_of(in_rows(panels))
    sheet.caption = (
        "A feature map is one filter's answer at each place in an image: orange is positive, pale is zero and blue is "
        "negative. Each row is one image and each column one filter, or channel. Look for what a channel picks out, "
        "such as edges in one direction. A blank map means that it gives little or nothing for this image."
    )
    if len(found) > 1:
        sheet.caption += " Later maps are made from earlier ones, and tend to look less like the image."
    if len(inputs) < len(given):
        sheet.caption += f" These are {first_of(len(inputs), len(given), 'image')}."
    return sheet


def _title(model: Model, number: int, layer: WeightedLayer) -> str:
    chain = model.network.bound_layers[layer.position : layer.output_position + 1]
    steps = [f"Convolution {number}", *(type(bound.layer).__name__ for bound in chain[1:])]
    return f"{' → '.join(steps)}: {dimensions(chain[-1].output_shape)}"


def _letters(count: int) -> list[str]:
    """Images go by letters, as numbers stand for channels."""
    return [chr(ord("A") + place) for place in range(count)]


class _Maps:
    """A row for each image and a column for each channel. Channels that do not fit go on in another grid below."""

    def __init__(self, maps: Array, channels: int, limit: float) -> None:
        count, height, width, total = maps.shape
        shown = min(channels, total)
        self.grids: list[Grid] = []
        for part in np.split(np.arange(shown), range(CHANNELS_ACROSS, shown, CHANNELS_ACROSS)):
            tiles = signed_tiles(maps[..., part].transpose(0, 3, 1, 2).reshape(-1, height, width), limit)
            key = f"Across: {first_of(shown, total, 'channel')}." if part[-1] + 1 == shown < total else ""
            size = self.grids[0].down if self.grids else MAP_SIZE
            self.grids.append(Grid(tiles, ROOM, part.tolist(), _letters(count), size, key))
        self.height = sum(grid.height for grid in self.grids)

    def draw(self, sheet: Sheet, x: float, y: float) -> None:
        for grid in self.grids:
            grid.draw(sheet, x, y)
            y += grid.height
