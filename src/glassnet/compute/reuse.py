"""Moves a program's buffers, so that there is less memory, and it stays in the cache of the core that uses it.

A buffer whose last stage is over passes to a later one of its shape. Within a stage, each chunk moves to the place of
its thread's first, which `ranges` makes the largest. What a chunk reads and does not write, such as an image's border
of zeros, is the same for every sample.

A core's prefetcher runs about a kilobyte past what it is asked for. So two threads that write side by side in each row
of a matrix keep taking each other's cache lines. If each keeps to its own columns, every other one gets a copy.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from glassnet.compute.arena import Arena, KernelCall
from glassnet.compute.buffers import Array, address, allocation, zeros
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


def _chunk_moves(uses: list[Use]) -> Iterator[_Move]:
    """There are none if two lifetimes overlap: a chunk comes back to the buffer later, or touches another's part."""
    if any(shard.chunk < 0 for shard, _ in uses):
        return
    lifetimes = sorted(_lifetimes(uses))
    if all(earlier.high <= later.low for earlier, later in pairwise(lifetimes)):
        for _, (first, *others) in groupby(lifetimes, lambda lifetime: lifetime.thread):
            yield from (_Move(other.low, other.high, first.low) for other in others)


def _buffer_moves(stages: Sequence[Sequence[KernelCall]], buffers: Sequence[Array]) -> Iterator[_Move]:
    """Moves each buffer to a finished one's memory: the last to be freed, which is likeliest to be in the cache."""
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    for number, stage in enumerate(stages):
        for memory in {id(allocation(array)) for call in stage for array in (*call.reads, *call.writes)}:
            first.setdefault(memory, number)
            last[memory] = number
    taken: dict[tuple, dict[int, int]] = defaultdict(dict)  # For each layout, the last stage at each address.
    for buffer in sorted(buffers, key=lambda each: first[id(allocation(each))]):
        memory, (low, high), places = id(allocation(buffer)), byte_bounds(buffer), taken[buffer.shape, buffer.strides]
        free = [address for address, stage in places.items() if stage < first[memory]]
        address = max(free, key=places.__getitem__, default=low)
        places[address] = last[memory]
        yield _Move(low, high, address)


def _column_moves(uses: list[Use], matrix: Array, arena: Arena) -> Iterator[_Move]:
    start, step = address(matrix), matrix.strides[0]
    edges: dict[int, list[int]] = defaultdict(list)  # For each thread, in bytes from the start of a row.
    for shard, array in uses:
        left = (byte_bounds(array)[0] - start) % step
        width = sum(
            (length - 1) * (abs(stride) % step) for length, stride in zip(array.shape, array.strides, strict=True)
        )
        edges[shard.thread] += left, left + width + array.itemsize
    parts = sorted((min(own), max(own)) for own in edges.values())
    if len(parts) < 2 or parts[-1][1] > step or any(earlier[1] > later[0] for earlier, later in pairwise(parts)):
        return
    copy = zeros(matrix.shape, matrix.dtype)
    copy[...] = matrix
    for row in {(address(array) - start) // step * step for _, array in uses}:
        for left, right in parts[1::2]:
            yield _Move(start + row + left, start + row + right, arena.address(copy) + row + left)


def reuse_memory(
    stages: Sequence[Sequence[KernelCall]], private: Sequence[Array], temporaries: Sequence[Array], arena: Arena
) -> None:
    """Changes the addresses in the jobs.

    No other calls use the `private` buffers. `temporaries` are written whole before they are read.
    A job must reach its samples or columns by their own address, and not by an offset from the buffer's start.
    """
    calls = [call for stage in stages for call in stage]
    uses: dict[int, list[Use]] = defaultdict(list)
    for call in calls:
        for array in (*call.reads, *call.writes):
            uses[id(allocation(array))].append((call.shard, array))
    written = {id(allocation(array)) for call in calls for array in call.writes}
    chunk_moves = {
        memory: list(_chunk_moves(uses[memory])) for memory in written & {id(allocation(each)) for each in private}
    }
    whole = [each for each in temporaries if each.ndim > 2 and chunk_moves.get(id(allocation(each))) == []]
    moves = [*_buffer_moves(stages, whole), *(move for some in chunk_moves.values() for move in some)]
    for each in private:
        if each.ndim == 2 and len(each) > 1 and chunk_moves.get(id(allocation(each))) == []:
            moves += _column_moves(uses[id(allocation(each))], each, arena)
    if not moves:
        return
    lows, highs, targets = np.array(sorted(moves)).T
    for block, positions in arena.address_positions():
        addresses = block[positions]
        found = np.searchsorted(lows, addresses, side="right") - 1
        is_moved = (lows[found] <= addresses) & (addresses < highs[found])
        block[positions] += np.where(is_moved, targets[found] - lows[found], 0)
