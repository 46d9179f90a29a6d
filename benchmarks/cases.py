"""What is timed: networks, data, starting weights and batches, the same for every contender. Needs only NumPy."""

import gzip
import math
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

MNIST = Path(find_spec("glassnet").origin).parent / "data" / "mnist"


class Conv(NamedTuple):
    """A convolution, then any batch normalisation, any 2×2 max-pool, and a ReLU."""

    filters: int
    size: int
    padding: int = 0
    pool: bool = True
    norm: bool = False

    def __str__(self):
        return f"{self.size}×{self.size} ({self.filters})" + " BN" * self.norm + " pool" * self.pool


class Case(NamedTuple):
    hidden: tuple[int, ...]
    optimizer: str = "sgd"
    batch_size: int = 100
    data: str = "mnist"
    activation: str = "relu"
    convs: tuple[Conv, ...] = ()
    classes: int = 10
    precision: str = "float32"

    @property
    def lr(self):
        return 0.1 if self.optimizer == "sgd" else 0.001

    @property
    def sample_shape(self):
        shape = tuple(map(int, self.data.split("×"))) if "×" in self.data else (28, 28, 1)
        return shape if self.convs else (math.prod(shape),)

    def __str__(self):
        layers = [*self.convs, "-".join(map(str, (*self.sample_shape[: not self.convs], *self.hidden, self.classes)))]
        settings = self.activation, self.data, self.precision
        notes = [each for each in settings if each not in ("relu", "mnist", "float32")]
        return ", ".join(map(str, [*layers, self.optimizer, f"batch {self.batch_size}", *notes]))


CNN = Case((128,), "adamw", 64, convs=(Conv(16, 5), Conv(32, 5)))


def _idx(name, header):
    return np.frombuffer(gzip.decompress((MNIST / name).read_bytes()), np.uint8, offset=header)


def load(case, split="train"):
    """Images as bytes, and their labels. The other data sets are MNIST, tinted and with noise in every pixel."""
    images, labels = _idx(f"{split}-images-idx3-ubyte.gz", 16), _idx(f"{split}-labels-idx1-ubyte.gz", 8)
    if "×" in case.data:
        zoom = int(case.data.split("×")[0]) // 32
        images, labels = images.reshape(-1, 28, 28, 1)[: 20_000 // zoom**2], labels[: 20_000 // zoom**2]
        tints = np.random.default_rng(0).integers(1, 4, (len(images), 1, 1, 3), np.uint8)
        images = np.pad(images // tints, [(0, 0), (2, 2), (2, 2), (0, 0)]).repeat(zoom, 1).repeat(zoom, 2)
    if case.data != "mnist":
        images = images | np.random.default_rng(0).integers(1, 32, images.shape, np.uint8)
    labels = labels + 10 * (np.arange(len(labels)) % (case.classes // 10))
    return images.reshape(-1, *case.sample_shape), labels.astype(np.int64)


def as_floats(images):
    return np.multiply(images, np.float32(1 / 255), dtype=np.float32)


def starting_weights(case, deviation=None):
    """A (W, b) for each layer. A convolution's W is (height, width, channels, filters)."""
    shapes, shape = [], case.sample_shape
    for conv in case.convs:
        shapes.append((conv.size, conv.size, shape[-1], conv.filters))
        side = (shape[0] + 2 * conv.padding - conv.size + 1) // (2 if conv.pool else 1)
        shape = (side, side, conv.filters)
    for units in (*case.hidden, case.classes):
        shapes.append((math.prod(shape), units))
        shape = (units,)
    rng = np.random.default_rng(0)
    return [
        (
            rng.standard_normal(each, np.float32) * (deviation or math.prod(each[:-1]) ** -0.5),
            np.zeros(each[-1], np.float32),
        )
        for each in shapes
    ]
