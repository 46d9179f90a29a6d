"""ResNet (He and others, 2016), in version 1.5, where a bottleneck's 3 × 3 convolution has the stride."""

from collections.abc import Iterator, Mapping
from typing import Any

from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.model.pretrained.photos import Weights, convolution, linear, photo_model, preprocessing
from glassnet.model.pretrained.source import Source
from glassnet.nn.activations import ReLU
from glassnet.nn.containers import Residual, Sequential
from glassnet.nn.convolution import Conv
from glassnet.nn.layer import Layer
from glassnet.nn.normalisation import BatchNorm
from glassnet.nn.pooling import GlobalAvgPool, MaxPool

_SUPPORTED = {
    "hidden_act": ("relu",),
    "layer_type": ("bottleneck", "basic"),
    "downsample_in_first_stage": (False,),
    "downsample_in_bottleneck": (False,),
    "num_channels": (3,),
}


def build(source: Source) -> Model:
    source.check_supported(source.config, _SUPPORTED)
    steps, layers = preprocessing(source), _layers(source.config)
    weights = {name.removeprefix("resnet."): array for name, array in source.weights().items()}
    classifier = linear(weights, "classifier.1") if "classifier.1.weight" in weights else None
    return photo_model(source, steps, layers, _arrays(weights, source.config), classifier)


def _is_basic(config: Mapping[str, Any]) -> bool:
    return config.get("layer_type") == "basic"


def _layers(config: Mapping[str, Any]) -> list[Layer]:
    channels = config["embedding_size"]
    layers: list[Layer] = [*_conv(channels, 7, stride=2), ReLU(), MaxPool(3, stride=2, padding=1)]
    for stage, (depth, width) in enumerate(zip(config["depths"], config["hidden_sizes"], strict=True)):
        for number in range(depth):
            stride = 2 if stage > 0 and number == 0 else 1
            if _is_basic(config):
                body = [*_conv(width, 3, stride), ReLU(), *_conv(width, 3)]
            else:
                body = [*_conv(width // 4, 1), ReLU(), *_conv(width // 4, 3, stride), ReLU(), *_conv(width, 1)]
            shortcut = _conv(width, 1, stride) if stride > 1 or width != channels else None
            layers.append(Sequential(Residual(*body, shortcut=shortcut), ReLU()))
            channels = width
    return [*layers, GlobalAvgPool()]


def _conv(filters: int, size: int, stride: int = 1) -> list[Layer]:
    return [Conv(filters, size, stride, padding=size // 2, bias=False), BatchNorm()]


def _arrays(weights: Weights, config: Mapping[str, Any]) -> Iterator[dict[str, Array]]:
    """Those of each layer that has its own, in order."""
    names = ["embedder.embedder"]
    for stage, depth in enumerate(config["depths"]):
        for block in (f"encoder.stages.{stage}.layers.{number}" for number in range(depth)):
            names += [f"{block}.layer.{number}" for number in range(2 if _is_basic(config) else 3)]
            if f"{block}.shortcut.convolution.weight" in weights:
                names.append(f"{block}.shortcut")
    parts = {"gamma": "weight", "beta": "bias", "mean": "running_mean", "variance": "running_var"}
    for name in names:
        yield convolution(weights, f"{name}.convolution")
        yield {own: weights[f"{name}.normalization.{part}"] for own, part in parts.items()}
