"""Seeing rows of numbers as images."""

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.data.mapped import blocks
from glassnet.data.split import Split
from glassnet.model.model import Model

_MOST_CHANNELS = 4
_ICON_SIDE = 32


def is_image(shape: Shape) -> bool:
    """Whether a sample has a height and a width, with perhaps a few channels after or before them."""
    lengths = _without_ones(shape)
    return len(lengths) == 2 or (len(lengths) == 3 and min(lengths[0], lengths[2]) <= _MOST_CHANNELS)


def is_photo(shape: Shape) -> bool:
    """Whether it is in colour, and larger than an icon."""
    return shape[2:] == (3,) and max(shape[:2]) > _ICON_SIDE


def takes_images(model: Model) -> bool:
    """A sequence has two axes too, but is no picture."""
    return model.encoder.may_be_images and is_image(model.network.input_shape)


def takes_photos(model: Model) -> bool:
    """Whether it is a head on a backbone, or has convolutions and takes photos."""
    if model.encoder.is_pretrained:
        return True
    has_convolution = any(bound.layer.kind == "convolution" for bound in model.network.bound_layers)
    return has_convolution and takes_images(model) and is_photo(model.sample_shape) and not model.task.labels_are_inputs


def backgrounds(images: Array) -> Array:
    """For (count, height, width, channels), images that are all the median colour of those images' borders."""
    borders = np.concatenate([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]], axis=1)
    return np.broadcast_to(np.median(borders, axis=1)[:, None, None], images.shape)


def as_images(rows: Array, shape: Shape) -> Array:
    """Samples of an image's shape, or flat, as (count, height, width, channels)."""
    images = rows.reshape(len(rows), *_without_ones(shape))
    if images.ndim == 3:
        return images[..., None]
    return images if images.shape[3] <= _MOST_CHANNELS else images.transpose(0, 2, 3, 1)


def mean_images(split: Split, classes: Array) -> Array:
    """The mean of the samples with each of these labels, in stored units."""
    groups = (split[split.labels == label].inputs for label in classes)
    return np.array([sum(block.sum(axis=0, dtype=float) for block in blocks(each)) / len(each) for each in groups])


def _without_ones(shape: Shape) -> list[int]:
    return [length for length in shape if length != 1]
