"""Finds the boxes of a form. A box fills its rectangle, which a round 0 does not."""

import numpy as np
from scipy import ndimage

from glassnet.compute import Array
from glassnet.handwriting.filters import grown, shrunk
from glassnet.handwriting.pieces import Piece

LEAST_FILL = 0.925  # An ellipse fills 0.79 of its rectangle.
_ANGLES = np.radians(np.arange(-20, 20.5, 0.5))


def _enclosed(piece: Piece, shape: tuple[int, ...]) -> Array:
    """The piece and all that it surrounds. The picture's edge closes a box that it cuts off."""
    walls = piece.is_ink.copy()
    if piece.edges_touched(shape) == 1:
        side = int(np.argmin(piece.margins(shape)))
        np.rot90(walls, -side)[:2] = True  # A view, turned so that this side is its top.
    regions, _ = ndimage.label(np.pad(~walls, 1, constant_values=True))
    return regions[1:-1, 1:-1] != regions[0, 0]


def _fills_a_rectangle(body: Array) -> bool:
    rim, sine, cosine = np.argwhere(body & ~shrunk(body, 1)), np.sin(_ANGLES), np.cos(_ANGLES)
    rim = rim[:: 1 + len(rim) // 1000]
    areas = (np.ptp(rim @ [cosine, sine], axis=0) + 1) * (np.ptp(rim @ [-sine, cosine], axis=0) + 1)
    return bool(np.count_nonzero(body) >= LEAST_FILL * areas.min())


def _wall(is_ink: Array, body: Array) -> Array:
    """Peels layers off the box until one is mostly paper."""
    outer, inner = shrunk(body, 1), shrunk(body, 2)
    while inner.any() and is_ink[outer & ~inner].mean() > 0.3:
        outer, inner = inner, shrunk(inner, 1)
    return grown(body, 1) & ~outer


def frames_among(pieces: list[Piece], shape: tuple[int, ...]) -> Array:
    """Marks the outline of each piece that is a box, or a row of boxes."""
    found = np.zeros(shape, bool)
    for piece in pieces:
        shorter = min(piece.height, piece.width)
        if (
            shorter < 16
            or shorter < 9 * piece.pen
            or piece.is_maze
            or piece.length < 1.1 * (piece.height + piece.width)
        ):
            continue
        body = grown(shrunk(_enclosed(piece, shape), shorter // 12), shorter // 12)  # Less any stroke that sticks out.
        if np.count_nonzero(body) > max(2 * piece.mass, 0.3 * body.size) and _fills_a_rectangle(body):
            found[piece.place] |= _wall(piece.is_ink, body)
    return found
