"""Finds the writing in a picture."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from glassnet.compute import Array
from glassnet.handwriting.filters import grown
from glassnet.handwriting.normalise import pen_width
from glassnet.handwriting.paper import darkness_of
from glassnet.handwriting.pieces import Piece, pieces_of
from glassnet.handwriting.ruling import without_ruling

PALEST_STROKE = 0.33  # As a share of the writing's usual darkness.
MOST_CLUTTER = 0.13  # As a share of a stroke's own darkness.


@dataclass(frozen=True, eq=False)
class Ink:
    pieces: list[Piece]
    darkness: Array  # Bytes, with any ruling still in them.
    brightness: Array  # The paper's, with the ink filled in.


def find_ink(picture: Image.Image, is_light: bool) -> Ink:
    darkness, floor, brightness = darkness_of(picture, is_light)
    writing, ruling = without_ruling(darkness, floor)
    # Where ruled lines cross, or are uneven, a little of them is left over.
    pieces = [each for each in _strokes(writing, floor) if each.mean_of(ruling) < 0.62 * each.mean_of(writing)]
    return Ink(pieces, darkness, brightness)


def find_ink_close_up(picture: Image.Image, is_light: bool) -> Ink:
    """For a picture cropped to its digit, whose strokes would pass for ruling or for the page's edges."""
    shades = np.asarray(picture).reshape(picture.width * picture.height, -1)[::7]
    paper = tuple(np.percentile(shades, 25 if is_light else 75, axis=0).astype(int).tolist())
    margin = max(picture.size) // 6 + 1
    maps = darkness_of(ImageOps.expand(picture, margin, paper), is_light)
    darkness, floor, brightness = (each[margin:-margin, margin:-margin] for each in maps)
    return Ink(_strokes(darkness, floor), darkness, brightness)


def _strokes(darkness: Array, floor: Array) -> list[Piece]:
    """A stroke is measured against its own darkest part nearby, so that a pale one is kept whole beside a bold one."""
    stands_out = darkness[darkness > floor]
    if not len(stands_out):
        return []
    usual = float(np.percentile(stands_out, 90, weights=stands_out, method="inverted_cdf"))
    radius = round(pen_width(darkness > usual / 2)) + 1
    peak = np.maximum(grown(darkness, radius), int(0.45 * usual) + 1)
    share = darkness / peak.astype(np.float32)
    ink = np.minimum(2.5 * share - 0.75, 1) * ((share > 0.4) & (darkness > floor // 2))
    is_clear = darkness > np.maximum(floor, int(PALEST_STROKE * usual))
    pieces = [each for each in pieces_of(ink) if each.mean_of(is_clear) > 0.25]
    is_bare = ~grown(ink > 0, radius)
    return [each for each in pieces if _clutter(each, darkness, is_bare) < MOST_CLUTTER * each.mean_of(darkness)]


def _clutter(piece: Piece, darkness: Array, is_bare: Array) -> float:
    """How uneven the surface round a piece is. Paper is smooth, where wood and cloth are full of would-be strokes."""
    around = piece.around(max(piece.size // 2, 12))
    bare = darkness[around][::2, ::2][is_bare[around][::2, ::2]]
    return float(bare.mean()) if len(bare) else 0.0
