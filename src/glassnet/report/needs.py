"""What figures need of a model, and the choice of the few samples that they have room or time for.

Each check raises NothingToDraw if the model lacks what it asks for.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from glassnet.analysis.images import takes_images
from glassnet.analysis.units import WeightedLayer, convolutions, unit_layers
from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.language import LanguageModel
from glassnet.model.model import Model
from glassnet.report.sheet import NothingToDraw
from glassnet.seeds import stream
from glassnet.tasks import Metrics

Kind = TypeVar("Kind")

FEWEST_SAMPLES, MOST_SAMPLES = 200, 10_000
MOST_MULTIPLY_ADDS = 20_000_000_000  # For one pass over the samples.


def check_section(model: Model, name: str, advice: str = "") -> None:
    """That the figure of this name suits the model's task."""
    if name not in model.task.report_sections:
        raise NothingToDraw(
            f"gn.plots.{name} does not suit a {model.task.name} model of {model.task}. {advice}".strip()
        )


def evaluation_of(kind: type[Kind], given: object, refusal: str) -> Kind:
    """What `model.evaluate` gave, if it is of this kind."""
    if not isinstance(given, Metrics):
        raise InputError(f"This figure takes what model.evaluate(dataset.test) gives, not a {type(given).__name__}.")
    if not isinstance(given, kind):
        raise NothingToDraw(refusal)
    return given


def language_model(model: Model) -> LanguageModel:
    if not isinstance(model, LanguageModel):
        raise NothingToDraw(f"This figure is for a model of text, and this one was trained to {model.task.aim}.")
    return model


def check_columns(model: Model) -> None:
    if not model.encoder.has_columns:
        raise NothingToDraw("Only a table has columns. gn.plots.attributions shows which pixels matter.")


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


def spaced(items: Sequence[Any], most: int) -> list[Any]:
    """At most so many, evenly spread from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]


def sample_rows(model: Model, samples: Split | ArrayLike) -> Array:
    rows = model.stored(samples.inputs if isinstance(samples, Split) else samples)
    check_count("The number of samples", len(rows))
    return rows


def probe_inputs(model: Model, samples: Split | ArrayLike, most: int = MOST_SAMPLES) -> Array:
    """The samples as rows, thinned if there are very many or the network is costly to run."""
    rows = sample_rows(model, samples)
    affordable = MOST_MULTIPLY_ADDS // max(model.network.multiply_adds, 1) // 100 * 100
    count = min(max(affordable, FEWEST_SAMPLES), most)
    if len(rows) <= count:
        return rows
    # At random, as every tenth sample could be all of one class.
    return rows[np.sort(stream(0, "probing").choice(len(rows), count, replace=False))]
