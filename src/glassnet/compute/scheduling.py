"""Orders the threads' kernel calls in as few stages as possible. Threads wait for each other between stages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from glassnet.compute import thread_pool
from glassnet.compute.arena import Arena, KernelCall
from glassnet.compute.buffers import Array, allocation
from glassnet.compute.reuse import reuse_memory

_SWEEP = 2**40  # Turns in one sweep over the batch: one for each sample that there could be.


def _needs(calls: Sequence[KernelCall]) -> Iterator[set[int]]:
    """For each call, the earlier ones that write what it uses, or use what it writes."""
    readers: dict[int, list[tuple[int, Array]]] = defaultdict(list)
    writers: dict[int, list[tuple[int, Array]]] = defaultdict(list)
    for number, call in enumerate(calls):
        reads, writes = ([(id(allocation(array)), array) for array in each] for each in (call.reads, call.writes))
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


def stages(operations: Sequence[Sequence[KernelCall]]) -> list[list[KernelCall]]:
    """Each operation goes in the earliest stage in which it finds its arrays as if all had run in order.

    Within a stage, a thread sweeps over its samples, and takes each chunk as far as it can before it begins the next. A
    chunk runs at the turn of any of its samples, in the first sweep in which its inputs are ready by then.
    """
    calls = [call for operation in operations for call in operation]
    all_needs = list(_needs(calls))
    latest: dict[tuple, int] = {}
    for number, call in enumerate(calls):
        own = call.shard.thread, call.shard.chunk, call.shard.samples
        if not all_needs[number] and call.shard.chunk >= 0 and own in latest:
            all_needs[number].add(latest[own])  # Clearing a buffer long before its use would fetch it twice.
        latest[own] = number
    places: list[tuple[int, int, int]] = []  # Stage, turn, and position in the program.

    def earliest(number: int) -> int:
        thread, placed = calls[number].shard.thread, (need for need in all_needs[number] if need < len(places))
        return max((places[need][0] + (calls[need].shard.thread != thread) for need in placed), default=0)

    for operation in operations:
        numbers = range(len(places), len(places) + len(operation))
        together = max(map(earliest, numbers))  # A thread that went ahead alone would leave the others idle.
        for number in numbers:
            stage, shard = max(together, earliest(number)), calls[number].shard
            turn = max([0] + [places[need][1] for need in all_needs[number] if places[need][0] == stage])
            if shard.chunk >= 0 and not shard.rows.start <= turn % _SWEEP < shard.rows.stop:
                turn += (shard.rows.start - turn) % _SWEEP
            places.append((stage, turn, number))
    found: list[list[KernelCall]] = [[] for _ in range(max(places)[0] + 1)]
    for stage, _, number in sorted(places):
        found[stage].append(calls[number])
    return found


class Schedule:
    """Kernel calls, ready to run in one native call. `reuse_memory` explains the last two arguments."""

    def __init__(
        self,
        operations: Sequence[Sequence[KernelCall]],
        arena: Arena,
        private: Sequence[Array] = (),
        temporaries: Sequence[Array] = (),
    ) -> None:
        calls = [call for operation in operations for call in operation]
        threads = 1 + max(call.shard.thread for call in calls)
        self.arena = arena
        has_chunks = any(call.shard.chunk > 0 for call in calls)
        self.stages = stages(operations) if threads > 1 or has_chunks else [calls]
        if (threads > 1 or has_chunks) and private:
            reuse_memory(self.stages, private, temporaries, arena)
        self.run = thread_pool.runner(arena.words(map(self._encode, self.stages)), threads)

    def _encode(self, stage: list[KernelCall]) -> int:
        parts: list[list[int]] = [[] for _ in range(1 + max(call.shard.thread for call in stage))]
        for call in stage:
            parts[call.shard.thread] += (call.kernel, call.job)
        return self.arena.words(map(self.arena.words, parts))
