"""DINOv2 (Oquab and others, 2023): a vision transformer that learnt its features from photographs with no labels."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.model.pretrained.photos import Weights, convolution, linear, photo_model, preprocessing
from glassnet.model.pretrained.source import Source
from glassnet.nn.attention import Attention
from glassnet.nn.containers import Repeat, Residual
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Linear
from glassnet.nn.embedding import Positions
from glassnet.nn.layer import Layer
from glassnet.nn.normalisation import LayerNorm
from glassnet.nn.reshaping import Reshape
from glassnet.nn.vision import ClassToken, ExactGELU, Scale, TokenPool

_SUPPORTED = {"hidden_act": ("gelu",), "qkv_bias": (True,), "use_swiglu_ffn": (False,), "num_channels": (3,)}
_CUBIC = -0.75  # The slope of PyTorch's bicubic kernel at 1.


def build(source: Source) -> Model:
    config = source.config
    source.check_supported(config, _SUPPORTED)
    steps = preprocessing(source)
    weights = {name.removeprefix("dinov2."): array for name, array in source.weights().items()}
    classifier = linear(weights, "classifier") if "classifier.weight" in weights else None
    arrays = _arrays(weights, config["num_hidden_layers"], steps.side // config["patch_size"])
    return photo_model(source, steps, [*_layers(config), TokenPool(mean=bool(classifier))], arrays, classifier)


def _layers(config: Mapping[str, Any]) -> list[Layer]:
    width, patch, norm = config["hidden_size"], config["patch_size"], LayerNorm(config.get("layer_norm_eps", 1e-6))
    inner = int(width * config.get("mlp_ratio", 4))
    attend = Residual(norm, Attention(width, config["num_attention_heads"]), Scale(bias=False))
    feed_forward = Residual(norm, Linear(inner), ExactGELU(), Linear(width), Scale(bias=False))
    return [
        Conv(width, patch, stride=patch),
        Reshape((-1, width)),
        ClassToken(),
        Positions(),
        Repeat(config["num_hidden_layers"], attend, feed_forward),
        norm,
    ]


def _arrays(weights: Weights, blocks: int, patches_across: int) -> Iterator[dict[str, Array]]:
    """Those of each layer that has its own, in order."""

    def norm(name: str) -> dict[str, Array]:
        return {"gamma": weights[f"{name}.weight"], "beta": weights[f"{name}.bias"]}

    yield convolution(weights, "embeddings.patch_embeddings.projection")
    yield {"token": weights["embeddings.cls_token"].ravel()}
    yield {"P": resized_positions(weights["embeddings.position_embeddings"][0], patches_across, patches_across)}
    for block in (f"encoder.layer.{number}" for number in range(blocks)):
        yield norm(f"{block}.norm1")
        yield linear(weights, *(f"{block}.attention.attention.{part}" for part in ("query", "key", "value")))
        yield linear(weights, f"{block}.attention.output.dense")
        yield {"gamma": weights[f"{block}.layer_scale1.lambda1"]}
        yield from (norm(f"{block}.norm2"), linear(weights, f"{block}.mlp.fc1"), linear(weights, f"{block}.mlp.fc2"))
        yield {"gamma": weights[f"{block}.layer_scale2.lambda1"]}
    yield norm("layernorm")


def resized_positions(P: Array, down: int, across: int, old_down: int = 0) -> Array:
    """The position vectors for another grid of patches. The first is the class token's. The old grid may be square."""
    grid = P[1:].reshape(old_down or math.isqrt(len(P) - 1), -1, P.shape[1])
    grid = np.tensordot(_bicubic(grid.shape[0], down), _bicubic(grid.shape[1], across) @ grid, axes=1)
    return np.vstack([P[:1], grid.reshape(-1, P.shape[1])])


def _bicubic(old: int, new: int) -> Array:
    """The matrix, (new, old), that resamples a line. Pillow's filter would smooth as it shrinks, and this does not."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    d = np.abs(taps - centres[:, None])
    shares = np.where(d <= 1, ((_CUBIC + 2) * d - (_CUBIC + 3)) * d**2 + 1, _CUBIC * (((d - 5) * d + 8) * d - 4))
    matrix = np.zeros((new, old))
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1).astype(int)), shares)
    return matrix
