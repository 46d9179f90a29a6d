"""Lets a thread's chunks take turns in the same memory, which then stays in its cache."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from glassnet.compute.buffers import Array, Keeper, allocation
from glassnet.compute.sharing import Share

if TYPE_CHECKING:
    from glassnet.compute.stages import Piece


class _Turn(NamedTuple):
    """The addresses in one buffer that one chunk uses, while no other chunk of its thread does."""

    low: int
    high: int
    thread: int


def _turns(uses: list[tuple[Share, Array]]) -> Iterator[_Turn]:
    by_thread = sorted(uses, key=lambda use: use[0].thread)
    for share, own in groupby(by_thread, lambda use: use[0]):
        lows, highs = zip(*(byte_bounds(array) for _, array in own), strict=True)
        yield _Turn(min(lows), max(highs), share.thread)


def _moves(uses: list[tuple[Share, Array]]) -> Iterator[tuple[int, int, int]]:
    """(low, high, new low) for each chunk, if no chunk ever comes back to the buffer, or touches another's part."""
    if any(share.chunk < 0 for share, _ in uses):
        return
    turns = sorted(_turns(uses))
    if all(earlier.high <= later.low for earlier, later in pairwise(turns)):
        for _, own in groupby(turns, lambda turn: turn.thread):
            first, *others = own
            yield from ((turn.low, turn.high, first.low) for turn in others)


def reuse_memory(pieces: Sequence["Piece"], scratch: Sequence[Array], keep: Keeper) -> None:
    """Changes the addresses in the jobs. `pieces` are in the order in which they run, and only they use `scratch`.

    A chunk's job must reach its samples by their own address, and not by an offset from the buffer's start.
    """
    uses: dict[int, list[tuple[Share, Array]]] = defaultdict(list)
    written = {id(allocation(array)) for piece in pieces for array in piece.writes}
    for piece in pieces:
        for array in (*piece.reads, *piece.writes):
            uses[id(allocation(array))].append((piece.share, array))
    memories = written & {id(allocation(array)) for array in scratch}
    if moves := sorted(move for memory in memories for move in _moves(uses[memory])):
        lows, highs, new_lows = np.array(moves).T
        for job in keep.jobs:
            move = np.searchsorted(lows, job, "right") - 1
            job += np.where((move >= 0) & (job < highs[move]), new_lows[move] - lows[move], 0)
