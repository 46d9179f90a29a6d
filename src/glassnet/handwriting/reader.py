"""Reads the digits in a picture."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from glassnet.compute import Array
from glassnet.data.pictures import open_picture
from glassnet.handwriting.normalise import like_mnist


def single_digit(source: Path | str | bytes) -> Array | None:
    """The one digit in a picture as (28, 28) bytes like MNIST's, or None for bare paper."""
    picture = open_picture(source).convert("L")
    picture.thumbnail((400, 400))
    grey = np.asarray(picture, np.float32)
    grey = 255 - grey if grey.mean() > np.median(grey) else grey
    darkness = ndimage.black_tophat(grey, max(grey.shape) // 4 + 1)
    return like_mnist(darkness * (darkness > 0.4 * darkness.max())) if darkness.max() > 30 else None
