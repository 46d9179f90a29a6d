"""Augmentation: each image is redrawn a little differently every time that it is used.

Every pixel of the new image is read from some place (x, y) in the old one, and the changes decide that place.
"""

import math
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import as_numbers, check_count, check_finite, check_number
from glassnet.compute import Array, Program, RowLoader, Rows, Shape, Sharing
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
        changed = Augmenter(self, Rows(array), array.shape[1:], seed).draw(np.arange(len(array)), step=0)
        return changed.values.reshape(array.shape)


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


class Augmenter:
    """Draws changed copies of a source's images. The changes depend only on the seed and the step."""

    def __init__(self, changes: Augmentation, source: Rows, shape: Shape, seed: int) -> None:
        if len(shape) not in (2, 3) or math.prod(shape) > MOST_NUMBERS:
            raise InputError(
                f"Augmentation needs images of up to {MOST_NUMBERS:,} numbers, not samples of shape {shape}."
            )
        self.changes, self.shape = changes, with_channels(shape)
        self._key = np.zeros(1, np.int64)
        self._programs: dict[int, tuple[Program, RowLoader, Rows]] = {}
        self.set_source(source, seed)

    def set_source(self, source: Rows, seed: int) -> None:
        """Draws from other images of the same shape and type, which is far quicker than making a new augmenter."""
        self.source = source
        self._first_key = int(stream(seed, "augmentation").integers(2**47))

    def draw(self, indices: Array | range, step: int) -> Rows:
        """The changed images, in a buffer that the next call writes over."""
        if len(indices) not in self._programs:
            self._programs[len(indices)] = self._prepare(len(indices))
        program, loader, result = self._programs[len(indices)]
        self._key[0] = self._first_key + step
        loader.choose(self.source, indices)
        program.run()
        return result

    def _prepare(self, count: int) -> tuple[Program, RowLoader, Rows]:
        size = math.prod(self.shape)
        program = Program(np.float32, Sharing.for_work(200 * count * size, rows_first=True))
        loader = RowLoader(program, count, (size,), self.source.values.dtype)
        result = BoundedRows(program.buffer((count * size,)).reshape(count, size), 1.0, bounds_of(self.source))
        program.store([result.values], [self._changed(program, loader.value)])
        return program, loader, result

    def _changed(self, program: Program, images: Any) -> Any:
        changes, (height, width, _) = self.changes, self.shape
        uniform = program.uniform((len(images), 10), self._key)
        draws: list[Any] = [uniform[:, k : k + 1] for k in range(10)]  # Columns: a number in [0, 1) for each image.
        signed = [2 * each - 1 for each in draws]
        down, across, _ = np.indices(self.shape).reshape(3, -1)
        middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
        x: Any = program.wrap(across - middle_x)
        y: Any = program.wrap(down - middle_y)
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
            field = program.wrap(changes.elastic * math.sqrt(3) * bumps)  # Uniform in ±1 has the variance 1/3.
            x, y = (each + (2 * program.uniform((len(images), BUMPS**2), self._key) - 1) @ field for each in (x, y))
        shift_x, shift_y = (np.floor((2 * changes.shift + 1) * each) - changes.shift for each in draws[5:7])
        return is_kept * self._read(images, x + (middle_x + shift_x), y + (middle_y + shift_y))

    def _read(self, images: Any, x: Any, y: Any) -> Any:
        """Bilinear interpolation: the four pixels round each place, weighted by their nearness."""
        height, width, channels = self.shape

        def neighbours(place: Any, length: int) -> list[tuple[Any, Any]]:
            before = np.floor(place)
            pairs = ((before, 1 - (place - before)), (before + 1, place - before))
            return [(at, np.where(at >= 0, np.where(at < length, weight, 0), 0)) for at, weight in pairs]

        channel = images.program.wrap(np.arange(height * width * channels) % channels)
        return sum(
            row_weight
            * sum(
                weight * np.take_along_axis(images, row * (width * channels) + (column * channels + channel), axis=-1)
                for column, weight in neighbours(x, width)
            )
            for row, row_weight in neighbours(y, height)
        )
