"""Redraws a digit's ink the way that MNIST's digits were prepared."""

import numpy as np
from PIL import Image
from scipy import ndimage

from glassnet.compute import Array

SIDE = 28
BOX = 20  # A digit's longer side.
CENTRE = 14  # Where its centre of mass lies, as an index.
THINNEST = 2.0  # Strokes are widened to this many pixels, which is usual in MNIST.
_DETAIL = 3  # Strokes are widened at this many times the final size.


def pen_width(ink: Array) -> float:
    """A long stroke's area is its length times its width, and its outline is twice its length."""
    padded = np.zeros((ink.shape[0] + 2, ink.shape[1] + 2), np.float32)
    padded[1:-1, 1:-1] = ink
    down, across = padded[1:, 1:] - padded[:-1, 1:], padded[1:, 1:] - padded[1:, :-1]
    outline = float(np.sqrt(down * down + across * across).sum())
    return 2 * float(padded.sum()) / outline if outline else 0.0


def resized(values: Array, height: int, width: int) -> Array:
    shrinks = height <= values.shape[0] and width <= values.shape[1]
    method = Image.Resampling.HAMMING if shrinks else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(values.astype(np.float32, copy=False)).resize((width, height), method))


def like_mnist(ink: Array) -> Array:
    """(28, 28) bytes from a map of any size, which is 0 for paper and 1 for ink. Without ink, they are all 0."""
    ink, digit = np.asarray(ink, np.float32), np.zeros((SIDE, SIDE), np.uint8)
    if not ink.size or (darkest := ink.max()) <= 0:
        return digit
    ink = cropped(ink) / darkest
    missing = THINNEST / BOX - pen_width(ink) / max(ink.shape)
    if (radius := round(missing * BOX * _DETAIL / 2)) > 0:
        ink = _widened(_fitted(ink, BOX * _DETAIL - 2 * radius), radius)
    small = _fitted(ink, BOX)
    height, width = small.shape
    top, left = _start(small.sum(axis=1)), _start(small.sum(axis=0))
    digit[top : top + height, left : left + width] = np.rint(255 * np.minimum(1.15 * small / small.max(), 1))
    return digit


def cropped(ink: Array) -> Array:
    level = 0.25 * ink.max()
    rows, columns = np.flatnonzero(ink.max(axis=1) > level), np.flatnonzero(ink.max(axis=0) > level)
    return ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def _fitted(ink: Array, longer_side: int) -> Array:
    height, width = (max(1, round(side * longer_side / max(ink.shape))) for side in ink.shape)
    return resized(ink, height, width)


def _widened(ink: Array, radius: int) -> Array:
    """Dilates the strokes. It darkens them too, as shrinking leaves a hairline pale."""
    ink = np.pad(np.minimum(ink / (0.7 * np.median(ink[ink > 0.3 * ink.max()])), 1) ** 2, radius)
    down, across = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return ndimage.maximum_filter(ink, footprint=down**2 + across**2 <= radius * (radius + 0.5), mode="constant")


def _start(masses: Array) -> int:
    """Where a profile must begin for its centre of mass to lie at the centre, if it then still fits."""
    centre = float(masses @ np.arange(len(masses)) / masses.sum())
    return min(max(round(CENTRE - centre), 0), SIDE - len(masses))
