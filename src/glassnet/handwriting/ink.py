"""Finds the writing in a picture."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from glassnet.compute import Array
from glassnet.handwriting.filters import grown
from glassnet.handwriting.normalise import pen_width
from glassnet.handwriting.paper import darkness_of
from glassnet.handwriting.pieces import Piece, pieces_of
from glassnet.handwriting.ruling import without_ruling

PALEST_STROKE = 0.33  # As a share of the writing's usual darkness.


@dataclass(frozen=True, eq=False)
class Ink:
    pieces: list[Piece]
    darkness: Array  # Bytes, with any ruling still in them.
    brightness: Array  # The paper's, with the ink filled in.


def find_ink(picture: Image.Image, is_light: bool) -> Ink:
    darkness, floor, brightness = darkness_of(picture, is_light)
    return Ink(_strokes(without_ruling(darkness, floor), floor), darkness, brightness)


def _strokes(darkness: Array, floor: Array) -> list[Piece]:
    """A stroke is measured against its own darkest part nearby, so that a pale one is kept whole beside a bold one."""
    stands_out = darkness[darkness > floor]
    if not len(stands_out):
        return []
    usual = float(np.percentile(stands_out, 90, weights=stands_out, method="inverted_cdf"))
    peak = np.maximum(grown(darkness, round(pen_width(darkness > usual / 2)) + 1), int(0.45 * usual) + 1)
    share = darkness / peak.astype(np.float32)
    ink = np.minimum(2.5 * share - 0.75, 1) * ((share > 0.4) & (darkness > floor // 2))
    is_clear = darkness > np.maximum(floor, int(PALEST_STROKE * usual))
    return [each for each in pieces_of(ink) if is_clear[each.place][each.ink > 0].mean() > 0.25]
