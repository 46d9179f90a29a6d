"""Lets a thread's chunks use the same memory one after another, so that it stays in the thread's cache.

Each chunk moves to the place of its thread's first, which `ranges` makes the largest. What a chunk reads and does not
write, such as an image's border of zeros, is the same for every sample.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple

from numpy.lib.array_utils import byte_bounds

from glassnet.compute.buffers import Array, Keeper, allocation
from glassnet.compute.sharing import Share

if TYPE_CHECKING:
    from glassnet.compute.stages import Piece

Use = tuple[Share, Array]


class _Stay(NamedTuple):
    """The addresses in one buffer that a chunk uses, until its thread takes another chunk there."""

    low: int
    high: int
    thread: int


class _Move(NamedTuple):
    low: int
    high: int
    to: int


def _stays(uses: list[Use]) -> Iterator[_Stay]:
    for thread in {share.thread for share, _ in uses}:
        in_order = (use for use in uses if use[0].thread == thread)
        for _, one_chunk in groupby(in_order, lambda use: use[0]):
            lows, highs = zip(*(byte_bounds(array) for _, array in one_chunk), strict=True)
            yield _Stay(min(lows), max(highs), thread)


def _moves(uses: list[Use]) -> Iterator[_Move]:
    """There are none if a chunk comes back to the buffer later, or touches another's part: then two stays overlap."""
    if any(share.chunk < 0 for share, _ in uses):
        return
    stays = sorted(_stays(uses))
    if all(earlier.high <= later.low for earlier, later in pairwise(stays)):
        for _, (first, *others) in groupby(stays, lambda stay: stay.thread):
            yield from (_Move(stay.low, stay.high, first.low) for stay in others)


def reuse_memory(pieces: Sequence["Piece"], scratch: Sequence[Array], keep: Keeper) -> None:
    """Changes the addresses in the jobs. `pieces` are in the order in which they run, and only they use `scratch`.

    A chunk's job must reach its samples by their own address, and not by an offset from the buffer's start.
    """
    uses: dict[int, list[Use]] = defaultdict(list)
    for piece in pieces:
        for array in (*piece.reads, *piece.writes):
            uses[id(allocation(array))].append((piece.share, array))
    written = {id(allocation(array)) for piece in pieces for array in piece.writes}
    movable = written & {id(allocation(array)) for array in scratch}
    moves = sorted(move for memory in movable for move in _moves(uses[memory]))
    for job, position in keep.addresses if moves else ():
        address = int(job[position])
        move = moves[bisect_right(moves, address, key=lambda move: move.low) - 1]
        if move.low <= address < move.high:
            job[position] = move.to + (address - move.low)
