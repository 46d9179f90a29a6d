"""Reconstruction: an autoencoder learns to give back each image, so a sample's label is its own clean image."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from glassnet.compute import Array, Samples
from glassnet.display import dimensions
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.backpropagation import apply
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.more_losses import BinaryCrossEntropy
from glassnet.tasks.regression import R2
from glassnet.tasks.task import COMMON_SECTIONS, Metrics, Task

_BLOCK_NUMBERS = 1 << 18


class PixelTargets:
    """Images as flat rows from 0 to 1. Rows are scaled when they are indexed, so the images are never copied whole."""

    ndim = 2

    def __init__(self, images: Any, black: float, white: float) -> None:
        self._rows, self._black, self._white = images.reshape(len(images), -1), black, white
        self.shape = self._rows.shape

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, chosen: slice | Array) -> Array:
        return (self._rows[chosen].astype(np.float32) - self._black) / (self._white - self._black)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    @cached_property
    def variance(self) -> float:
        """The squared error of always answering with the mean image."""
        first, step = self[:1], 1 + _BLOCK_NUMBERS // self.shape[1]
        sums, squares = np.zeros(self.shape[1]), 0.0
        for start in range(0, len(self), step):
            block = self[start : start + step] - first  # Equal images then have exactly no variance.
            sums += block.sum(axis=0)
            squares += float(np.square(block).sum())
        return squares / math.prod(self.shape) - float(np.mean((sums / len(self)) ** 2))


@dataclass(frozen=True, eq=False)
class PixelErrors(Metrics):
    """`errors` has each image's mean squared error, for pixels from 0 to 1. `model.predict` gives the images."""

    errors: Array
    variance: float
    loss: float

    measure = R2.key

    def __repr__(self) -> str:
        return f"PixelErrors(squared error {self.mse:.4g} a pixel, R² {self.r2:.4f}, {self.count:,} images)"

    @property
    def count(self) -> int:
        return len(self.errors)

    @property
    def mse(self) -> float:
        return float(self.errors.mean())

    @property
    def r2(self) -> float:
        """1 is perfect, and always answering with the mean image gets 0."""
        return float(self.sample_scores.mean())

    @property
    def scores(self) -> dict[str, float]:
        return {"mse": self.mse, "r2": self.r2}

    @property
    def sample_scores(self) -> Array:
        return 1 - self.errors / self.variance if self.has_measure else np.zeros(self.count)

    @property
    def has_measure(self) -> bool:
        return self.variance > 0

    def worst(self, count: int, confidences: Callable[[Array], Array] | None = None) -> Array:
        return np.argsort(-self.errors, kind="stable")[:count]

    def error_signs(self, position: int) -> dict[int, int]:
        return {}  # No one pixel is to blame.


def _pixels(network: BoundNetwork, Z: Array) -> Array:
    """The network's answer from 0 to 1, as no pixel is darker than black or lighter than white."""
    return np.minimum(np.maximum(apply(network.loss_function, "prediction", {"Z": Z}, Z.shape), 0), 1)


@dataclass(frozen=True, eq=False)
class Reconstruction(Task):
    """Each output is a pixel, which is 0 at `black` and 1 at `white`."""

    shape: tuple[int, ...] = (1, 1)
    black: float = 0.0
    white: float = 1.0

    name = "reconstruct"
    measure = R2
    default_loss = BinaryCrossEntropy()
    labels_are_inputs = True
    report_sections = (*COMMON_SECTIONS, "reconstructions", "code_map", "code_walk")
    loss_note = "The loss is summed over an image's pixels. Always answering with the mean image has an R² of 0."

    def __post_init__(self) -> None:
        if self.black >= self.white:
            raise ValueError("Black must be darker than white.")

    def __str__(self) -> str:
        return f"images of {dimensions(self.shape)}"

    @classmethod
    def fitted(cls, labels: Array, names: tuple[str, ...] = ()) -> Self:
        if len(labels.shape) < 3:
            raise InputError(
                "The task reconstruct needs images, and these samples are rows. "
                "If each row holds an image's pixels, give their HEIGHTxWIDTH as --image-size."
            )
        black, white = min(0.0, float(labels.min())), float(labels.max())
        white = 255.0 if labels.dtype == np.uint8 and white >= 128 else white
        return cls(labels.shape[1:], black, white if white > black else black + 1)

    def targets(self, labels: Array) -> Any:
        if math.prod(labels.shape[1:]) != self.output_size:
            raise InputError(f"The model answers with {self}, so it cannot be scored on labels of {labels.shape[1:]}.")
        return PixelTargets(labels, self.black, self.white)

    @property
    def output_size(self) -> int:
        return math.prod(self.shape)

    @property
    def output_names(self) -> list[str]:
        return [f"pixel {', '.join(map(str, place))}" for place in np.ndindex(self.shape)]

    def for_training_on(self, earlier: Task) -> Task:
        """The weights have learnt the earlier range."""
        return earlier if isinstance(earlier, Reconstruction) and earlier.shape == self.shape else self

    def has_learnt(self, score: float, first_loss: float, last_loss: float) -> bool:
        return score > 0.06

    @staticmethod
    def metrics_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        forward = inference.Pass(network, samples)
        return [forward.losses(), ((_pixels(network, forward.Z) - samples.targets) ** 2).sum(axis=1, keepdims=True)]

    def metrics(self, targets: Any, found: Array, loss: float) -> PixelErrors:
        targets = targets if isinstance(targets, PixelTargets) else PixelTargets(targets, 0, 1)
        return PixelErrors(found[:, 0].astype(float) / self.output_size, targets.variance, loss)

    @staticmethod
    def answer_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        Z = inference.Pass(network, samples).Z
        return [_pixels(network, Z), (0 * Z).sum(axis=1, keepdims=True)]  # Clipping would hide an infinity.

    def answers(self, found: Sequence[Array]) -> Array:
        return (found[0] * (self.white - self.black) + self.black).reshape(-1, *self.shape)

    @property
    def aim(self) -> str:
        return f"reconstruct {self}"

    def summary(self, labels: Array) -> str:
        return "Each image is to be reconstructed, so no labels are learnt."

    @property
    def score_name(self) -> str:
        return "squared error"

    def score_text(self, scores: Mapping[str, Any], prefix: str = "") -> str:
        return f"{scores[f'{prefix}mse']:.3g} a pixel, R² {scores[f'{prefix}r2']:.3f}"

    def other_scores(self, scores: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
        return {"squared error": f"{scores[f'{prefix}mse']:.3g}"}

    def answer_text(self, answer: Any, digits: int = 4) -> str:
        return ""  # An image is shown, and not told.
