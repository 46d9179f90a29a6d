"""Ways to damage images. What an image gets depends only on the seed, the split, the corruption and its index."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import numpy as np

from glassnet.checks import check_finite, check_number
from glassnet.compute import Array, Shape, thread_count, threads
from glassnet.compute.random import speckle
from glassnet.data.pixels import Perturbed
from glassnet.errors import InputError
from glassnet.perturb.augmentation import with_channels
from glassnet.seeds import stream

BLOCK = 250  # Images that share one random stream.

Apply = Callable[[Array, np.random.Generator], Array]


class Corruption:
    """A frozen dataclass of its settings, with `apply`. Its result is clipped to the range, and bytes stay bytes."""

    def apply(self, images: Array, rng: np.random.Generator) -> Array:
        """From float32 images, (n, height, width, channels) with pixels from 0 to 1, to damaged ones."""
        raise InputError(f"{type(self).__name__} has no apply method.")

    def check(self, sample_shape: tuple[int, ...]) -> None:
        if len(sample_shape) not in (2, 3):
            raise InputError(f"{self} needs images, not samples of shape {sample_shape}.")

    def __call__(self, images: Array, high: float = 255, seed: int = 0, split: str = "test", low: float = 0) -> Array:
        """A damaged copy of a whole split's images, whose pixels run from `low` to `high`."""
        return self.from_block(0, images, high, seed, split, low)

    def from_block(self, number: int, images: Array, high: float, seed: int, split: str, low: float) -> Array:
        """The same by `apply`, for images that begin at this `BLOCK` of their split."""
        self.check(images.shape[1:])
        result = np.empty(images.shape, np.uint8 if images.dtype == np.uint8 and not low else np.float32)

        def damage_blocks(starts: range) -> None:
            # Always a full block, so that an image's draws do not depend on how many follow it.
            block = np.empty((BLOCK, *with_channels(images.shape[1:])), np.float32)
            apply = self._applier()
            for start in starts:
                clean = images[start : start + BLOCK].reshape(-1, *block.shape[1:])
                np.divide(
                    clean - low if low else clean, np.float32(high - low), out=block[: len(clean)], dtype=np.float32
                )
                block[len(clean) :] = 0
                rng = stream(seed, f"{split} {type(self).__name__}", number * BLOCK + start)
                damaged = np.asarray(apply(block, rng))
                self._check_result(damaged, block.shape)
                _store(damaged[: len(clean)], low, high, result[start : start + BLOCK])

        self._run_blocks(damage_blocks, range(0, len(images), BLOCK))
        return result.view(Perturbed)

    def _applier(self) -> Apply:
        """The function that one thread calls on each of its blocks. It may keep state between them."""
        return self.apply

    def _run_blocks(self, work: Callable[[range], None], starts: range) -> None:
        """A user's `apply` may not be safe on several threads, so it gets one."""
        work(starts)

    def _check_result(self, damaged: Array, shape: Shape) -> None:
        if damaged.shape != shape:
            raise InputError(f"{type(self).__name__}.apply must return the shape {shape}, not {damaged.shape}.")
        check_finite(damaged, f"images from {self}")


def _store(damaged: Array, low: float, high: float, into: Array) -> None:
    stored = damaged.clip(0, 1).astype(np.result_type(damaged, np.float32), copy=False)
    stored *= np.float32(high - low)
    if low:
        stored += np.float32(low)
    if into.dtype == np.uint8:
        np.rint(stored, out=stored)
    into[...] = stored.reshape(into.shape)


@dataclass(frozen=True)
class Noise(Corruption):
    """Replaces exactly ⌊percent of the pixels⌋, all distinct, with uniform random values in every channel."""

    percent: float

    def __post_init__(self) -> None:
        check_number("The noise, in percent,", self.percent)
        if self.percent > 100:
            raise InputError(f"The noise is a percentage, from 0 to 100, not {self.percent}.")

    def check(self, sample_shape: tuple[int, ...]) -> None:
        """Noise suits any shape, even flat rows of pixels."""

    def __call__(self, images: Array, high: float = 255, seed: int = 0, split: str = "test", low: float = 0) -> Array:
        result = np.array(images, np.uint8 if images.dtype == np.uint8 and not low else np.float32, order="C")
        pixels = result.reshape(len(result), math.prod(result.shape[1:3]), -1)
        level = Fraction(str(self.percent))  # Exact, as 29% of 100 pixels is not 28.999.
        key = int(stream(seed, f"{split} noise {level}").integers(2**62))
        count = math.floor(level * pixels.shape[1] / 100)
        if low:  # The random values start at 0, so they are drawn apart, and shifted.
            drawn = np.full_like(pixels, np.nan)
            speckle(drawn, count, high - low, key)
            np.add(drawn, low, out=pixels, where=~np.isnan(drawn))
        else:
            speckle(pixels, count, high, key)
        return result.view(Perturbed)

    def in_cells(self, cells: Array, donors: Array, seed: int, split: str) -> Array:
        """A table's columns have no range, so each cell is swapped, with this chance, for a random donor row's.

        A higher level makes all the swaps of a lower one. Otherwise, on a few rows, chance would outweigh the level.
        """
        draws, result = stream(seed, f"{split} cells").random(cells.shape), cells.copy()
        rows, columns = np.nonzero(draws < self.percent / 100)
        donor_draws = draws[rows, columns] * 2**20 % 1  # Their later digits are a second uniform number.
        result[rows, columns] = donors[(donor_draws * len(donors)).astype(np.intp), columns]
        return result


@dataclass(frozen=True)
class Graded(Corruption):
    """A corruption at one of five severities."""

    severity: int = 3

    levels: ClassVar[tuple[float, ...]]

    def __post_init__(self) -> None:
        if isinstance(self.severity, bool) or not isinstance(self.severity, int) or not 1 <= self.severity <= 5:
            raise InputError(f"A severity is a whole number from 1 to 5, not {self.severity!r}.")

    @property
    def level(self) -> float:
        return self.levels[self.severity - 1]

    def _run_blocks(self, work: Callable[[range], None], starts: range) -> None:
        count = min(thread_count(), len(starts))
        if count <= 1:
            work(starts)
            return

        def work_alone(first: int) -> None:
            with threads(1):
                work(starts[first::count])

        with ThreadPoolExecutor(count) as pool:
            list(pool.map(work_alone, range(count)))
