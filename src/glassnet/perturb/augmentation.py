"""Augmentation: each image is redrawn a little differently every time that it is used.

Every pixel of the new image is read from some place (x, y) in the old one, and the changes decide that place.
"""

import math
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import as_numbers, check_count, check_finite, check_number
from glassnet.compute import Array, Batch, Layout, NamedArrays, Rows, Samples, Shape, jit, take_clipped, uniform
from glassnet.data.scaling import BoundedRows, bounds_of
from glassnet.errors import InputError
from glassnet.seeds import stream

BUMPS = 8  # The elastic field is a sum of this many Gaussian bumps down, times this many across.
BUMP_WIDTH = 1 / 7  # Of the image's side: Simard's 4 pixels in 28.
MOST_NUMBERS = 1 << 22  # In one image. Positions are counted in float32.


@dataclass(frozen=True)
class Augmentation:
    """Each change is drawn uniformly between minus and plus its setting. What comes in from outside is 0."""

    shift: int = 0  # Whole pixels, so that a shift alone blurs nothing.
    rotation: float = 0.0  # Degrees.
    scale: float = 0.0  # A share of the size, drawn separately for width and height.
    shear: float = 0.0  # Pixels across, for each pixel down.
    elastic: float = 0.0  # The root mean square of a smooth random displacement, in pixels in each direction.
    flip: bool = False  # Mirrors half of the images, left to right.
    erase: float = 0.0  # Blanks a box in half of the images. Its sides are this share of the image's.

    def __post_init__(self) -> None:
        check_count("shift", self.shift, least=0)
        for name, below in (("rotation", 180.001), ("scale", 1), ("shear", 10), ("elastic", 1000), ("erase", 1)):
            check_number(name, getattr(self, name), below)
        if not isinstance(self.flip, bool):
            raise InputError(f"flip must be true or false, not {self.flip!r}.")

    def __bool__(self) -> bool:
        return any(astuple(self))

    def __call__(self, images: ArrayLike, seed: int = 0) -> Array:
        """A batch of images, changed, as float32 in the same units."""
        array = as_numbers(images, "images")
        if array.ndim not in (3, 4):
            raise InputError(f"Augmentation needs images in a batch, (n, height, width), not the shape {array.shape}.")
        check_finite(array, "images")
        check_count("The number of images", len(array))
        changed = Augmenter(self, array.shape[1:], seed).draw(Rows(array), range(len(array)), step=0)
        return changed.values.reshape(array.shape).copy()


def with_channels(shape: Shape) -> Shape:
    """An image's shape as (height, width, channels)."""
    return shape if len(shape) == 3 else (*shape, 1)


def _bumps(length: int) -> Array:
    """(BUMPS, length), scaled so that the field is equally strong everywhere."""
    centres, places = np.linspace(-0.1, 1.1, BUMPS), (np.arange(length) + 0.5) / length
    heights = np.exp(-0.5 * (np.subtract.outer(centres, places) / BUMP_WIDTH) ** 2)
    return heights / np.linalg.norm(heights, axis=0)


def _sine_and_cosine(angle: Any) -> tuple[Any, Any]:
    """The sine and cosine, from their series for a sixteenth of the angle, doubled four times."""
    small = angle / 16
    sine, cosine = small - small**3 / 6, 1 - small**2 / 2 + small**4 / 24
    for _ in range(4):
        sine, cosine = 2 * sine * cosine, cosine**2 - sine**2
    return sine, cosine


def _augmented(images: Array, changes: Augmentation, shape: Shape, key: int) -> Array:
    """Flat images, (n, height · width · channels), each with its own random changes."""
    (height, width, _), n = shape, len(images)
    numbers = uniform(key, 0, (n, 10), images.dtype)
    draws: list[Any] = [numbers[:, k : k + 1] for k in range(10)]  # Columns: a number in [0, 1) for each image.
    signed = [2 * each - 1 for each in draws]
    down, across, _ = np.indices(shape).reshape(3, -1)
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    x: Any = across - middle_x
    y: Any = down - middle_y
    is_kept = 1
    if changes.erase:
        in_x = np.abs(x - signed[7] * middle_x) < changes.erase * width / 2
        in_y = np.abs(y - signed[8] * middle_y) < changes.erase * height / 2
        is_kept = 1 - in_x * in_y * (draws[9] < 0.5)
    if changes.flip:
        x = x * np.where(draws[0] < 0.5, -1, 1)
    if changes.shear:
        x = x + changes.shear * signed[1] * y
    if changes.scale:
        x, y = x / (1 + changes.scale * signed[2]), y / (1 + changes.scale * signed[3])
    if changes.rotation:
        sine, cosine = _sine_and_cosine(math.radians(changes.rotation) * signed[4])
        x, y = cosine * x - sine * y, sine * x + cosine * y
    if changes.elastic:
        bumps = np.einsum("ip,jp->ijp", _bumps(height)[:, down], _bumps(width)[:, across]).reshape(BUMPS**2, -1)
        field = changes.elastic * math.sqrt(3) * bumps  # Uniform in ±1 has the variance 1/3.
        x = x + (2 * uniform(key, 1, (n, BUMPS**2), images.dtype) - 1) @ field
        y = y + (2 * uniform(key, 2, (n, BUMPS**2), images.dtype) - 1) @ field
    shift_x, shift_y = (np.floor((2 * changes.shift + 1) * each) - changes.shift for each in draws[5:7])
    return is_kept * _interpolated(images, shape, x + (middle_x + shift_x), y + (middle_y + shift_y))


def _interpolated(images: Array, shape: Shape, x: Any, y: Any) -> Any:
    """Bilinear interpolation: the four pixels round each place, weighted by their nearness."""
    height, width, channels = shape

    def neighbours(place: Any, length: int) -> list[tuple[Any, Any]]:
        before = np.floor(place)
        pairs = ((before, 1 - (place - before)), (before + 1, place - before))
        return [(at, np.where(at >= 0, np.where(at < length, weight, 0), 0)) for at, weight in pairs]

    channel = np.arange(height * width * channels) % channels
    return sum(
        row_weight
        * sum(
            weight * take_clipped(images, row * (width * channels) + (column * channels + channel))
            for column, weight in neighbours(x, width)
        )
        for row, row_weight in neighbours(y, height)
    )


@jit
def _draw(result: Any, samples: Samples, changes: Augmentation, shape: Shape, key: int) -> tuple[()]:
    result["images"] = _augmented(samples.X, changes, shape, key)
    return ()


class Augmenter:
    """Draws changed copies of images. The changes depend only on the seed and the step."""

    def __init__(self, changes: Augmentation, shape: Shape, seed: int) -> None:
        if len(shape) not in (2, 3) or math.prod(shape) > MOST_NUMBERS:
            raise InputError(
                f"Augmentation needs images of up to {MOST_NUMBERS:,} numbers, not samples of shape {shape}."
            )
        self.changes, self.shape = changes, with_channels(shape)
        self.reseed(seed)
        self._results: dict[int, NamedArrays] = {}

    def reseed(self, seed: int) -> None:
        self._first_key = int(stream(seed, "augmentation").integers(2**47))

    def draw(self, source: Rows, indices: Array | range, step: int) -> Rows:
        """The changed images, scaled, in memory that the next call writes over."""
        count = len(indices)
        if count not in self._results:
            self._results[count] = NamedArrays(Layout({"images": (count, source.width)}, np.float32))
        _draw(self._results[count], Batch(source, indices), self.changes, self.shape, self._first_key + step)
        return BoundedRows(self._results[count]["images"], 1.0, bounds_of(source))
