"""Random numbers that are a function of a key and a position."""

from collections.abc import Iterator

import numpy as np

from glassnet.compute.arena import Arena, KernelCall
from glassnet.compute.buffers import Array, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.jobs import SpeckleJob
from glassnet.compute.partitioning import Partitioner
from glassnet.compute.thread_pool import run_kernel


def uniform(into: Array, key: Array, stream: int, partitioner: Partitioner, arena: Arena) -> Iterator[KernelCall]:
    """Fills a padded buffer with numbers in [0, 1) from the key's present value and the stream's number."""
    into = np.atleast_2d(into)
    width = into.shape[-1]
    for shard in partitioner.shards(into.shape):
        part = into[shard.rows, ..., shard.columns]
        rows = offsets(part.shape[:-1], part.strides[:-1])
        position = (shard.rows.start or 0) * into[0].size + (shard.columns.start or 0)
        job = [
            len(rows),
            part.shape[-1],
            arena.address(part),
            arena.address(rows),
            position,
            width,
            arena.address(key),
            stream,
        ]
        yield KernelCall(shard, kernel("random.uniform", into.dtype.name), arena.words(job), [], [part])


def speckle(values: Array, count: int, top: float, key: int) -> None:
    """In each row of (rows, places, width) bytes or float32, gives `count` distinct places values from 0 to `top`.

    What a row gets depends only on the key and on its number.
    """
    rows, places, width = values.shape
    is_usable = values.flags.c_contiguous and values.flags.writeable and values.dtype in (np.uint8, np.float32)
    if not (is_usable and 0 <= count <= places < 2**31):
        raise ValueError(f"Cannot speckle {count} places of {values.dtype} {values.shape}.")
    arena = Arena()
    tables = key, arena.address(np.array(top, np.float32)), arena.address(np.zeros(places, np.int64))
    run_kernel(
        kernel("random.speckle", values.dtype.name),
        arena.words(SpeckleJob(arena.address(values), rows, places, width, count, *tables)),
    )
