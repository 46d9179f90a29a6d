"""The Square attack (Andriushchenko and others, 2020): change a random square, and keep the change if it does harm.

It uses only the logits, so it still works where the gradient misleads.
"""

import bisect
import math
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np

from glassnet.compute import Array, NamedArrays, Shape, jit
from glassnet.nn.losses import one_hot
from glassnet.nn.network import Network
from glassnet.perturb.attacker import TINY, Attacker, Reach, forward_pass, length, project
from glassnet.perturb.augmentation import with_channels
from glassnet.perturb.objectives import margin

FIRST_SHARE = 0.8  # Of the image, that a square covers.
HALVINGS = 10, 50, 200, 500, 1000, 2000, 4000  # The queries after which that share is halved.
TILES = 5  # Down and across, at the start of an attack in L2.


def square(attacker: Attacker, key: int, queries: range) -> None:
    """Some of the queries. Unless they are the first, they go on from the present adversarial images."""
    images, reach, rng = attacker.images, attacker.reach, np.random.default_rng(key)
    shape = _image_shape(attacker.network.input_shape)
    first_change, draw, query = _SEARCHES[attacker.norm]
    if queries.start == 0:
        change = reach["epsilon"] * first_change(shape, rng).reshape(1, -1)
        images["adversarial"] = project(images["clean"] + change, images["clean"], attacker.norm, reach)
    Z = attacker.logits("adversarial")
    best = NamedArrays.of({"margin": margin(Z, one_hot(attacker.classes, Z))}, Z.dtype)
    for number in queries:
        share = FIRST_SHARE / 2 ** bisect.bisect_left(HALVINGS, number)
        query(attacker.network, images, best, attacker.classes, reach, *draw(shape, share, rng))


def _keep_if_better(network: Network, images: Any, best: Any, classes: Array, tried: Array) -> tuple[()]:
    Z = forward_pass(network, tried).Z
    found = margin(Z, one_hot(classes, Z))
    is_better = found > best["margin"]
    images["adversarial"] = np.where(is_better, tried, images["adversarial"])
    best["margin"] = np.where(is_better, found, best["margin"])
    return ()


def _image_shape(shape: Shape) -> Shape:
    """Flat pixels count as one line."""
    return with_channels(shape) if len(shape) in (2, 3) else (1, math.prod(shape), 1)


