"""What all attacks share: a batch of images, and the ball of radius ε round each that it must stay in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.compute import Array, Layout, NamedArrays, Rows, Samples, jit, uniform
from glassnet.data.scaling import bounds_of
from glassnet.nn.inference import Pass
from glassnet.nn.intervals import within_reach
from glassnet.nn.losses import row_sum
from glassnet.nn.network import Network

NORMS = "linf", "l2"  # The largest change to any pixel, or the length of all the changes together.
TINY = 1e-30  # Keeps 0 / 0 away.

Reach = Mapping[str, float]  # epsilon, black and white, in the units of the network's inputs.


def reach_of(epsilon: float, source: Rows) -> dict[str, float]:
    black, white = map(float, bounds_of(source))
    return {"epsilon": float(epsilon) * (white - black), "black": black, "white": white}


def length(A: Array) -> Array:
    return np.sqrt(row_sum(A**2) + TINY)


def project(images: Array, clean: Array, norm: str, reach: Reach) -> Array:
    """Brings each image back into its ball, and into the pixels' range."""
    if norm == "l2":
        change = images - clean
        images = clean + change * np.minimum(1, reach["epsilon"] / length(change))
    box = within_reach(clean, **reach)
    return np.clip(images, box.lower, box.upper)


def steepest(dX: Array, norm: str) -> Array:
    """The step of size 1 that goes furthest along the gradient. Neither form passes a NaN on to the image."""
    if norm == "linf":
        return np.where(dX > 0, 1.0, np.where(dX < 0, -1.0, 0.0))
    dX = dX / (np.abs(dX).max(axis=-1, keepdims=True) + TINY)  # A faint gradient's squares would round to 0.
    return np.where(length(dX) < np.inf, dX / length(dX), 0)


def forward_pass(network: Network, X: Array) -> Pass:
    """It takes the prediction path, and changes nothing in the network."""
    return Pass(network, Samples(X, None, 1), wanted=["X"])


def is_right(Z: Array, classes: Array) -> Array:
    return Z.argmax(axis=-1, keepdims=True) == classes[:, None]


@jit
def _logits(network: Network, images: Any, name: str) -> list[Array]:
    return [forward_pass(network, images[name]).Z]


@jit
def _random_start(images: Any, key: int, norm: str, reach: Reach) -> tuple[()]:
    clean = images["clean"]
    noise = 2 * uniform(key, 0, (1, clean.shape[1]), clean.dtype) - 1
    noise = noise if norm == "linf" else noise / length(noise)
    images["adversarial"] = project(clean + reach["epsilon"] * noise, clean, norm, reach)
    return ()


class Attacker:
    """Holds batches of one size while a search moves their "adversarial" `images`, which are flat and scaled.

    All the images of a batch get the same random numbers, so none depends on which others are there, or on its place.
    With `stops`, a search may leave an image at the first point that fools the network.
    """

    def __init__(self, network: Network, norm: str, stops: bool, count: int) -> None:
        self.network, self.norm, self.stops = network, norm, stops
        shape = count, network.input_size
        self.images = NamedArrays(Layout({"clean": shape, "adversarial": shape}, network.dtype))

    def load(self, source: Rows, indices: Array | range, classes: Any, epsilon: float) -> None:
        self.images["clean"] = source.take(indices, self.network.dtype)
        self.classes, self.reach = classes, reach_of(epsilon, source)

    def start(self, key: int | None) -> None:
        """At a random point of the ball, or with no key, at the clean image."""
        if key is None:
            self.images["adversarial"] = self.images["clean"]
        else:
            _random_start(self.images, key, self.norm, self.reach)

    def logits(self, name: str) -> Array:
        return _logits(self.network, self.images, name)[0]

    def still_right(self) -> Array:
        return self.logits("adversarial").argmax(axis=-1) == self.classes
