"""Activation maximisation: the image that activates a unit most, found by regularised gradient ascent on its pixels.

Plain ascent finds noise that only this network responds to. So each step shifts the image a little, smooths the
gradient, and lets the pixels decay towards the background (Yosinski and others, 2015).
"""

from collections.abc import Sequence

import numpy as np

from glassnet.analysis.images import as_images, takes_images
from glassnet.analysis.unit_gradients import checked_position, gradients_of
from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.data.scaling import bounds_of
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.seeds import stream

STEPS = 30
STEP_SIZE = 0.12  # The root mean square of a step, as a share of the range from black to white.
DECAY = 0.1
BLUR = 1.1  # The Gaussian's σ, in pixels.
JITTER = 1 / 32  # Of the image's side.


def maximising_inputs(model: Model, position: int, units: Sequence[int], steps: int = STEPS, seed: int = 0) -> Array:
    """An image for each of these units or channels of `network.bound_layers[position]`, in the stored units.

    Give the position before a ReLU, and not after it, where a unit that does not fire has no gradient to follow.
    """
    network = model.network
    if not takes_images(model):
        raise InputError("Activation maximisation makes images, and this model takes none. Try unit_gradients.")
    position, rng = checked_position(network, position, units), stream(seed, "maximisation")
    check_count("steps", steps)
    check_count("The number of units", len(units))
    scaled = model.encoder.rows(np.zeros((1, network.input_size), np.float32))
    black, white = bounds_of(scaled)
    background = black if model.schema.is_on_black else (black + white) / 2
    rows = rng.normal(background, 0.02 * (white - black), (len(units), network.input_size)).astype(network.dtype)
    moved, chosen = np.empty_like(rows), np.array(units)
    X, moved_X = as_images(rows, network.input_shape), as_images(moved, network.input_shape)  # Views of the rows.
    down, across = (_blur(length) for length in X.shape[1:3])
    reach = int(JITTER * min(X.shape[1:3]))
    for _ in range(steps):
        shift = rng.integers(-reach, reach + 1, 2)
        moved_X[:] = np.roll(X, shift, axis=(1, 2))
        dX = as_images(gradients_of(network, moved, position, chosen), network.input_shape)
        dX = np.roll(dX, -shift, axis=(1, 2))
        dX = (down @ dX.transpose(0, 3, 1, 2) @ across).transpose(0, 2, 3, 1)
        dX /= np.sqrt(np.mean(dX**2, axis=(1, 2, 3), keepdims=True)) + 1e-20
        X += STEP_SIZE * (white - black) * dX - DECAY * (X - background)
        np.clip(X, black, white, out=X)
    return rows.reshape(-1, *model.sample_shape) / scaled.scale


def _blur(length: int) -> Array:
    """The symmetric matrix that smooths along one axis."""
    places = np.arange(length, dtype=np.float32)
    distances = np.abs(places - places[:, None]) / BLUR
    return np.exp(-(distances**2) / 2) * (distances < 4)
