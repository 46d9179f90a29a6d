"""Runs contenders side by side: each in its own process, taking turns."""

import multiprocessing
import os
import platform
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version

REST_SECONDS = 0.15  # Lets the last contender's threads stop spinning.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def prepare_environment(*packages):
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):  # Each would slow a contender.
        os.environ.pop(name, None)
    import llvmlite.binding

    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", *packages))
    print(f"{CORES} cores of {llvmlite.binding.get_host_cpu_name()}, Python {platform.python_version()}, {versions}\n")


def processes(names):
    context = multiprocessing.get_context("spawn")
    return {name: ProcessPoolExecutor(1, context) for name in names}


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


def print_row(title, times, names, digits=0, extra=()):
    """A row of times, and how many times faster glassnet is than the fastest peer."""
    lead = min(value for name, value in times.items() if name != "glassnet") / times["glassnet"]
    cells = [f"{times[name]:,.{digits}f}" if name in times else "" for name in names]
    print("|", " | ".join([str(title), *cells, f"**{lead:.1f}×**", *extra]), "|", flush=True)