def _size(shape: Shape, side: int) -> tuple[int, int]:
    """A square, or in an image that is too narrow for it, an oblong of the same area."""
    down = min(shape[0], max(side, side**2 // shape[1]))
    return down, min(shape[1], max(1, side**2 // down))


def _side(shape: Shape, share: float) -> int:
    return max(1, round(math.sqrt(share * shape[0] * shape[1])))


def _signs(count: int, rng: np.random.Generator) -> Array:
    return np.copysign(1, rng.random(count) - 0.5)


def _placed(patch: Array | int, size: tuple[int, int], shape: Shape, where: list[float]) -> Array:
    """A flat image of zeros with the patch in it. `where` is two numbers from 0 to 1."""
    top, left = int(where[0] * (shape[0] - size[0] + 1)), int(where[1] * (shape[1] - size[1] + 1))
    image = np.zeros(shape, np.float32)
    image[top : top + size[0], left : left + size[1]] = patch
    return image.reshape(-1)


# In L∞, every pixel is always moved by the whole of ε, up or down.


def _stripes(shape: Shape, rng: np.random.Generator) -> Array:
    return np.broadcast_to(_signs(shape[1] * shape[2], rng).reshape(shape[1:]), shape)


def _draw_linf(shape: Shape, share: float, rng: np.random.Generator) -> tuple[Array]:
    """A sign for each channel, all over a square."""
    return (_placed(_signs(shape[2], rng), _size(shape, _side(shape, share)), shape, rng.random(2).tolist()),)


@jit
def _query_linf(network: Network, images: Any, best: Any, classes: Array, reach: Reach, signs: Array) -> tuple[()]:
    X, clean = images["adversarial"], images["clean"]

    def painted(signs: Array) -> Array:
        return np.where(signs == 0, X, project(clean + reach["epsilon"] * signs, clean, "linf", reach))

    is_new = np.abs(painted(signs) - X).max(axis=-1, keepdims=True) > 0  # Otherwise the query would be wasted.
    return _keep_if_better(network, images, best, classes, painted(np.where(is_new, signs, -signs)))


# In L2, the length of the change is fixed. So what one square gains, a second one must give up.


def _hill(down: int, across: int) -> Array:
    """Rings that rise steeply to the middle."""
    rings = np.maximum.outer(np.abs(np.arange(down) - down // 2), np.abs(np.arange(across) - across // 2))
    return np.cumsum(1 / np.arange(max(down, across) // 2 + 1, 0, -1) ** 2)[::-1][rings]


@lru_cache(maxsize=64)
def _hill_and_valley(down: int, across: int, is_turned: bool) -> Array:
    """The paper's η, with the length 1: (down, across, 1)."""
    if is_turned:
        return _hill_and_valley(across, down, False).swapaxes(0, 1)
    pattern = np.hstack([_hill(down, across // 2), -_hill(down, across - across // 2)])
    return pattern[..., None] / np.linalg.norm(pattern)


def _pattern(size: tuple[int, int], channels: int, rng: np.random.Generator) -> Array:
    return _hill_and_valley(*size, rng.random() < 0.5) * _signs(channels, rng)


def _tiles(shape: Shape, rng: np.random.Generator) -> Array:
    change = np.zeros(shape)
    down, across = (max(1, side // TILES) for side in shape[:2])
    tops = range(shape[0] % down // 2, shape[0] - down + 1, down)
    lefts = range(shape[1] % across // 2, shape[1] - across + 1, across)
    for top, left in product(tops, lefts):
        change[top : top + down, left : left + across] = _pattern((down, across), shape[2], rng)
    return change / np.linalg.norm(change)


def _draw_l2(shape: Shape, share: float, rng: np.random.Generator) -> tuple[Array, Array, Array, Shape]:
    """The pattern in its square, that square's mask, and the mask of both squares."""
    size, (first, second) = _size(shape, max(3, _side(shape, share)) | 1), rng.random((2, 2)).tolist()
    gains = _placed(1, size, shape, first)
    pattern = _placed(_pattern(size, shape[2], rng), size, shape, first)
    return pattern, gains, np.maximum(gains, _placed(1, size, shape, second)), shape


def _channel_lengths(A: Array, channels: int, extra: Any = 0) -> Array:
    """At each place of the flat images A, the length of that channel, with `extra` added to its square."""
    if channels == 1:
        return np.sqrt(length(A) ** 2 + extra)
    belongs = (np.arange(A.shape[-1])[:, None] % channels == np.arange(channels)).astype(A.dtype)
    return np.sqrt(A**2 @ belongs + extra + TINY) @ belongs.T


@jit
def _query_l2(
    network: Network,
    images: Any,
    best: Any,
    classes: Array,
    reach: Reach,
    pattern: Array,
    gains: Array,
    both: Array,
    shape: Shape,
) -> tuple[()]:
    clean, lengths = images["clean"], partial(_channel_lengths, channels=shape[2])
    change = images["adversarial"] - clean
    unused = np.maximum(0, reach["epsilon"] ** 2 - length(change) ** 2)  # What clipping to the range took off.
    new = pattern + gains * change / lengths(gains * change)
    new = new / lengths(new) * lengths(both * change, extra=unused / shape[2])
    return _keep_if_better(
        network, images, best, classes, project(clean + (1 - both) * change + new, clean, "l2", reach)
    )


_SEARCHES: dict[str, Any] = {"linf": (_stripes, _draw_linf, _query_linf), "l2": (_tiles, _draw_l2, _query_l2)}
