"""Gathers the threads' pieces of work into as few stages as possible. Threads wait for each other between stages."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from glassnet.compute import team
from glassnet.compute.buffers import Array, Keeper, allocation


class Piece(NamedTuple):
    """One call of a kernel."""

    thread: int
    kernel: int
    job: int
    reads: Sequence[Array]
    writes: Sequence[Array]


class _Access(NamedTuple):
    array: Array
    writes: bool
    thread: int
    stage: int


def stages(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Puts each piece in the earliest stage in which it would find its arrays as if all had run in order."""
    found: list[list[Piece]] = []
    history: dict[int, list[_Access]] = defaultdict(list)
    for piece in pieces:
        uses = [(array, False) for array in piece.reads] + [(array, True) for array in piece.writes]
        stage = 0
        for array, writes in uses:
            for earlier in history[id(allocation(array))]:
                needed = earlier.stage + (earlier.thread != piece.thread)
                if needed > stage and (writes or earlier.writes) and np.may_share_memory(array, earlier.array, 1000):  # type: ignore[arg-type]
                    stage = needed
        for array, writes in uses:
            history[id(allocation(array))].append(_Access(array, writes, piece.thread, stage))
        if stage == len(found):
            found.append([])
        found[stage].append(piece)
    return found


class Schedule:
    """Pieces of work, ready to run in one call."""

    def __init__(self, pieces: Sequence[Piece], keep: Keeper) -> None:
        threads = 1 + max(piece.thread for piece in pieces)
        self.keep = keep
        self.stages = stages(pieces) if threads > 1 else [list(pieces)]
        self.run = team.runner(keep.words(map(self._encode, self.stages)), threads)

    def _encode(self, stage: list[Piece]) -> int:
        return self.keep.words(
            self.keep.words(number for piece in stage if piece.thread == thread for number in (piece.kernel, piece.job))
            for thread in range(1 + max(piece.thread for piece in stage))
        )
