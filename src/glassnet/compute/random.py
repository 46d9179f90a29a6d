"""Random numbers that are a function of a key and a position."""

from collections.abc import Iterator

import numpy as np

from glassnet.compute.buffers import Array, Keeper, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.jobs import SpeckleJob
from glassnet.compute.sharing import Sharing
from glassnet.compute.stages import Piece
from glassnet.compute.team import call


def uniform(into: Array, key: Array, salt: int, sharing: Sharing, keep: Keeper) -> Iterator[Piece]:
    """Fills a padded buffer with numbers in [0, 1) that depend on the key's present value and on the salt."""
    width = into.shape[-1]
    for share in sharing.shares(into.shape):
        part = into[share.rows, ..., share.columns]
        rows = offsets(part.shape[:-1], part.strides[:-1])
        position = (share.rows.start or 0) * into[0].size + (share.columns.start or 0)
        job = [len(rows), part.shape[-1], keep(part), keep(rows), position, width, keep(key), salt]
        yield Piece(share, kernel("random.uniform", into.dtype.name), keep.words(job), [], [part])


def speckle(values: Array, count: int, top: float, key: int) -> None:
    """In each row of (rows, places, width) bytes or float32, gives `count` distinct places values from 0 to `top`.

    What a row gets depends only on the key and on its number.
    """
    rows, places, width = values.shape
    is_usable = values.flags.c_contiguous and values.flags.writeable and values.dtype in (np.uint8, np.float32)
    if not (is_usable and 0 <= count <= places < 2**31):
        raise ValueError(f"Cannot speckle {count} places of {values.dtype} {values.shape}.")
    keep = Keeper()
    tables = key, keep(np.array(top, np.float32)), keep(np.zeros(places, np.int64))
    call(
        kernel("random.speckle", values.dtype.name),
        keep.words(SpeckleJob(keep(values), rows, places, width, count, *tables)),
    )
