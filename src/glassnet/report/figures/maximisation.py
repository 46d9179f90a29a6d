"""What the deep layers look for, shown by images that were made to activate their units."""

from glassnet.analysis.maximisation import STEPS, maximising_inputs
from glassnet.analysis.units import first_member_end, hidden_layers, weighted_layers
from glassnet.model.model import Model
from glassnet.nn.network import Network
from glassnet.report.mosaic import ROOM, Grid, Panel, in_rows, sheet_of
from glassnet.report.needs import check_images, spaced
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import sample_tiles
from glassnet.report.wording import class_names, first_of, short

MOST_LAYERS, UNITS = 3, 10
MOST_MULTIPLY_ADDS = 60_000_000  # For one image. The figure costs about as much as 2,000 predictions.
MOST_PIXELS = 128 * 128 * 3


def _before_activation(network: Network, position: int, output_position: int) -> int:
    """The last position at which a layer's units are not yet bent, which is after any normalisation."""
    while position < output_position and network.bound_layers[position + 1].layer.kind == "normalisation":
        position += 1
    return position


@styled
def preferred_inputs(model: Model, any_size: bool = False) -> Sheet:
    """For the first units of some deep layers, and for the classes, the image that gradient ascent finds for each."""
    check_images(model)
    network = model.network
    if not any_size and (network.multiply_adds > MOST_MULTIPLY_ADDS or network.input_size > MOST_PIXELS):
        raise NothingToDraw("This figure is slow for so large a network. To draw it all the same, pass any_size=True.")
    starts = {layer.output_position: layer.position for layer in weighted_layers(network)}
    deep = [layer for layer in hidden_layers(network)[1:] if layer.output_position < first_member_end(network)]
    if not deep:
        raise NothingToDraw("This network has no second hidden layer. gn.plots.weights shows its first layer.")
    panels = []
    for layer in spaced(deep, MOST_LAYERS):
        position = _before_activation(network, starts[layer.output_position], layer.output_position)
        total = network.bound_layers[position].units
        names = list(map(str, range(min(UNITS, total))))
        title = f"{layer.name} ({layer.weights}): {first_of(len(names), total, layer.noun)}"
        panels.append(_panel(model, title, position, names))
    if model.task.has_class_logits:
        names = [short(name, 14) for name in class_names(model.classes[:UNITS])]
        title = "The output for each class" + (f": the first {UNITS}" if len(model.classes) > UNITS else "")
        panels.append(_panel(model, title, -1, names))
    sheet = sheet_of(in_rows(panels))
    sheet.caption = (
        f"These images are not data. Each began blank, and took {STEPS} steps up the gradient of one unit's output, "
        "with smoothing to keep noise out. Look for strokes or textures in the earlier layers, and for larger parts in "
        "the later ones."
    )
    if any(layer.noun == "filter" for layer in deep):
        sheet.caption += " A filter's pattern repeats, as it is judged by the mean of its map."
    return sheet


def _panel(model: Model, title: str, position: int, names: list[str]) -> Panel:
    images = maximising_inputs(model, position, range(len(names)))
    return Panel(title, Grid(sample_tiles(images, model.network.input_shape, images), ROOM, names, [""]))
