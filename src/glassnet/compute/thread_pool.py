"""The one thread pool. A caller that finds it taken runs the same parts on its own thread."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import numpy as np

from glassnet.compute import buffers
from glassnet.compute.compiler import kernel
from glassnet.compute.cores import allowed_cores, default_threads
from glassnet.compute.jobs import PoolState, RunJob
from glassnet.errors import InputError

_Kernel = ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # ctypes releases the GIL during the call.
_chosen_count: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """How many threads a computation may use."""
    return _chosen_count.get() or default_threads()


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Cuts work for at most `count` threads in the `with` block. None stands for the default."""
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    token = _chosen_count.set(count and min(count, PoolState.MOST_PARTS))
    try:
        yield
    finally:
        _chosen_count.reset(token)


class _ThreadPool:
    def __init__(self) -> None:
        self.in_use = threading.Lock()
        self.state = buffers.flat(PoolState.SIZE, np.int64)
        self.address = buffers.address(self.state)
        if sys.platform == "win32":
            give_way = ctypes.windll.kernel32.SwitchToThread
        else:
            give_way = ctypes.CDLL(None).sched_yield
        self.state[PoolState.GIVE_WAY] = ctypes.cast(give_way, ctypes.c_void_p).value
        self.size = 1
        self.asleep: list[threading.Semaphore] = []

    def wake(self, size: int) -> None:
        while self.size < size:
            arguments = (_Kernel(kernel("thread_pool.work")), self.size)
            threading.Thread(target=self._work, args=arguments, name="glassnet worker", daemon=True).start()
            self.size += 1
        while self.asleep:
            self.asleep.pop().release()

    def _work(self, work: Callable[[int], None], member: int) -> None:
        job, alarm = np.array([self.address, member], np.int64), threading.Semaphore(0)
        while True:
            work(buffers.address(job))  # Returns once it has been idle for about a millisecond.
            self.asleep.append(alarm)
            alarm.acquire()


_pool = _ThreadPool()


def _leave_cores_to_parent() -> None:
    _pool.in_use = threading.Lock()
    _pool.in_use.acquire()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_cores_to_parent)


def run_kernel(address: int, job: int) -> None:
    """Runs one kernel on this thread."""
    _Kernel(address)(job)


def runner(stages: int, size: int) -> Callable[[], None]:
    """A function that runs the list of stages at this address, on `size` threads if it can have them."""
    size = min(size, allowed_cores())
    lead = _Kernel(kernel("thread_pool.lead"))
    alone, together = ((ctypes.c_int64 * 2)(*RunJob(state, stages)) for state in (0, _pool.address))
    if size == 1:
        return partial(lead, alone)

    def run() -> None:
        if not _pool.in_use.acquire(False):
            return lead(alone)
        try:
            if _pool.asleep or _pool.size < size:
                _pool.wake(size)
            lead(together)
        finally:
            _pool.in_use.release()

    return run
