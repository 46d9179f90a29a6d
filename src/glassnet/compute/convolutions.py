"""Products with the windows of images. No window is ever copied: the product reads and writes them through tables.

Images are (n, height, width, channels). A line of a window is then one run of memory, so a window can be a row of
the product's right operand or of its result. That leaves the left operand free to be the gradient, which is mostly
zeros behind a max-pool and a ReLU.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glassnet.compute import products
from glassnet.compute.arena import KernelCall
from glassnet.compute.buffers import Array
from glassnet.compute.matrix import Matrix
from glassnet.compute.partitioning import Shard
from glassnet.compute.program import Program

SHORTEST_RUN = 32  # Numbers. Shorter lines of a window would leave most of a vector empty.


def _runs(windows: Array) -> Array:
    """Each line of each window as one run, with any padding between its pixels."""
    length = (windows.shape[4] - 1) * windows.strides[4] // windows.itemsize + windows.shape[5]
    return as_strided(windows, (*windows.shape[:4], length), (*windows.strides[:4], windows.itemsize))


def _window_rows(program: Program, count: int, like: Array) -> Array:
    """A buffer (count, window height, window width, channels) whose lines are spaced as those of the windows `like`."""
    runs = program.buffer((count, *_runs(like).shape[3:]))
    return as_strided(runs, (count, *like.shape[3:]), (*runs.strides[:2], like.strides[4], like.itemsize))


def _as_runs(window_rows: Array) -> Matrix:
    return Matrix(_runs(window_rows[None, None])[0, 0], 2)


def weight_gradient(patches: Array, images: Array, program: Program, has_pairs: bool) -> list[Array]:
    """(windows as rows)ᵀ @ (images as rows), as one partial sum for each thread, over that thread's own chunks."""
    chunks, filters, arena = program.partitioner.chunks(len(images)), images.shape[-1], program.arena
    parts = [program.buffer((*patches.shape[3:], filters)) for _ in range(chunks[-1].thread + 1)]
    if patches.shape[4] * patches.shape[5] < SHORTEST_RUN:
        operands = [
            (Matrix(patches[each.rows], 3).T, Matrix(images[each.rows]), Matrix(parts[each.thread])) for each in chunks
        ]
        transposed = []
    else:
        transposed = [_window_rows(program, filters, patches) for _ in parts]
        operands = [
            (Matrix(images[each.rows]).T, Matrix(_runs(patches[each.rows]), 2), _as_runs(transposed[each.thread]))
            for each in chunks
        ]
    program.add(
        products.product(*three, each, arena, adds=each.chunk > 0, skips=not has_pairs, has_pairs=has_pairs)
        for three, each in zip(operands, chunks, strict=True)
    )
    for cell in np.ndindex(patches.shape[3:5]) if transposed else ():
        program.add(
            products.transposition(own[:, *cell], parts[thread][cell], Shard(thread), arena)
            for thread, own in enumerate(transposed)
        )
    return [part.reshape(-1, filters) for part in parts]


def add_input_gradient(images: Array, matrix: Array, into: Array, program: Program, has_pairs: bool) -> None:
    """Adds each pixel's row of `images @ matrix.T` to its window in `into`."""
    transposed, arena = _window_rows(program, matrix.shape[1], into), program.arena
    cells = matrix.reshape(*into.shape[3:], -1, copy=False)
    program.add(
        products.transposition(cells[cell], transposed[:, *cell], Shard(0), arena)
        for cell in np.ndindex(into.shape[3:5])
    )
    # Short runs side by side overlap by part of a vector, which stalls the CPU. Those one below another do not.
    order = (2, 0, 1) if into.shape[4] * into.shape[5] < SHORTEST_RUN else (0, 1, 2)

    def call(shard: Shard) -> KernelCall:
        a, c = images[shard.rows].transpose(*order, 3), _runs(into[shard.rows]).transpose(*order, 3, 4)
        matrices = Matrix(a), _as_runs(transposed), Matrix(c, 2)
        return products.product(*matrices, shard, arena, adds=True, skips=not has_pairs, has_pairs=has_pairs)

    program.add(map(call, program.partitioner.chunks(len(images))))
