"""What the architectures for photographs share: their preprocessing, their class names and PyTorch's layouts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.data.scaling import Scaling
from glassnet.data.schema import Schema
from glassnet.errors import InputError
from glassnet.model.assembly import numbered
from glassnet.model.model import Model
from glassnet.model.pretrained.source import Source
from glassnet.nn.dense import Dense
from glassnet.nn.layer import Layer
from glassnet.nn.network import Network
from glassnet.nn.vision import Scale
from glassnet.tasks.classification import Classification
from glassnet.tasks.regression import Regression

PREPROCESSOR = "preprocessor_config.json"
WHITE = 255.0
_UNCROPPED_FROM = 384  # From this size on, ConvNeXt's preprocessing, which the ResNets use, stretches a photo.
_BICUBIC = 3  # As Pillow numbers its filters.
_SUPPORTED = {"resample": (_BICUBIC,), "do_resize": (True,), "do_rescale": (True,)}

Weights = Mapping[str, Array]


class Preprocessing(NamedTuple):
    side: int
    crop: float  # As in `Schema`.
    mean: Array  # Of each colour, on a scale of 0 to 1.
    deviation: Array


def preprocessing(source: Source) -> Preprocessing:
    settings = source.settings(PREPROCESSOR)
    source.check_supported(settings, _SUPPORTED)
    side = _side(settings["size"])
    if settings.get("do_center_crop") and "crop_size" in settings:
        side, resized = _side(settings["crop_size"]), side
    else:
        resized = int(side / settings.get("crop_pct", 1))
    if resized < side or (side >= _UNCROPPED_FROM and "crop_pct" in settings):
        raise InputError(f"{source.name} pads or stretches its photos. glassnet imports only models that crop them.")
    mean, deviation = (settings["image_mean"], settings["image_std"]) if settings.get("do_normalize", True) else (0, 1)
    return Preprocessing(side, side / resized, np.broadcast_to(mean, 3), np.broadcast_to(deviation, 3))


def _side(size: Any) -> int:
    return int(size if isinstance(size, int) else size.get("shortest_edge") or size["height"])


def convolution(weights: Weights, name: str) -> dict[str, Array]:
    """PyTorch keeps filters as (filters, channels, height, width)."""
    bias = {"b": weights[f"{name}.bias"]} if f"{name}.bias" in weights else {}
    return {"W": weights[f"{name}.weight"].transpose(2, 3, 1, 0), **bias}


def linear(weights: Weights, *names: str) -> dict[str, Array]:
    """PyTorch keeps a matrix as (units, inputs). Several layers on one input become one, with their units in a row."""
    W, b = ([weights[f"{name}.{part}"] for name in names] for part in ("weight", "bias"))
    return {"W": (np.concatenate(W) if len(W) > 1 else W[0]).T, "b": np.concatenate(b)}


def photo_model(
    source: Source,
    steps: Preprocessing,
    layers: Sequence[Layer],
    arrays: Iterable[Weights],
    classifier: Weights | None,
) -> Model:
    """`layers` turn standardised colours into features. With no `classifier`, those features are the answers."""
    layers = [Scale(), *layers]
    arrays = [{"gamma": 1 / steps.deviation, "beta": -steps.mean / steps.deviation}, *arrays]
    if classifier:
        layers.append(Dense(len(classifier["b"])))
        arrays.append(classifier)
    loss = (Classification if classifier else Regression).default_loss
    network = Network(layers, (steps.side, steps.side, 3), loss, values=numbered(arrays))
    count = network.output_size
    if classifier:
        task: Any = Classification(_class_names(source.config.get("id2label", {}), count))
    else:
        task = Regression.unscaled(count, tuple(f"feature {number + 1}" for number in range(count)))
    schema = Schema(white=WHITE, crop=steps.crop, has_classes=bool(classifier), labels_are_text=bool(classifier))
    return Model(network, task, Scaling(WHITE, is_pixels=True), schema=schema)


def _class_names(by_number: Mapping[str, str], count: int) -> Array:
    """ImageNet has a crane that flies and one that lifts, so a name that comes again gets a number."""
    seen: Counter[str] = Counter()
    names = []
    for number in range(count):
        name = str(by_number.get(str(number), f"LABEL_{number}"))
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return np.array(names)
