"""The filters of convolutions as pictures."""

from glassnet.analysis.units import WeightedLayer
from glassnet.compute import Array
from glassnet.display import dimensions
from glassnet.model.model import Model
from glassnet.report.mosaic import ROOM, Grid, Mosaic, Panel, in_rows, sheet_of
from glassnet.report.needs import checked_convolutions
from glassnet.report.sheet import Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import colour_limit, signed_tiles, weight_key, weight_tiles
from glassnet.report.weight_views import RAW, SIDE_BY_SIDE, filter_views, what_to_look_for
from glassnet.report.wording import first_of

MOST_FILTERS, MOST_CHANNELS = 32, 8
_KERNEL_SIZE = 30  # Points.
_GAP = 0.22  # Windows have no background to tell them apart, so they need a wide one.


@styled
def filters(model: Model) -> Sheet:
    """The first convolution's filters, as they are and as their change since the start, and part of each later one."""
    first, *later = checked_convolutions(model)
    views = filter_views(model, first.weights)
    count, _, _, channels = views[RAW].shape
    is_whole = channels in (1, 3)  # Whether one picture can show all of a filter.
    across = len(views) if is_whole and count in SIDE_BY_SIDE else 1
    panels = []
    for view, kernels in views.items():
        title = _title(1, first, kernels) if view == RAW else view
        panels.append(_whole(title, kernels, ROOM / across) if is_whole else _by_channel(title, kernels))
    rows = in_rows(panels, across)
    for number, layer in enumerate(later, 2):
        kernels = filter_views(model, layer.weights)[RAW]
        rows.append([_by_channel(_title(number, layer, kernels), kernels)])
    sheet = sheet_of(rows)
    sheet.caption = "A filter is a small window of weights that slides over the image. " + _how_to_read(channels)
    sheet.caption += what_to_look_for(views, "edges and colour contrasts" if channels == 3 else "edges and spots")
    if isinstance(grid := panels[0].drawing, Mosaic):
        sheet.caption += grid.numbering("filter")
    if later:
        sheet.caption += (
            " A later filter reads the feature maps before it, and not pixels, so it is a column of windows, one for "
            "each channel: orange where it likes that channel's feature, and blue where it dislikes it."
        )
    return sheet


def _title(number: int, layer: WeightedLayer, kernels: Array) -> str:
    return f"Convolution {number} ({layer.weights}): {dimensions(kernels.shape[1:3])} filters"


def _whole(title: str, kernels: Array, width: float) -> Panel:
    limit = colour_limit(kernels)
    colours, _ = weight_key(kernels.shape[3])
    return Panel(title, Mosaic(weight_tiles(kernels, limit), width, gap=_GAP), limit, colours)


def _by_channel(title: str, kernels: Array) -> Panel:
    """A column for each filter, and a row for each channel that it reads."""
    shown = kernels[:MOST_FILTERS, :, :, :MOST_CHANNELS]
    count, height, width, channels = shown.shape
    limit = colour_limit(shown)
    tiles = signed_tiles(shown.transpose(3, 0, 1, 2).reshape(-1, height, width), limit)
    key = f"Across: {first_of(count, len(kernels), 'filter')}. Down: {first_of(channels, kernels.shape[3], 'channel')}."
    return Panel(title, Grid(tiles, ROOM, range(count), range(channels), _KERNEL_SIZE, key, _GAP), limit)


def _how_to_read(channels: int) -> str:
    if channels == 3:
        return (
            "In the first convolution, each picture shows a filter's weights for red, green and blue as those colours, "
            "with mid-grey for zero, so a patch that looks like the picture raises the filter's sum. "
        )
    return (
        f"In the first convolution, each {'picture' if channels == 1 else 'column'} is a filter: a bright pixel raises "
        "its sum where the picture is orange, and lowers it where it is blue. "
    )
