"""What is timed: networks, data, starting weights and batches, the same for every contender. Needs only NumPy."""

import gzip
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

CLASSES = 10
MNIST = Path(find_spec("glassnet").origin).parent / "data" / "mnist"


class Case(NamedTuple):
    hidden: tuple[int, ...]
    optimizer: str = "sgd"
    batch_size: int = 100
    data: str = "mnist"
    activation: str = "relu"

    @property
    def lr(self) -> float:
        return 0.1 if self.optimizer == "sgd" else 0.001

    def __str__(self) -> str:
        widths = "-".join(map(str, (784, *self.hidden, CLASSES)))
        notes = [note for note in (self.activation, self.data) if note not in ("relu", "mnist")]
        return ", ".join([widths, self.optimizer, f"batch {self.batch_size}", *notes])


def _idx(name: str, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((MNIST / name).read_bytes()), np.uint8, offset=header)


def load(data: str, split: str = "train") -> tuple[np.ndarray, np.ndarray]:
    """Images as bytes, and their labels."""
    images = _idx(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    if data == "no zeros":
        images = images | np.random.default_rng(0).integers(1, 32, images.shape, np.uint8)
    return images, _idx(f"{split}-labels-idx1-ubyte.gz", 8).astype(np.int64)


def as_floats(images: np.ndarray) -> np.ndarray:
    return np.multiply(images, np.float32(1 / 255), dtype=np.float32)


def starting_weights(case: Case, deviation: float | None = None) -> list[tuple[np.ndarray, np.ndarray]]:
    rng, widths = np.random.default_rng(0), (784, *case.hidden, CLASSES)
    return [
        (rng.standard_normal((a, b), np.float32) * (deviation or (1 / a) ** 0.5), np.zeros(b, np.float32))
        for a, b in pairwise(widths)
    ]
