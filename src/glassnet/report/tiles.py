"""Samples and weights as small coloured pictures: arrays of (count, height, width, RGBA) bytes."""

import math

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from glassnet.analysis.images import as_images
from glassnet.compute import Array, Shape
from glassnet.data.stacking import resized
from glassnet.report.style import DIVERGING

_SHADES = 12  # On each side of zero. Few colours make a small file, which is quick to compress.
_COLOUR_MAP = LinearSegmentedColormap.from_list("", DIVERGING, 2 * _SHADES + 1)
DIVERGING_COLOURS = _COLOUR_MAP(np.arange(_COLOUR_MAP.N), bytes=True)
_PERCENTILE = 0.998
MOST_PIXELS, SMALL_PIXELS = 96, 48  # Along a picture's longer side. The second is for those that are shown small.
GREYS = np.array([(level, level, level, 255) for level in np.linspace(0, 255, 2 * _SHADES + 1).round()], np.uint8)


def thinned(images: Array, most: int = MOST_PIXELS) -> Array:
    """Every few rows and columns of large images, which are shown small and would only make the page heavy."""
    step = math.ceil(max(images.shape[1:3]) / most)
    return images[:, ::step, ::step]


def shrunk(images: Array, most: int) -> Array:
    """The same for samples, and smoothly, as dropping rows would leave a photo speckled."""
    factor = most / max(images.shape[1:3])
    return images if factor >= 1 else resized(images, tuple(max(1, round(factor * side)) for side in images.shape[1:3]))


def colour_limit(weights: Array) -> float:
    """Where the colour scale ends: a little short of the largest size, so that a few outliers do not pale the rest."""
    sizes = np.abs(weights).ravel("K")  # In the order of memory, which needs no second copy.
    rank = round(_PERCENTILE * (len(sizes) - 1))
    sizes.partition(rank)
    return float(f"{sizes[rank] or sizes.max() or 1:.2g}")


def _shades(values: Array, limit: float) -> Array:
    return np.rint(np.clip(values / limit, -1, 1) * _SHADES + _SHADES).astype(np.uint8)


def signed_tiles(values: Array, limit: float) -> Array:
    """(count, height, width) numbers: blue at -limit, pale at 0 and orange at +limit."""
    return DIVERGING_COLOURS.take(_shades(values, limit), axis=0)


def _colour_tiles(values: Array, limit: float) -> Array:
    """(count, height, width, 3) numbers as red, green and blue: each is off at -limit, and full at +limit."""
    return _opaque(GREYS[:, 0].take(_shades(values, limit)))


def _opaque(levels: Array) -> Array:
    """From one channel or three."""
    tiles = np.full((*levels.shape[:3], 4), 255, np.uint8)
    tiles[..., :3] = levels
    return tiles


def weight_tiles(images: Array, limit: float) -> Array:
    """(count, height, width, channels) weights. Three channels are drawn as colours, and two or four side by side."""
    count, height, width, channels = images.shape
    if channels == 3:
        return _colour_tiles(images, limit)
    return signed_tiles(images.transpose(0, 1, 3, 2).reshape(count, height, channels * width), limit)


def weight_key(channels: int) -> tuple[Array, str]:
    """The colour bar for `weight_tiles`, and how to read them."""
    if channels == 3:
        return GREYS, (
            "Weights for red, green and blue are drawn as those colours, with mid-grey for zero, so an image that "
            "looks like the picture raises the sum."
        )
    text = "A bright pixel raises the sum where the picture is orange, and lowers it where it is blue."
    if channels > 1:
        text += " Within a picture, the channels lie side by side."
    return DIVERGING_COLOURS, text


def sample_tiles(rows: Array, shape: Shape, inputs: Array, most: int = MOST_PIXELS) -> Array:
    """Samples in grey or in their colours, on the range of all the `inputs`, with at most `most` pixels a side."""
    low, high = min(0.0, float(inputs.min())), float(inputs.max())
    levels = np.clip((shrunk(as_images(rows, shape), most).astype(np.float32) - low) / (high - low or 1), 0, 1)
    return _opaque(np.rint(255 * (levels[..., :3] if levels.shape[3] >= 3 else levels[..., :1])))
