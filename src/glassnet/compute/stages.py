"""Orders the threads' pieces of work, in as few stages as possible. Threads wait for each other between stages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from glassnet.compute import team
from glassnet.compute.buffers import Array, Keeper, allocation
from glassnet.compute.reuse import reuse_memory
from glassnet.compute.sharing import MOST_CHUNKS, Share


class Piece(NamedTuple):
    """One call of a kernel."""

    share: Share
    kernel: int
    job: int
    reads: Sequence[Array]
    writes: Sequence[Array]


def _needs(pieces: Sequence[Piece]) -> Iterator[set[int]]:
    """For each piece, the earlier ones that write what it uses, or use what it writes."""
    readers: dict[int, list[tuple[int, Array]]] = defaultdict(list)
    writers: dict[int, list[tuple[int, Array]]] = defaultdict(list)
    for number, piece in enumerate(pieces):
        reads, writes = ([(id(allocation(array)), array) for array in each] for each in (piece.reads, piece.writes))
        yield {
            earlier
            for uses, history in ((reads, writers), (writes, writers), (writes, readers))
            for memory, array in uses
            for earlier, other in history[memory]
            if np.may_share_memory(array, other, 1000)  # type: ignore[arg-type]
        }
        for uses, history in ((reads, readers), (writes, writers)):
            for memory, array in uses:
                history[memory].append((number, array))


def stages(operations: Sequence[Sequence[Piece]]) -> list[list[Piece]]:
    """Each operation goes in the earliest stage in which it finds its arrays as if all had run in order.

    Within a stage, a thread takes one chunk as far as it can before it begins the next.
    """
    pieces = [piece for operation in operations for piece in operation]
    all_needs = list(_needs(pieces))
    latest: dict[tuple, int] = {}
    for number, piece in enumerate(pieces):
        own = piece.share.thread, piece.share.chunk, piece.share.samples
        if not all_needs[number] and piece.share.chunk >= 0 and own in latest:
            all_needs[number].add(latest[own])  # Clearing a buffer long before its use would fetch it twice.
        latest[own] = number
    places: list[tuple[int, int, int]] = []  # Stage, turn, and position in the program.

    def earliest(number: int) -> int:
        thread, placed = pieces[number].share.thread, (need for need in all_needs[number] if need < len(places))
        return max((places[need][0] + (pieces[need].share.thread != thread) for need in placed), default=0)

    for operation in operations:
        numbers = range(len(places), len(places) + len(operation))
        together = max(map(earliest, numbers))  # A thread that went ahead alone would leave the others idle.
        for number in numbers:
            stage, chunk = max(together, earliest(number)), pieces[number].share.chunk
            turn = max([0] + [places[need][1] for need in all_needs[number] if places[need][0] == stage])
            if chunk >= 0:
                turn += (chunk - turn) % MOST_CHUNKS  # The chunk's next turn.
            places.append((stage, turn, number))
    found: list[list[Piece]] = [[] for _ in range(max(places)[0] + 1)]
    for stage, _, number in sorted(places):
        found[stage].append(pieces[number])
    return found


class Schedule:
    """Pieces of work, ready to run in one call. Nothing else reads or writes the buffers in `scratch`."""

    def __init__(self, operations: Sequence[Sequence[Piece]], keep: Keeper, scratch: Sequence[Array] = ()) -> None:
        pieces = [piece for operation in operations for piece in operation]
        threads = 1 + max(piece.share.thread for piece in pieces)
        self.keep = keep
        has_chunks = any(piece.share.chunk > 0 for piece in pieces)
        self.stages = stages(operations) if threads > 1 or has_chunks else [pieces]
        if has_chunks and scratch:
            reuse_memory([piece for stage in self.stages for piece in stage], scratch, keep)
        self.run = team.runner(keep.words(map(self._encode, self.stages)), threads)

    def _encode(self, stage: list[Piece]) -> int:
        parts: list[list[int]] = [[] for _ in range(1 + max(piece.share.thread for piece in stage))]
        for piece in stage:
            parts[piece.share.thread] += (piece.kernel, piece.job)
        return self.keep.words(map(self.keep.words, parts))
