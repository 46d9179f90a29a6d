"""What the layers for images share. A batch of images is (n, height, width, channels)."""

from glassnet.checks import check_count
from glassnet.compute import Array, Shape, Windows
from glassnet.errors import InputError

Pair = int | tuple[int, int]  # One number for both directions, or (down, across).


def pair(name: str, value: Pair, least: int = 1) -> tuple[int, int]:
    down, across = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
    check_count(name, down, least)
    check_count(name, across, least)
    return down, across


def windows_in(image_shape: Shape, windows: Windows) -> tuple[int, int]:
    down, across = windows.fitting(*image_shape[:2])
    if min(down, across) < 1:
        raise InputError("Its window is larger than the image. Use a smaller size, padding, or less pooling before it.")
    return down, across


def rows(A: Array) -> Array:
    """A as a matrix, with its last axis as the columns. For images, each pixel is then a row of its channels."""
    return A.reshape(-1, A.shape[-1])
