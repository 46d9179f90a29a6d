"""Runs contenders side by side: each in its own process, taking turns."""

import multiprocessing
import os
import platform
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from typing import NamedTuple

REST_SECONDS = 0.15  # Lets the last contender's threads stop spinning.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


BASELINES = "the goal", "`--jobs 1`", "a curve and", "importing NumPy"


class Row(NamedTuple):
    """`times` has "glassnet" and each peer. A feature that has no peer has a stated baseline in its place."""

    title: str
    unit: str
    times: dict[str, float]
    note: str = ""

    @property
    def peer(self):
        return min((name for name in self.times if name != "glassnet"), key=self.times.get)

    @property
    def has_peer(self):
        return not self.peer.startswith(BASELINES)

    @property
    def lead(self):
        return self.times[self.peer] / self.times["glassnet"]

    def __str__(self):
        ours, theirs = (f"{float(f'{self.times[name]:.3g}'):,g} {self.unit}" for name in ("glassnet", self.peer))
        lead = f"{self.lead:.1f}" if self.lead >= 0.1 else f"{self.lead:.2f}"
        return f"| {self.title} | {ours} | {self.peer}: {theirs} | **{lead}×** | {self.note} |"


def prepare_environment(*packages):
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):  # Each would slow a contender.
        os.environ.pop(name, None)
    import llvmlite.binding

    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", *packages))
    print(f"{CORES} cores of {llvmlite.binding.get_host_cpu_name()}, Python {platform.python_version()}, {versions}\n")


def precisions():
    """Where the CPU has no fast bfloat16, glassnet computes in float32, and the peers would only emulate it."""
    from glassnet.compute import has_fast_bfloat16

    return ("float32", "bfloat16") if has_fast_bfloat16() else ("float32",)


def _set_up(environment, cores):
    os.environ.update(environment)
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


@contextmanager
def seats(names, environment=(), cores=None):
    """A function that calls `function(*arguments)` in the process of that name. Linux can hold them to some `cores`."""
    context = multiprocessing.get_context("spawn")
    pools = {name: ProcessPoolExecutor(1, context, _set_up, (environment, cores)) for name in names}
    try:
        yield lambda name, function, *arguments: pools[name].submit(function, *arguments).result()
    finally:
        for pool in pools.values():
            pool.shutdown()


@contextmanager
def busy_core():
    spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        spinner.kill()
        spinner.wait()


def seconds_each(call, least=0.1):
    """The median of as many calls as fit in `least` seconds, and of at least two."""
    times, until = [], time.perf_counter() + least
    while (began := time.perf_counter()) < until or len(times) < 2:
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def medians(measure, names, rounds):
    """The median of `measure(name)` for each name. A peer that is far behind another sits out the later rounds."""
    found = {name: [] for name in names}
    for number in range(rounds):
        for name in names:
            if number >= rounds // 3 and number and "glassnet" not in name:
                best = min(min(times) for other, times in found.items() if "glassnet" not in other)
                if min(found[name]) > 1.6 * best:
                    continue
            time.sleep(REST_SECONDS)
            found[name].append(measure(name))
    return {name: statistics.median(values) for name, values in found.items()}


def print_header(*titles):
    print("|", " | ".join(titles), "|\n|---" + "|--:" * (len(titles) - 1) + "|")
