"""Finds the writing in a picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageOps

from glassnet.compute import Array
from glassnet.handwriting.components import Component, connected_components
from glassnet.handwriting.morphology import dilate
from glassnet.handwriting.normalise import pen_width
from glassnet.handwriting.paper import darkness_of
from glassnet.handwriting.ruling import without_ruling

PALEST_STROKE = 0.27  # As a share of the writing's usual darkness.
# Shares of a stroke's own darkness.
MOST_CLUTTER = 0.13
MOST_RULING = 0.62  # Where ruled lines cross, or are uneven, a little of them is left over.


@dataclass(frozen=True, eq=False)
class Ink:
    """The components of writing, and maps of the whole picture in bytes."""

    components: list[Component]
    darkness: Array  # With any ruling still in it.
    ruling: Array
    brightness: Array  # The paper's, with the ink filled in.
    grain: Array  # The darkness away from strokes, and -1 near them.

    @cached_property
    def is_written(self) -> Array:
        """Where the components are, with their blurred rims."""
        found = np.zeros(self.darkness.shape, bool)
        for component in self.components:
            found[component.place] |= component.is_ink
        return dilate(found, 2)

    def clutter(self, component: Component) -> float:
        """How uneven the surface round a component is. Paper is smooth, where wood and cloth are full of streaks."""
        around = self.grain[component.around(max(component.size // 2, 12))][::2, ::2]
        bare = around[around >= 0]
        return float(bare.mean()) if len(bare) else 0.0


def find_ink(picture: Image.Image, is_light: bool) -> Ink:
    darkness, floor, brightness = darkness_of(picture, is_light)
    writing, ruling = without_ruling(darkness, floor)
    return _ink(darkness, writing, ruling, floor, brightness)


def find_ink_close_up(picture: Image.Image, is_light: bool) -> Ink:
    """`find_ink` for a picture cropped to its digit, whose strokes would pass for ruling or for the page's edges."""
    shades = np.asarray(picture).reshape(picture.width * picture.height, -1)[::7]
    paper = tuple(np.percentile(shades, 25 if is_light else 75, axis=0).astype(int).tolist())
    margin = max(picture.size) // 6 + 1
    maps = darkness_of(ImageOps.expand(picture, margin, paper), is_light)
    darkness, floor, brightness = (each[margin:-margin, margin:-margin] for each in maps)
    return _ink(darkness, darkness, np.zeros_like(darkness), floor, brightness)


def _ink(darkness: Array, writing: Array, ruling: Array, floor: Array, brightness: Array) -> Ink:
    """Thresholds each stroke against its own darkest part nearby, so that a pale one stays whole beside a bold one."""
    stands_out = writing[writing > floor]
    if not len(stands_out):
        return Ink([], darkness, ruling, brightness, writing)
    usual = float(np.percentile(stands_out, 90, weights=stands_out, method="inverted_cdf"))
    radius = round(pen_width(writing > usual / 2)) + 1
    share = writing / np.maximum(dilate(writing, radius), int(0.45 * usual) + 1).astype(np.float32)
    strokes = np.minimum(2.5 * share - 0.75, 1) * ((share > 0.4) & (writing > floor // 2))
    is_clear = writing > np.maximum(floor, int(PALEST_STROKE * usual))
    ink = Ink([], darkness, ruling, brightness, np.where(dilate(strokes > 0, radius), np.int16(-1), writing))
    for component in connected_components(strokes):
        if component.mean_of(is_clear) > 0.25:
            own = component.mean_of(writing)
            if component.mean_of(ruling) < MOST_RULING * own and ink.clutter(component) < MOST_CLUTTER * own:
                ink.components.append(component)
    return ink
