"""Tells ink from paper: how much darker each pixel is than the paper round it, whatever the light."""

import math

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from glassnet.compute import Array
from glassnet.handwriting.morphology import closing, dilate, erode
from glassnet.handwriting.normalise import resized

FAINTEST = 16  # Of 255. Less darkness than this is never ink.
_GRAIN_BLOCKS = 12  # The paper's grain is measured in this many blocks along the longer side.


def _thumbnail(picture: Image.Image, side: int) -> Image.Image:
    return picture.reduce(math.ceil(max(picture.size) / side))


def lightness_odds(picture: Image.Image) -> float:
    """The odds that the ink is lighter than the paper, and not darker.

    Writing is thin, so a median removes it. What that removes is mostly on the ink's side of the paper's shade.
    """
    grey = _thumbnail(picture, 400).convert("L")
    coarse = np.asarray(_thumbnail(grey, 40))
    sharpness, evidence = ndimage.morphological_gradient(np.asarray(grey), 3), np.ones(2)
    for window in (7, 19):
        paper = ndimage.median_filter(coarse, window, mode="reflect")
        excess = np.asarray(grey, np.float32) - resized(paper, grey.height, grey.width)
        steps = resized(ndimage.morphological_gradient(paper, 3), grey.height, grey.width)  # Of shadows and edges.
        evidence += [(np.maximum(sign * excess - steps, 0) * sharpness).sum() for sign in (-1, 1)]
    for_dark, for_light = evidence
    habit = 1.5 if np.median(coarse) < 90 else 1 / 1.5  # People mostly write light on dark, or dark on light.
    return float(habit * for_light / for_dark)


def _against_paper(picture: Image.Image, radius: int, is_light: bool) -> tuple[Array, Array]:
    """The share of the paper's light that is missing, from 0 to 255, and the paper's brightness."""
    missing, whole = np.zeros((2, picture.height, picture.width), np.float32)
    for band in picture.split():
        shades = 255 - np.asarray(band) if is_light else np.asarray(band)
        paper = closing(shades, radius)
        missing += np.square(paper - shades, dtype=np.float32)
        whole += np.square(paper, dtype=np.float32)
    brightness = np.sqrt(whole / len(picture.getbands()))
    # In near blackness, a share would only magnify the noise.
    least = max(0.15 * whole.max(), len(picture.getbands()) * (140 if is_light else 40) ** 2)
    share = np.sqrt(missing / np.maximum(whole, least))
    return (255 * share).astype(np.uint8), brightness.astype(np.uint8)


def _above_grain(darkness: Array) -> tuple[Array, Array]:
    """The darkness without the paper's own unevenness, and how large that is at each place."""
    height, width = darkness.shape
    side = max(max(height, width) // _GRAIN_BLOCKS, min(height, width, 64) // 2, 1)
    step = max(1, side // 24)
    rows, columns = max(1, height // side), max(1, width // side)
    few = darkness[::step, ::step]
    tall, wide = len(few) // rows, few.shape[1] // columns
    blocks = few[: rows * tall, : columns * wide].reshape(rows, tall, columns, wide)
    low, usual = np.percentile(blocks, (10, 40), axis=(1, 3))
    # A block that is full of ink must not pass for rough paper.
    usual, spread = (ndimage.median_filter(each, 3, mode="nearest") for each in (usual, usual - low))
    usual, spread = (resized(np.minimum(each, 40), height, width).astype(np.uint8) for each in (usual, spread))
    return darkness - np.minimum(darkness, usual), spread


def _widest_pen(darkness: Array) -> float:
    """The width of the broader of the strokes that have sharp edges, which shadows lack."""
    is_dark = darkness > np.maximum(dilate(darkness, max(darkness.shape) // 16) // 2, FAINTEST)
    depth = ndimage.distance_transform_cdt(np.pad(is_dark, 1))[1:-1, 1:-1]
    is_middle = is_dark & (depth == dilate(depth, 1))
    if not is_middle.any():
        return 0.0
    sharpness = dilate(dilate(darkness, 1) - erode(darkness, 1), max(darkness.shape) // 16)
    weights = np.minimum(darkness, sharpness)[is_middle].astype(float) ** 3 + 1
    return 2 * float(np.percentile(depth[is_middle], 93, weights=weights, method="inverted_cdf"))


def darkness_of(picture: Image.Image, is_light: bool) -> tuple[Array, Array, Array]:
    """Bytes: each pixel's darkness, the least that stands out from the grain there, and the paper's brightness."""
    small = _thumbnail(picture, 300)
    first_look, _ = _against_paper(small, max(small.size) // 6 + 1, is_light)
    pen = _widest_pen(_above_grain(first_look)[0]) * max(picture.size) / max(small.size)
    radius = round(min(max(1.5 * pen, max(picture.size) / 100, 4), max(picture.size) / 5 + 1, 2 * min(picture.size)))
    # A drawing has no grain to smooth away, and its hairlines would only grow paler.
    if np.count_nonzero(first_look) > 0.2 * first_look.size:
        picture = picture.filter(ImageFilter.BoxBlur(0.5 if pen < 12 else 1))
    darkness, brightness = _against_paper(picture, radius, is_light)
    darkness, grain = _above_grain(darkness)
    return darkness, np.maximum(np.minimum(grain, 31) * 8, FAINTEST), brightness
