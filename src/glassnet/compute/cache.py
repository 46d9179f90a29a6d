"""`jit` traces a NumPy function once for each shape, and keeps the compiled programs in one cache."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any

import numpy as np

from glassnet.compute.arguments import as_numpy, precision
from glassnet.compute.buffers import Array
from glassnet.compute.compilation import Executable, Function
from glassnet.compute.thread_pool import thread_count

MOST_PROGRAMS = 64
CACHE_BYTES = 64 << 20  # Beside room for three programs as large as the largest in use, such as a step and its scoring.
IN_USE = 6  # So many of the latest programs count as in use.

_is_eager = ContextVar("eager", default=False)
_clock = count()


@contextmanager
def eager(enabled: bool = True) -> Iterator[None]:
    """In the `with` block nothing is compiled: every step runs as plain NumPy, for `print` and a debugger to see."""
    token = _is_eager.set(enabled)
    try:
        yield
    finally:
        _is_eager.reset(token)


# For each function, its most recently used program first. The tuples are replaced whole, so threads need no lock.
_cache: dict["jit", tuple[Executable, ...]] = {}


def clear_cache() -> None:
    """Frees every compiled program. The kernels stay loaded."""
    for function in list(_cache):
        _cache[function] = ()


def _evict() -> None:
    """Drops the least recently used programs that pass the cache's limits."""
    programs = sorted((each for some in list(_cache.values()) for each in some), key=lambda each: -each.last_use)
    room = CACHE_BYTES + 3 * max(each.program.nbytes for each in programs[:IN_USE])
    sizes = np.cumsum([each.program.nbytes for each in programs[:MOST_PROGRAMS]])
    kept = set(programs[: np.count_nonzero(sizes <= room)])
    for function, some in list(_cache.items()):
        _cache[function] = tuple(each for each in some if each in kept)


class jit:
    """A function that gives the same results as the one it is made from, but compiled.

    The function returns a sequence of arrays, and a result of one number comes back as a Python number. It may assign
    to the entries of `NamedArrays`. Arrays, numbers, dicts of numbers and batches may change from call to call, and
    any other argument is a setting, for each value of which it is traced again.

    A function that `trains` may cut a sum among threads. Otherwise a row's result has the same bits in any batch.
    With `bfloat16`, large products round their factors to that type, on a CPU where that is quicker.
    """

    def __init__(
        self, function: Function, trains: bool = False, skips_zeros: bool = True, bfloat16: bool = False
    ) -> None:
        self.function, self.options = function, (trains, skips_zeros, bfloat16)

    def __call__(self, *arguments: Any, into: Sequence[Array] = ()) -> list[Any]:
        """`into` has arrays that receive the first rows of the first results. Only the other results are returned."""
        if _is_eager.get():
            return self._in_numpy(arguments, into)
        executable = self._loaded(arguments)
        try:
            results = self._in_numpy(arguments, into) if executable.results is None else executable.run(into)
        except BaseException:  # It was stopped part-way, and its buffers may be in any state.
            _cache[self] = tuple(each for each in _cache[self] if each is not executable)
            raise
        executable.lock.release()
        return results

    def _in_numpy(self, arguments: tuple[Any, ...], into: Sequence[Array]) -> list[Any]:
        dtype = precision(arguments)
        with np.errstate(all="ignore"):  # Kernels give no warnings either.
            results = [np.asarray(each) for each in self.function(*(as_numpy(each, dtype) for each in arguments))]
            results = [each.astype(dtype if each.dtype.kind == "f" else each.dtype, "C") for each in results]
        for destination, result in zip(into, results, strict=False):
            destination[...] = result
        return [each if each.ndim else each.item() for each in results[len(into) :]]

    def _loaded(self, arguments: tuple[Any, ...]) -> Executable:
        """A program that holds these arguments, locked for this thread."""
        threads, programs = thread_count(), _cache.get(self, ())
        for executable in programs:
            if executable.threads == threads and executable.lock.acquire(False):
                try:
                    is_loaded = executable.load(arguments)
                except BaseException:
                    executable.lock.release()
                    raise
                if is_loaded:
                    executable.last_use = next(_clock)
                    if executable is not programs[0]:
                        _cache[self] = (executable, *(each for each in _cache[self] if each is not executable))
                    return executable
                executable.lock.release()
        executable = Executable(self.function, arguments, *self.options)
        executable.load(arguments)
        executable.lock.acquire()
        executable.last_use = next(_clock)
        _cache[self] = (executable, *_cache.get(self, ()))
        _evict()
        return executable
