"""Lets a thread's chunks use the same memory one after another, so that it stays in the thread's cache.

Each chunk moves to the place of its thread's first, which `ranges` makes the largest. What a chunk reads and does not
write, such as an image's border of zeros, is the same for every sample.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from numpy.lib.array_utils import byte_bounds

from glassnet.compute.arena import Arena, KernelCall
from glassnet.compute.buffers import Array, allocation
from glassnet.compute.partitioning import Shard

Use = tuple[Shard, Array]


class _Lifetime(NamedTuple):
    """The addresses in one buffer that a chunk uses, until its thread takes another chunk there."""

    low: int
    high: int
    thread: int


class _Move(NamedTuple):
    low: int
    high: int
    to: int


def _lifetimes(uses: list[Use]) -> Iterator[_Lifetime]:
    for thread in {shard.thread for shard, _ in uses}:
        in_order = (use for use in uses if use[0].thread == thread)
        for _, one_chunk in groupby(in_order, lambda use: use[0]):
            lows, highs = zip(*(byte_bounds(array) for _, array in one_chunk), strict=True)
            yield _Lifetime(min(lows), max(highs), thread)


def _moves(uses: list[Use]) -> Iterator[_Move]:
    """There are none if two lifetimes overlap: a chunk comes back to the buffer later, or touches another's part."""
    if any(shard.chunk < 0 for shard, _ in uses):
        return
    lifetimes = sorted(_lifetimes(uses))
    if all(earlier.high <= later.low for earlier, later in pairwise(lifetimes)):
        for _, (first, *others) in groupby(lifetimes, lambda lifetime: lifetime.thread):
            yield from (_Move(other.low, other.high, first.low) for other in others)


def reuse_memory(calls: Sequence[KernelCall], scratch: Sequence[Array], arena: Arena) -> None:
    """Changes the addresses in the jobs. `calls` are in the order in which they run, and only they use `scratch`.

    A chunk's job must reach its samples by their own address, and not by an offset from the buffer's start.
    """
    uses: dict[int, list[Use]] = defaultdict(list)
    for call in calls:
        for array in (*call.reads, *call.writes):
            uses[id(allocation(array))].append((call.shard, array))
    written = {id(allocation(array)) for call in calls for array in call.writes}
    movable = written & {id(allocation(array)) for array in scratch}
    moves = sorted(move for memory in movable for move in _moves(uses[memory]))
    for block, position in arena.addresses if moves else ():
        address = int(block[position])
        move = moves[bisect_right(moves, address, key=lambda move: move.low) - 1]
        if move.low <= address < move.high:
            block[position] = move.to + (address - move.low)
