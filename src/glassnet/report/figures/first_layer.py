"""The first layer's weights as pictures."""

from glassnet.analysis.units import class_layer
from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.report.mosaic import INDEX_WIDTH, ROOM, Mosaic, Panel, Strips, in_rows, sheet_of
from glassnet.report.needs import pixel_layer
from glassnet.report.sheet import Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import colour_limit, weight_key, weight_tiles
from glassnet.report.weight_views import RAW, SIDE_BY_SIDE, unit_views, what_to_look_for
from glassnet.report.wording import class_names, widest


@styled
def weights(model: Model) -> Sheet:
    """Each first-layer unit's weights as a picture: as they are, and as their change since the start."""
    layer, views = pixel_layer(model), unit_views(model)
    count, _, _, channels = views[RAW].shape
    are_classes = layer == class_layer(model.network) and model.task.has_class_logits
    across = len(views) if count in SIDE_BY_SIDE and channels in (1, 3) and not are_classes else 1
    colours, reading = weight_key(channels)
    panels = []
    for title, pictures in views.items():
        limit = colour_limit(pictures)
        tiles = weight_tiles(pictures, limit)
        drawing = _named(tiles, class_names(model.classes)) if are_classes else Mosaic(tiles, ROOM / across)
        panels.append(Panel(title, drawing, limit, colours))
    sheet = sheet_of(in_rows(panels, across))
    sheet.caption = (
        f"Each picture is one {'class' if are_classes else 'unit'}'s column of {layer.weights}. {reading} "
        + what_to_look_for(views, "strokes and blobs")
    )
    if isinstance(grid := panels[0].drawing, Mosaic):
        sheet.caption += grid.numbering()
    return sheet


def _named(tiles: Array, names: list[str]) -> Strips:
    size = max(68.0, widest(names, 7))
    across = int((ROOM - INDEX_WIDTH) / size)
    rows = [slice(first, first + across) for first in range(0, len(names), across)]
    return Strips(size, *((tiles[row], names[row]) for row in rows))
