"""The last layer's weights for each class, as bars or as feature maps."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glassnet.analysis.excitement import class_effects, class_means, top_units
from glassnet.analysis.images import takes_images
from glassnet.analysis.responses import dead_units
from glassnet.analysis.units import WeightedLayer, class_layer, maps_before, unit_layers
from glassnet.checks import check_count
from glassnet.compute import Array, Shape
from glassnet.data.split import Split
from glassnet.display import counted, dimensions
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.report.axes import round_ticks
from glassnet.report.figures.deeper import describe_means, mean_tiles
from glassnet.report.figures.maps import CHANNELS_ACROSS, MAP_SIZE
from glassnet.report.mosaic import ROOM, Grid, Panel, draw_strip, sheet_of
from glassnet.report.needs import probe_inputs
from glassnet.report.sheet import MARGIN, WIDTH, NothingToDraw, Sheet
from glassnet.report.style import BLUE, ORANGE, RULE, styled
from glassnet.report.tiles import SMALL_PIXELS, colour_limit, signed_tiles, thinned, weight_tiles
from glassnet.report.weight_views import CHANGE, RAW, unit_views
from glassnet.report.wording import class_names, first_of, fitted, widest
from glassnet.tasks.classification import class_numbers

TOP_UNITS, MOST_CLASSES = 4, 30
_TILE, _PITCH, _TOP, _CHART_HEIGHT = 42, 64, 28, 46  # Points.
_STRIP = TOP_UNITS * _TILE + 12


class _Units(NamedTuple):
    """What is known about the units that feed the last layer."""

    tiles: Array | None = None
    dead: Array | None = None
    picture: str = ""  # What a tile shows, in words.
    names: Sequence[str] = ()  # Of a table's inputs.
    means: Array | None = None  # Each one's mean output for each class, as (classes, units).


@styled
def class_units(model: Model, samples: Split | ArrayLike | None = None, classes: Sequence[Any] | None = None) -> Sheet:
    """For each class, its column of the last weights, beside the units that it likes and dislikes most.

    `samples` reveal dead units, and make the pictures of units past the first layer. `classes` picks some by label.
    If the last layer reads flattened feature maps, each class's weights are drawn as maps instead.
    """
    last = class_layer(model.network)
    if last is None or not model.task.has_class_logits:
        raise NothingToDraw("This network does not end with a layer that has a column of weights for each class.")
    if last.sees_inputs and takes_images(model):
        raise NothingToDraw("This network has no hidden units. gn.plots.weights shows each class's own picture.")
    shown = np.arange(len(model.classes))[:MOST_CLASSES]
    if classes is not None:
        shown = class_numbers(np.atleast_1d(np.asarray(classes)), model.classes)
        check_count("The number of classes", len(shown))
    maps = None if last.sees_inputs else maps_before(model.network, last.position)
    if maps and math.prod(maps) == len(model.parameters[last.weights]) > maps[2]:
        sheet = _class_maps(model, last, maps, shown)
    elif last.sees_inputs:
        sheet = _class_bars(model, last, shown, _Units(names=model.encoder.input_names), "input")
    else:
        sheet = _class_bars(model, last, shown, _units_before(model, last, samples), "channel" if maps else "unit")
        if maps:
            sheet.caption += " Each channel of the last feature maps gives one value for the whole image."
    if classes is None and len(shown) < len(model.classes):
        sheet.caption += f" These are the first {len(shown)} of the {len(model.classes):,} classes."
    return sheet


def _class_bars(model: Model, last: WeightedLayer, shown: Array, units: _Units, noun: str) -> Sheet:
    matrix, names = model.parameters[last.weights], class_names(model.classes[shown])
    limit = float(np.abs(matrix).max()) or 1.0
    left, likes = MARGIN + widest(names, 10) + 44, WIDTH - 2 * _STRIP + MARGIN
    sheet = Sheet(_TOP + _PITCH * len(shown))
    sheet.heading(left, 12, f"Weights in {last.weights}, by {noun} number")
    sheet.write(likes, 12, "Likes most", 10, ORANGE, weight="bold")
    sheet.write(likes + _STRIP, 12, "Dislikes most", 10, BLUE, weight="bold")
    for row, (number, name) in enumerate(zip(shown, names, strict=True)):
        y, column = _TOP + row * _PITCH, matrix[:, number]
        sheet.heading(MARGIN, y + _CHART_HEIGHT / 2, name)
        _draw_bars(sheet, left, y, likes - left - 20, column, limit)
        ranked = top_units(
            column if units.means is None else class_effects(column, units.means, number), TOP_UNITS, units.dead
        )
        for x, chosen in zip((likes, likes + _STRIP), ranked, strict=True):
            if not len(chosen):
                sheet.note(x, y + _CHART_HEIGHT / 2, "none")
            elif units.names:
                for line, unit in enumerate(chosen):
                    sheet.write(x, y + 6 + 11 * line, fitted(units.names[unit], _STRIP, 8), 8)
            elif units.tiles is None:
                sheet.write(x, y + _CHART_HEIGHT / 2, f"{noun} {', '.join(map(str, chosen))}")
            else:
                draw_strip(sheet, x, y + 2, _TILE, units.tiles[chosen], [str(unit) for unit in chosen])
    sheet.caption = _caption(units, noun)
    return sheet


def _units_before(model: Model, last: WeightedLayer, samples: Split | ArrayLike | None) -> _Units:
    position = last.position - 1
    inputs = None if samples is None else probe_inputs(model, samples)
    first = unit_layers(model.network)[0]
    if takes_images(model) and not (first.sees_inputs and first.output_position == position):
        if inputs is None:
            raise InputError(
                "The pictures of a deeper layer's units are made from images. "
                "Pass some: gn.plots.class_units(model, dataset.test)."
            )
        tiles, found = mean_tiles(model, inputs, position)
        means = None
        if isinstance(samples, Split):
            means = class_means(model, samples.for_task(model.task).some(len(inputs)), position)
        return _Units(tiles, found.dead, describe_means(inputs), means=means)
    dead = None if inputs is None else dead_units(model, inputs, position)
    if not takes_images(model):
        return _Units(dead=dead)
    views = unit_views(model)
    pictures = thinned(views.get(CHANGE, views[RAW]), SMALL_PIXELS)
    picture = "the change in its weights since the start" if CHANGE in views else "its weights"
    return _Units(weight_tiles(pictures, colour_limit(pictures)), dead, picture)


def _draw_bars(sheet: Sheet, x: float, y: float, width: float, column: Array, limit: float) -> None:
    """All the bars of one sign are a single outline, as thousands of rectangles would be slow to draw."""
    pitch, zero = width / len(column), y + _CHART_HEIGHT / 2
    middles = x + pitch * (np.arange(len(column)) + 0.5)
    half = max(0.4 * pitch, 0.2)
    ticks = round_ticks(6, integer=True).tick_values(0, max(len(column) - 1, 1))
    marked = [int(tick) for tick in ticks if 0 <= tick < len(column)]
    sheet.boxes(middles[marked] - 0.25, y, 0.5, _CHART_HEIGHT, RULE)
    sheet.boxes(x, zero - 0.25, width, 0.5, RULE)
    for chosen, colour in ((column > 0, ORANGE), (column < 0, BLUE)):
        if chosen.any():
            across = middles[chosen, None] + half * np.array([-1, -1, 1, 1])
            down = zero - column[chosen, None] / limit * _CHART_HEIGHT / 2 * np.array([0, 1, 1, 0])
            sheet.outline(across.ravel(), down.ravel(), colour)
    for unit in marked:
        sheet.note(middles[unit], y + _CHART_HEIGHT + 5, str(unit), 6.5, ha="center")
    sheet.note(x - 4, y + 3, f"+{limit:.2g}", 6.5, ha="right")
    sheet.note(x - 4, y + _CHART_HEIGHT - 3, f"−{limit:.2g}", 6.5, ha="right")


def _caption(units: _Units, noun: str) -> str:
    text = f"When the value of one {noun} rises, an orange bar raises the class's score and a blue bar lowers it. "
    if units.tiles is None:
        text += f"Look for {noun}s that one class likes and another dislikes: they tell the two apart."
    else:
        text += (
            f"Look for the class's own shapes among the {noun}s that it likes, and its rivals' among those that it "
            f"dislikes. A {noun}'s picture is {units.picture}, and its number is below."
        )
    if units.means is not None:
        text += (
            " They are ranked by weight times mean output: on the class's own images, or for dislikes on the others."
        )
    if units.dead is not None and units.dead.any():
        dead = counted(int(units.dead.sum()), f"dead {noun}")
        text += f" Likes and dislikes leave out {dead}, which fired for none of the samples tried."
    return text


def _class_maps(model: Model, last: WeightedLayer, shape: Shape, shown: Array) -> Sheet:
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
