"""Arrays of images: recognising them in flat rows, judging their background, and giving them a model's shape."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.data.mapped import MappedImages
from glassnet.data.samples import Request, Samples, are_photos
from glassnet.errors import InputError

FEWEST_PIXELS = 64
DARK = 0.25  # A background is dark if it lies in this lowest share of the pixels' range.
_IMAGE_RATIO = 0.8  # Rows are images if vertical neighbours differ by less than this share of what distant pixels do.


class Perturbed(np.ndarray):
    """An array of images that glassnet corrupted or attacked, so a model does not refuse their background.

    Its slices and copies are `Perturbed` too. Arithmetic on it gives plain arrays.
    """

    def __array_wrap__(self, array: Array, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)


def pixel_shape(rows: Array, size: tuple[int, int] | None, are_named: bool) -> tuple[Shape, bool] | None:
    """The images' shape, and whether each row holds one colour after another. None, if they seem not to be images.

    In an image, a pixel is more like the one below it than like one half a row along. In a spectrum, it is not.
    """
    count, some = rows.shape[1], rows[:: 1 + len(rows) // 500].astype(np.float32)
    is_given = size is not None and count in (math.prod(size), 3 * math.prod(size))
    side = _square_side(count)
    if not is_given and (not side or count < FEWEST_PIXELS):
        return None
    height, width = size if size and is_given else (side, side)

    def difference_ratio(step: int) -> float:
        below, along = (np.abs(some[:, lag:] - some[:, :-lag]).mean() for lag in (step * width, step * (width // 2)))
        return float(below / along) if along else 1.0

    is_grey = count == height * width
    in_planes, mixed = difference_ratio(1), math.inf if is_grey else difference_ratio(3)
    if not (is_given or are_named or (min(in_planes, mixed) < _IMAGE_RATIO and 0 <= some.min() <= some.max() <= 255)):
        return None
    return ((height, width), False) if is_grey else ((height, width, 3), in_planes < mixed)


def _square_side(count: int) -> int:
    """The side of a square image, grey or in colour, that has this many numbers. 0, if there is none."""
    for channels in (1, 3):
        side = math.isqrt(count // channels)
        if channels * side * side == count:
            return side
    return 0


def as_square(shape: Shape) -> Shape:
    """A flat row as a square image, if it can be one."""
    side = math.isqrt(shape[0])
    return (side, side) if shape == (side * side,) else shape


def _as_images(rows: Array, shape: Shape, has_planes: bool) -> Array:
    if has_planes:
        return np.ascontiguousarray(np.moveaxis(rows.reshape(len(rows), shape[2], *shape[:2]), 1, -1))
    return rows.reshape(len(rows), *shape)


def white_of(inputs: Array) -> float:
    """The value of white in an array of 8-bit or 16-bit images. For any other array, 0."""
    if len(inputs.shape) < 3:
        return 0.0
    if inputs.dtype == np.uint8:
        return 255.0
    return 65535.0 if inputs.dtype == np.uint16 or inputs.max() > 255 else 0.0


def _sorted_borders(images: Array) -> Array:
    """A row for each image: the pixels round its edge, from dark to light."""
    sides = images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]
    return np.sort(np.concatenate(sides, axis=1).reshape(len(images), -1), axis=1)


def are_dark_on_light(images: Array, dark: float) -> Array:
    """For each image, whether three quarters of its border is above `dark`, and above the middle of its own range."""
    borders, pixels = _sorted_borders(images), images.reshape(len(images), -1)
    middles = pixels.min(axis=1) / 2 + pixels.max(axis=1) / 2
    return borders[:, borders.shape[1] // 4] > np.maximum(middles, dark)


def are_on_black(images: Array) -> bool:
    """Whether a few hundred of the images all have a mostly dark border, and none at all is dark on light."""
    some = images[:: 1 + len(images) // 300]
    low, high = min(0.0, float(some.min())), float(some.max())
    dark, borders = low + DARK * (high - low), _sorted_borders(some)
    if borders[:, borders.shape[1] // 2].max() >= dark:
        return False
    corners = images[:, [0, -1], [0, -1]].reshape(len(images), -1)
    suspects = images[corners.max(axis=1) >= dark]
    return not (len(suspects) and are_dark_on_light(suspects, dark).any())


def shaped(samples: Samples, request: Request, keeps_rows: bool = False) -> Samples:
    """An array's samples: as images if they are such, with their channels last, and at the size that is wanted."""
    inputs, schema = samples.inputs, request.schema or samples.schema
    if inputs.ndim == 4 and inputs.shape[1] in (1, 3) and inputs.shape[3] > 4 and inputs.shape[1:] != request.shape:
        inputs = inputs.channels_last() if isinstance(inputs, MappedImages) else np.moveaxis(inputs, 1, -1).copy()
    may_be_images = request.schema is None and not schema.pixel_shape and (request.options.size or not keeps_rows)
    if inputs.ndim == 2 and may_be_images:
        shape, has_planes = pixel_shape(inputs, request.options.size, are_named=False) or ((), False)
        schema = replace(schema, pixel_shape=shape, has_planes=has_planes)
    if inputs.ndim == 2 and schema.pixel_shape and inputs.shape[1] == math.prod(schema.pixel_shape):
        inputs = _as_images(inputs, tuple(schema.pixel_shape), schema.has_planes)
    if request.schema is None and inputs.ndim > 2:
        schema = replace(schema, pixel_shape=inputs.shape[1:])
        request.choose_size(lambda: inputs.dtype == np.uint8 and are_photos(inputs.shape[1:]))
    size = request.shape[:2] if request.schema else request.options.size
    if size and inputs.shape[1:] == tuple(schema.pixel_shape) and inputs.shape[1:3] != size:
        from glassnet.data.stacking import resized

        inputs = resized(inputs, size, request.crop)
    if request.schema is None and size and inputs.ndim == 2:
        raise InputError(
            f"--image-size does not fit these rows of {inputs.shape[1]:,} numbers. Give their HEIGHTxWIDTH."
        )
    return samples._replace(inputs=_like(inputs, request.shape) if request.shape else inputs, schema=schema)


def _like(inputs: Array, shape: Shape) -> Array:
    given, wanted = ([length for length in each if length != 1] for each in (inputs.shape[1:], shape))
    if math.prod(given) != math.prod(wanted) or (given != wanted and min(len(given), len(wanted)) > 1):
        raise InputError(f"The model learnt samples of shape {shape}, but these have the shape {inputs.shape[1:]}.")
    return inputs.reshape(len(inputs), *shape)
