"""The one owner of the cores. A caller that finds them taken runs the same parts on its own thread."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import numpy as np

from glassnet.compute import buffers
from glassnet.compute.compiler import kernel
from glassnet.compute.jobs import Board, RunJob
from glassnet.errors import InputError

_Kernel = ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # ctypes releases the GIL during the call.
_chosen_count: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _allowed_cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    # A container's quota, under either version of cgroups, and the limit that job schedulers and joblib set.
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files).split())
            limits.append(-(-quota // period))
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["OMP_NUM_THREADS"]))
    return min(Board.MOST_PARTS, *(limit for limit in limits if limit > 0))


def thread_count() -> int:
    """How many threads a computation may use."""
    return _chosen_count.get() or _allowed_cores()


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Cuts work for at most `count` threads in the `with` block. None stands for all the allowed cores."""
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    token = _chosen_count.set(count and min(count, Board.MOST_PARTS))
    try:
        yield
    finally:
        _chosen_count.reset(token)


class _Team:
    def __init__(self) -> None:
        self.in_use = threading.Lock()
        self.board = buffers.flat(Board.SIZE, np.int64)
        self.address = buffers.address(self.board)
        if sys.platform == "win32":
            give_way = ctypes.windll.kernel32.SwitchToThread
        else:
            give_way = ctypes.CDLL(None).sched_yield
        self.board[Board.GIVE_WAY] = ctypes.cast(give_way, ctypes.c_void_p).value
        self.size = 1
        self.asleep: list[threading.Semaphore] = []

    def wake(self, size: int) -> None:
        while self.size < size:
            arguments = (_Kernel(kernel("team.assist")), self.size)
            threading.Thread(target=self._assist, args=arguments, name="glassnet helper", daemon=True).start()
            self.size += 1
        while self.asleep:
            self.asleep.pop().release()

    def _assist(self, assist: Callable[[int], None], member: int) -> None:
        job, alarm = np.array([self.address, member], np.int64), threading.Semaphore(0)
        while True:
            assist(buffers.address(job))  # Returns once it has been idle for about a millisecond.
            self.asleep.append(alarm)
            alarm.acquire()


_team = _Team()


def _leave_cores_to_parent() -> None:
    _team.in_use = threading.Lock()
    _team.in_use.acquire()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_cores_to_parent)


def call(address: int, job: int) -> None:
    """Runs one kernel on this thread."""
    _Kernel(address)(job)


def runner(stages: int, size: int) -> Callable[[], None]:
    """A function that runs the list of stages at this address, on `size` threads if it can have them."""
    size = min(size, _allowed_cores())
    lead = _Kernel(kernel("team.lead"))
    alone, together = ((ctypes.c_int64 * 2)(*RunJob(board, stages)) for board in (0, _team.address))

    def run() -> None:
        if size == 1 or not _team.in_use.acquire(False):
            return lead(alone)
        try:
            _team.wake(size)
            lead(together)
        finally:
            _team.in_use.release()

    return run
