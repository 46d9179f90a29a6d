"""How many cores this process may use, and how many of them are worth using."""

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from glassnet.compute.jobs import PoolState

_INTEL_PERFORMANCE_CPUS = Path("/sys/devices/cpu_core/cpus")
_LINUX_CPUS = Path("/sys/devices/system/cpu")


@cache
def allowed_cores() -> int:
    """The least of the CPU affinity, a container's quota, and the limit that job schedulers and joblib set."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # The two versions of cgroups.
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files).split())
            limits.append(-(-quota // period))
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["OMP_NUM_THREADS"]))
    return min(PoolState.MOST_PARTS, *(limit for limit in limits if limit > 0))


@cache
def default_threads() -> int:
    """One for each physical performance core, as every stage of a program waits for its slowest thread."""
    if allowed_cores() == 1:
        return 1
    import psutil

    counts = allowed_cores(), psutil.cpu_count(logical=False), _performance_cores()
    return min(count for count in counts if count)


def _performance_cores() -> int:
    """0 where the cores are all alike, or the system does not say. psutil counts efficiency cores too."""
    if sys.platform == "darwin":
        count, size = ctypes.c_int(0), ctypes.c_size_t(ctypes.sizeof(ctypes.c_int))
        name = b"hw.perflevel0.physicalcpu"
        ctypes.CDLL(None).sysctlbyname(name, ctypes.byref(count), ctypes.byref(size), None, ctypes.c_size_t(0))
        return count.value
    with suppress(OSError, ValueError):
        ranges = [list(map(int, each.split("-"))) for each in _INTEL_PERFORMANCE_CPUS.read_text().split(",")]
        cpus = [cpu for ends in ranges for cpu in range(ends[0], ends[-1] + 1)]
        return len({(_LINUX_CPUS / f"cpu{cpu}/topology/thread_siblings_list").read_text() for cpu in cpus})
    return 0
