"""The memory that holds a program's jobs: the records of addresses and sizes that its kernels are called with."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from glassnet.compute import buffers
from glassnet.compute.buffers import Array
from glassnet.compute.partitioning import Shard

BLOCK_WORDS = 1 << 15
SPARE_WORDS = 8  # A cache line of zeros after each job, as kernels on different cores write to their jobs.


class KernelCall(NamedTuple):
    """The addresses of a kernel and of its job, and the arrays that the call reads and writes."""

    shard: Shard
    kernel: int
    job: int
    reads: Sequence[Array]
    writes: Sequence[Array]


class _Address(int):
    """An array's address, which a job can so tell from a mere number."""


class Arena:
    """Holds jobs, keeps alive the arrays that they point to, and knows which of their words are addresses."""

    def __init__(self) -> None:
        self._memory: dict[int, Array] = {}
        self._blocks: list[Array] = []
        self._addresses: list[list[int]] = []  # For each block, the position of each word that is one.
        self._used = 0
        self._scratch: dict[tuple[int, int], Array] = {}

    def address(self, array: Array) -> int:
        memory = buffers.allocation(array)
        memory = array if memory is None else memory
        self._memory[id(memory)] = memory
        return _Address(buffers.address(array))

    def addresses(self, array: Array, offsets: Array) -> list[int]:
        return [*map(_Address, (self.address(array) + offsets).tolist())]

    def scratch(self, thread: int, words: int) -> Array:
        """Memory that all of a thread's calls share."""
        if (thread, words) not in self._scratch:
            self._scratch[thread, words] = buffers.flat(words, np.int64)
        return self._scratch[thread, words]

    def words(self, numbers: Iterable[int]) -> int:
        """The address of these integers, followed by zeros."""
        return buffers.address(self.job(numbers))

    def job(self, numbers: Iterable[int]) -> Array:
        words = list(numbers)
        length = len(words) + SPARE_WORDS
        if not self._blocks or self._used + length > len(self._blocks[-1]):
            self._blocks.append(np.zeros(max(length, BLOCK_WORDS), np.int64))
            self._addresses.append([])
            self._used = 0
        block, start = self._blocks[-1], self._used
        self._used += length
        block[start : start + len(words)] = words
        self._addresses[-1] += [place for place, word in enumerate(words, start) if isinstance(word, _Address)]
        return block[start : start + length]

    def address_positions(self) -> list[tuple[Array, Array]]:
        return [(block, np.array(own, np.intp)) for block, own in zip(self._blocks, self._addresses, strict=True)]

    def detach(self, vector: Array) -> list[tuple[Array, Array]]:
        """Lets go of a vector. Gives each block with its positions that point into it, for the caller to relocate."""
        low, high = byte_bounds(vector)
        self._memory.pop(id(buffers.allocation(vector)), None)
        found = []
        for block, positions in self.address_positions():
            positions = positions[(low <= block[positions]) & (block[positions] < high)]
            if len(positions):
                found.append((block, positions))
        return found
