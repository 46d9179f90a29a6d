"""What figures need of a model. Each of these raises NothingToDraw if the model lacks it."""

from glassnet.analysis.images import takes_images
from glassnet.analysis.units import WeightedLayer, convolutions, unit_layers
from glassnet.model.model import Model
from glassnet.report.sheet import NothingToDraw


def check_section(model: Model, name: str, advice: str = "") -> None:
    """That the figure of this name suits the model's task."""
    if name not in model.task.report_sections:
        raise NothingToDraw(
            f"gn.plots.{name} does not suit a {model.task.name} model of {model.task}. {advice}".strip()
        )


def check_images(model: Model) -> None:
    if not takes_images(model):
        shape = model.network.input_shape
        raise NothingToDraw(
            f"Units have pictures only when the inputs are images, and these have the shape {shape}. "
            "If they are flattened images, train on them in their own shape."
        )


def pixel_layer(model: Model) -> WeightedLayer:
    """The layer whose units have a weight for each pixel."""
    check_images(model)
    layer = next((each for each in unit_layers(model.network) if each.sees_inputs), None)
    if layer is None:
        hint = " gn.plots.filters shows its convolutions." if convolutions(model.network) else ""
        raise NothingToDraw(
            f"No layer of this network has a weight for each pixel, so there are no such pictures.{hint}"
        )
    return layer


def checked_convolutions(model: Model) -> list[WeightedLayer]:
    if not (found := convolutions(model.network)):
        raise NothingToDraw("This network has no convolution, so no filters or feature maps. Try gn.plots.weights.")
    return found
