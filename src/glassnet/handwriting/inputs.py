"""The shipped network's input, which has three channels of 28 × 28 bytes.

0. The shape, scaled and centred as in MNIST. This shows its detail, but not its size or place.
1. The same ink where it stands, in a window that is three digits high and is centred on its line.
2. The rest of the line in that window, on a grey band that is as high as the digits.
"""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from glassnet.compute import Array
from glassnet.handwriting.components import Component
from glassnet.handwriting.lines import Line
from glassnet.handwriting.normalise import BOX, SIDE, THINNEST, like_mnist

WINDOW = 3.0  # The window's side, in digit heights.
BAND = 0.25  # The band's shade. It is half as bright before the line's first digit, and ends at the last.
STEEP = 0.12  # The shapes in a line with more slope than this are turned upright.
_PLACES = np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2  # Of the window's pixels, from its centre.


def alone(images: Array) -> Array:
    """(n, 28, 28, 3) for shapes whose line is not known, from (n, 28, 28) bytes like MNIST's."""
    return np.pad(images[..., None], ((0, 0), (0, 0), (0, 0), (0, 2)))


def in_line(components: Sequence[Component], line: Line) -> Array:
    """(n, 28, 28, 3) for shapes that are part of this line's ink."""
    scale = SIDE / (WINDOW * line.height)
    across = np.array([each.x for each in components])
    centres = list(zip(across.tolist(), line.middle_at(across).tolist(), strict=True))
    own = np.array([_window(each, *centre, scale) for each, centre in zip(components, centres, strict=True)])
    others = np.array([_window(line.ink, *centre, scale) for centre in centres]) - own
    gain = max(1, THINNEST / BOX * line.height / line.pen)  # A hairline would fade as it shrinks.
    own, others = (np.clip(1.5 * gain * each, 0, 1) for each in (own, others))
    others = np.maximum(others, _bands(across, line, scale))
    shapes = np.array([_upright(each, line.slope) for each in components])
    return np.stack([shapes, (255 * own).astype(np.uint8), (255 * others).astype(np.uint8)], axis=-1)


def _upright(component: Component, slope: float) -> Array:
    if abs(slope) < STEEP:
        return component.pixels
    angle = 0.7 * math.degrees(math.atan(slope))  # Not all the way, in case they were written upright.
    return like_mnist(np.asarray(Image.fromarray(component.ink).rotate(angle, Image.Resampling.BILINEAR, True)))


def _window(component: Component, x: float, y: float, scale: float) -> Array:
    """The component's ink in the window round (x, y)."""
    rows, down = _shares(y - component.top, component.height, scale)
    columns, across = _shares(x - component.left, component.width, scale)
    return down @ component.ink[rows, columns] @ across.T


def _shares(centre: float, length: int, scale: float) -> tuple[slice, Array]:
    """Which of `length` pixels fall in the window, and the share that each gives to each of the window's pixels."""
    reach = SIDE / 2 / scale
    start, stop = (min(max(round(end), 0), length) for end in (centre - reach, centre + reach))
    places = (np.arange(start, stop, dtype=np.float32) + (0.5 - centre)) * scale
    return np.s_[start:stop], np.maximum(scale - scale * np.abs(places - _PLACES[:, None]), 0)


def _bands(across: Array, line: Line, scale: float) -> Array:
    """The band in each of the windows that are centred on these x."""
    off_middle = np.abs(_PLACES[:, None] - line.slope * _PLACES)
    band = BAND * np.clip(SIDE / WINDOW / 2 + 0.5 - off_middle, 0, 1)
    x = across[:, None, None] + _PLACES / scale
    return band * np.select([x < line.bodies[0].left, x < line.bodies[-1].right], [0.5, 1]).astype(np.float32)
