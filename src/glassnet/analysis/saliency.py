"""Where in a photo a network looked: Grad-CAM for convolutions, and the class token's attention for a transformer."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute import Array, Samples
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.attention import DotProductAttention
from glassnet.nn.network import Network
from glassnet.nn.vision import ClassToken


class Saliency(NamedTuple):
    maps: Array  # (n, down, across), each from 0 to 1, and coarser than the photo.
    is_attention: bool


def saliency_maps(model: Model, inputs: Any) -> Saliency:
    model = model.whole
    layers = model.network.bound_layers
    grids = [
        place for place, bound in enumerate(layers) if len(shape := bound.output_shape) == 3 and min(shape[:2]) > 1
    ]
    attending = [place for place, bound in enumerate(layers) if isinstance(bound.layer, DotProductAttention)]
    has_token = any(isinstance(bound.layer, ClassToken) for bound in layers)
    if not grids or (attending and not has_token):
        raise InputError("Only a convolutional network, or a transformer with a class token, shows where it looked.")
    query = _attention(attending[-1]) if attending else _grad_cam(grids[-1])
    photos = model.stored(inputs)  # One at a time, as a batch's program takes longer to compile than these to run.
    rows = (model.rows(photos[place : place + 1]) for place in range(len(photos)))
    maps = np.vstack([inference.predict(model.network, query, each).results[0] for each in rows])
    maps = maps.reshape(len(maps), *layers[grids[-1]].output_shape[:2])
    return Saliency(maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-30), bool(attending))


@cache
def _grad_cam(position: int) -> inference.Query:
    """Selvaraju and others (2017): the last feature maps, each weighted by its mean effect on the largest output."""

    def query(network: Network, samples: Samples) -> list[Any]:
        forward = inference.Pass(network, samples, wanted=["X"])
        Z = forward.Z
        # An only output answers no, or a low value, by being negative.
        forward.backward(dZ=np.sign(Z) if Z.shape[1] == 1 else np.where(Z.max(axis=1, keepdims=True) <= Z, 1.0, 0.0))
        A, dA = (forward.at_layers(name)[position] for name in ("Y", "dY"))
        weights = dA.mean(axis=1).mean(axis=1)
        return [np.maximum((A * weights[:, None, None]).sum(axis=3), 0).reshape(len(Z), -1)]

    return query


@cache
def _attention(position: int) -> inference.Query:
    """What the class token gives to each patch in the last block, as a mean over the heads (Caron and others, 2021)."""

    def query(network: Network, samples: Samples) -> list[Any]:
        layer: Any = network.bound_layers[position].layer
        X = inference.Pass(network, samples).at_layers("X")[position]
        Q, K, _ = layer.queries_keys_values(X, np.arange(X.shape[1]), lambda A: A)
        return [layer.weights(Q[:, :, :1], K, np.arange(1)).mean(axis=1)[:, 0, 1:]]

    return query
