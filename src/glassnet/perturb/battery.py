"""The ten built-in corruptions. Lengths are shares of the image's side, written for MNIST's 28 pixels."""

from functools import reduce

import numpy as np
from numpy.random import Generator

from glassnet.compute import Array, Rows
from glassnet.perturb.augmentation import Augmentation, Augmenter
from glassnet.perturb.corruptions import Apply, Graded, Noise


def _pixels(length: float, images: Array) -> float:
    return length * min(images.shape[1:3]) / 28


def _spans(length: int, share: float, count: int, rng: Generator) -> Array:
    """For each of `count` images, whether each position lies in a random span of this share of the length."""
    size = max(1, round(share * length))
    offsets = np.arange(length) - rng.integers(length - size + 1, size=(count, 1))
    return (offsets >= 0) & (offsets < size)


class PixelNoise(Graded):
    """`Noise` at this percentage."""

    levels = (5, 10, 15, 20, 25)

    def __call__(self, images: Array, high: float = 255, seed: int = 0, split: str = "test", low: float = 0) -> Array:
        return Noise(self.level)(images, high, seed, split, low)


class GaussianNoise(Graded):
    """Adds normal noise of this standard deviation."""

    levels = (0.1, 0.2, 0.3, 0.4, 0.5)

    def apply(self, images: Array, rng: Generator) -> Array:
        return images + self.level * rng.standard_normal(images.shape, np.float32)


class SaltAndPepper(Graded):
    """With this probability, a pixel turns black or white."""

    levels = (0.05, 0.1, 0.15, 0.2, 0.3)

    def apply(self, images: Array, rng: Generator) -> Array:
        draws = rng.random((*images.shape[:3], 1), np.float32)
        return np.where(draws < self.level, draws < self.level / 2, images)


class Blur(Graded):
    """A Gaussian blur of this standard deviation."""

    levels = (1, 1.5, 2, 2.5, 3)

    def apply(self, images: Array, rng: Generator) -> Array:
        from scipy.ndimage import gaussian_filter1d

        # Blurring along one side is a product with a matrix, which is far quicker than filtering each short row.
        deviation = _pixels(self.level, images)
        down, across = (
            gaussian_filter1d(np.eye(side, dtype=np.float32), deviation, 0, mode="nearest")
            for side in images.shape[1:3]
        )
        return np.moveaxis(down @ np.moveaxis(images, 3, 1) @ across.T, 1, 3)


class Occlusion(Graded):
    """A black box, at a random place, whose sides are this share of the image's."""

    levels = (0.2, 0.3, 0.4, 0.5, 0.6)

    def apply(self, images: Array, rng: Generator) -> Array:
        down, across = (_spans(length, self.level, len(images), rng) for length in images.shape[1:3])
        return images * ~(down[:, :, None, None] & across[:, None, :, None])


class _Warp(Graded):
    """A corruption that is an augmentation."""

    def _changes(self, images: Array) -> Augmentation:
        raise NotImplementedError

    def apply(self, images: Array, rng: Generator) -> Array:
        return self._applier()(images, rng)

    def _applier(self) -> Apply:
        augmenter = None  # Its memory serves all the blocks.

        def apply(images: Array, rng: Generator) -> Array:
            nonlocal augmenter
            source, seed = Rows(images), int(rng.integers(2**62))
            if augmenter is None:
                augmenter = Augmenter(self._changes(images), images.shape[1:], seed)
            augmenter.reseed(seed)
            return augmenter.draw(source, range(len(images)), step=0).values.reshape(images.shape)

        return apply


class Shift(_Warp):
    """By up to this many whole pixels, down and across."""

    levels = (1, 2, 3, 4, 6)

    def _changes(self, images: Array) -> Augmentation:
        return Augmentation(shift=max(1, round(_pixels(self.level, images))))


class Rotation(_Warp):
    """By up to this many degrees, either way."""

    levels = (15, 30, 45, 60, 90)

    def _changes(self, images: Array) -> Augmentation:
        return Augmentation(rotation=self.level)


class Contrast(Graded):
    """Keeps this share of each pixel's distance from its image's mean."""

    levels = (0.6, 0.4, 0.3, 0.2, 0.1)

    def apply(self, images: Array, rng: Generator) -> Array:
        mean = images.mean(axis=(1, 2), keepdims=True)
        return mean + self.level * (images - mean)


class Inversion(Graded):
    """Swaps light and dark in a random band with this share of the rows. Severity 5 is the whole negative."""

    levels = (0.1, 0.25, 0.5, 0.75, 1)

    def apply(self, images: Array, rng: Generator) -> Array:
        return np.where(_spans(images.shape[1], self.level, len(images), rng)[:, :, None, None], 1 - images, images)


class Thickness(Graded):
    """Light strokes grow by this many pixels on each side."""

    levels = (0.5, 1, 1.5, 2, 3)

    def apply(self, images: Array, rng: Generator) -> Array:
        growth = _pixels(self.level, images)
        for done in range(int(np.ceil(growth))):
            padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])
            neighbours = [images, padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]]
            images = images + min(1, growth - done) * (reduce(np.maximum, neighbours) - images)
        return images


BATTERY = (PixelNoise, GaussianNoise, SaltAndPepper, Blur, Occlusion, Shift, Rotation, Contrast, Inversion, Thickness)
