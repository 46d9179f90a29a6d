"""Uniform random numbers made inside a program."""

from collections.abc import Iterator

from glassnet.compute.buffers import Array, Keeper, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.sharing import Sharing
from glassnet.compute.stages import Piece


def uniform(into: Array, key: Array, salt: int, sharing: Sharing, keep: Keeper) -> Iterator[Piece]:
    """Fills a padded buffer with numbers in [0, 1) that depend on the key's present value and on the salt."""
    width = into.shape[-1]
    for share in sharing.shares(into.shape):
        part = into[share.rows, ..., share.columns]
        rows = offsets(part.shape[:-1], part.strides[:-1])
        position = (share.rows.start or 0) * into[0].size + (share.columns.start or 0)
        job = [len(rows), part.shape[-1], keep(part), keep(rows), position, width, keep(key), salt << 48]
        yield Piece(share, kernel("random.uniform", into.dtype.name), keep.words(job), [], [part])
