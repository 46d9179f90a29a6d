"""A last layer that reads flattened maps, whose weights are clearer as maps than as thousands of bars."""

from glassnet.analysis.units import WeightedLayer
from glassnet.compute import Array, Shape
from glassnet.display import dimensions
from glassnet.model.model import Model
from glassnet.report.figures.maps import CHANNELS_ACROSS, MAP_SIZE
from glassnet.report.mosaic import Grid
from glassnet.report.panels import ROOM, Panel, sheet_of
from glassnet.report.sheet import Sheet
from glassnet.report.tiles import colour_limit, signed_tiles
from glassnet.report.wording import class_names, first_of


def class_maps(model: Model, last: WeightedLayer, shape: Shape, shown: Array) -> Sheet:
    """A row for each of the classes at the positions `shown`, and a column for each channel of maps of this shape."""
    height, width, total = shape
    maps = model.parameters[last.weights].reshape(*shape, -1)[:, :, :CHANNELS_ACROSS, shown]
    limit, channels = colour_limit(maps), maps.shape[2]
    tiles = signed_tiles(maps.transpose(3, 2, 0, 1).reshape(-1, height, width), limit)
    key = f"Across: {first_of(channels, total, 'channel')}. Down: classes."
    grid = Grid(tiles, ROOM, range(channels), class_names(model.classes[shown]), MAP_SIZE, key)
    sheet = sheet_of([[Panel(f"Weights in {last.weights}, laid out as the {dimensions(shape)} maps", grid, limit)]])
    sheet.caption = (
        "The last layer reads the maps directly, so each class has a weight for every place in every channel. A high "
        "value in that channel raises the class's score where the picture is orange, and lowers it where it is blue. "
        "Look down a column for classes that want the same feature in different places. Any static is probably left "
        "from the random start."
    )
    return sheet
