"""Takes a picture in any of the forms that a caller may have it in, and brings it to a size to work at."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from glassnet.checks import as_numbers, check_finite
from glassnet.data.pictures import in_8_bits, open_picture, upright_and_opaque
from glassnet.errors import InputError

Source = Path | str | bytes | Image.Image | ArrayLike
MOST_WORKING_PIXELS = 1_400_000
LEAST_WORKING_SIDE, MOST_WORKING_SIDE = 100, 4000


def as_picture(source: Source) -> Image.Image:
    if isinstance(source, Path | str | bytes):
        try:
            return open_picture(source)
        except OSError as error:
            raise InputError(f"Cannot open {source!s}: {error.strerror}. Give the path of an image file.") from error
    picture = source if isinstance(source, Image.Image) else _from_array(source)
    if not picture.width * picture.height:
        raise InputError("The image has no pixels.")
    return in_8_bits(upright_and_opaque(picture))


def _from_array(source: ArrayLike) -> Image.Image:
    values = as_numbers(source, "pixels")
    values = values[..., 0] if values.ndim == 3 and values.shape[2] == 1 else values
    if not values.size or not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)):
        raise InputError(f"Expected one image, (height, width) or (height, width, 1 to 4), not shape {values.shape}.")
    check_finite(values, "pixels")
    if values.dtype != np.uint8 or values.max() == 1:
        low, high = min(0.0, float(values.min())), float(values.max())
        top = 255 if 16 < high <= 255 else high
        values = np.rint((values.astype(np.float32) - low) * (255 / (top - low or 1))).astype(np.uint8)
    return Image.fromarray(values)


def at_working_size(picture: Image.Image) -> Image.Image:
    excess = max(math.sqrt(picture.width * picture.height / MOST_WORKING_PIXELS), max(picture.size) / MOST_WORKING_SIDE)
    if (factor := math.ceil(excess)) > 1:
        return picture.reduce(factor)
    if (factor := math.ceil(LEAST_WORKING_SIDE / max(picture.size))) > 1:
        return picture.resize((picture.width * factor, picture.height * factor), Image.Resampling.BICUBIC)
    return picture
