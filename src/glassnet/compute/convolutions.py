"""Products with the windows of images. No window is ever copied: the product reads and writes them through tables.

Images are (n, height, width, channels). A line of a window is then one run of memory, so a window can be a row of
the product's right operand or of its result. That leaves the left operand free to be the gradient, which is mostly
zeros behind a max-pool and a ReLU.
"""

from functools import reduce
from operator import add
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glassnet.compute import products
from glassnet.compute.buffers import Array
from glassnet.compute.expression import Expression
from glassnet.compute.matrix import Matrix
from glassnet.compute.sharing import Share
from glassnet.compute.stages import Piece

if TYPE_CHECKING:
    from glassnet.compute.program import Program

SHORTEST_RUN = 32  # Numbers. Shorter lines of a window would leave most of a vector empty.


def windows(images: Array, size: tuple[int, int], stride: tuple[int, int]) -> Array:
    """A view (n, windows down, windows across, window height, window width, channels)."""
    n, height, width, channels = images.shape
    sample, down, across, channel = images.strides
    shape = (n, (height - size[0]) // stride[0] + 1, (width - size[1]) // stride[1] + 1, *size, channels)
    return as_strided(images, shape, (sample, down * stride[0], across * stride[1], down, across, channel))


def view(unfolded: Expression) -> Array:
    images, size, stride = unfolded.inputs
    return windows(unfolded.program.array(images), size, stride)


def _runs(windows: Array) -> Array:
    """Each line of each window as one run, with any padding between its pixels."""
    length = (windows.shape[4] - 1) * windows.strides[4] // windows.itemsize + windows.shape[5]
    return as_strided(windows, (*windows.shape[:4], length), (*windows.strides[:4], windows.itemsize))


def _window_rows(program: "Program", count: int, like: Array) -> Array:
    """A buffer (count, window height, window width, channels) whose lines are spaced as those of the windows `like`."""
    runs = program.buffer((count, *_runs(like).shape[3:]))
    return as_strided(runs, (count, *like.shape[3:]), (*runs.strides[:2], like.strides[4], like.itemsize))


def _as_runs(window_rows: Array) -> Matrix:
    return Matrix(_runs(window_rows[None, None])[0, 0], 2)


def is_correlation(product: Expression) -> bool:
    """Whether this is (windows as rows)ᵀ @ (images as rows)."""
    a, b = product.inputs
    if (a.operation, b.operation) != ("transpose", "reshape") or a.inputs[0].operation != "reshape":
        return False
    unfolded, images = a.inputs[0].inputs[0], b.inputs[0]
    return unfolded.operation == "windows" and images.shape == (*unfolded.shape[:3], b.shape[1])


def correlation(product: Expression) -> Expression:
    """Each thread adds up its own chunks' terms. This gives the sum of the threads' results."""
    program, (a, b) = product.program, product.inputs
    patches, images = view(a.inputs[0].inputs[0]), program.array(b.inputs[0])
    chunks, filters, keep = program.sharing.chunks(len(images)), images.shape[-1], program.keep
    parts = [program.buffer((*patches.shape[3:], filters)) for _ in range(chunks[-1].thread + 1)]
    if patches.shape[4] * patches.shape[5] < SHORTEST_RUN:
        operands = [
            (Matrix(patches[each.rows], 3).T, Matrix(images[each.rows]), Matrix(parts[each.thread])) for each in chunks
        ]
        turned = []
    else:
        turned = [_window_rows(program, filters, patches) for _ in parts]
        operands = [
            (Matrix(images[each.rows]).T, Matrix(_runs(patches[each.rows]), 2), _as_runs(turned[each.thread]))
            for each in chunks
        ]
    program.add(
        products.product(*three, each, keep, adds=each.chunk > 0) for three, each in zip(operands, chunks, strict=True)
    )
    for cell in np.ndindex(patches.shape[3:5]) if turned else ():
        program.add(
            products.transposition(own[:, *cell], parts[thread][cell], Share(thread), keep)
            for thread, own in enumerate(turned)
        )
    return reduce(add, (program.wrap(part.reshape(product.shape)) for part in parts))


def add_product(images: Array, matrix: Array, into: Array, program: "Program") -> None:
    """Adds each pixel's row of `images @ matrix.T` to its window in `into`."""
    turned, keep = _window_rows(program, matrix.shape[1], into), program.keep
    cells = matrix.reshape(*into.shape[3:], -1, copy=False)
    program.add(
        products.transposition(cells[cell], turned[:, *cell], Share(0), keep) for cell in np.ndindex(into.shape[3:5])
    )
    # Short runs side by side overlap by part of a vector, which stalls the CPU. Those one below another do not.
    order = (2, 0, 1) if into.shape[4] * into.shape[5] < SHORTEST_RUN else (0, 1, 2)

    def piece(share: Share) -> Piece:
        a, c = images[share.rows].transpose(*order, 3), _runs(into[share.rows]).transpose(*order, 3, 4)
        return products.product(Matrix(a), _as_runs(turned), Matrix(c, 2), share, keep, adds=True)

    program.add(map(piece, program.sharing.chunks(len(images))))
