"""Shares calls among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from glassnet.compute import thread_count

Result = TypeVar("Result")


def in_threads(function: Callable[..., Result], jobs: Sequence[tuple]) -> list[Result]:
    with ThreadPoolExecutor(thread_count()) as threads:
        return list(threads.map(lambda job: function(*job), jobs))


def in_processes(function: Callable[..., Result], jobs: Sequence[tuple]) -> list[Result]:
    """This process is one of them, and is at work while the others start."""
    from joblib.externals.loky import ProcessPoolExecutor  # Unlike Python's own, it needs no __main__ guard.

    waiting, others = enumerate(jobs), thread_count() - 1
    results: list[Any] = [None] * len(jobs)

    def feed() -> None:
        for number, job in waiting:
            results[number] = processes.submit(function, *job).result()

    # Two threads feed each process, so that it never waits for this one.
    with ProcessPoolExecutor(others) as processes, ThreadPoolExecutor(2 * others) as threads:
        feeders = [threads.submit(feed) for _ in range(2 * others)]
        for number, job in waiting:
            results[number] = function(*job)
        for feeder in feeders:
            feeder.result()
    return results
