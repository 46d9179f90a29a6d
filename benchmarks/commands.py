"""Whole commands, from start to exit, with their peak memory. Needs Linux or macOS."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
from peer_script import JOBS

NAMES = ("glassnet", "jax", "torch", "sklearn")
ROUNDS = 3
GLASSNET = [sys.executable, "-m", "glassnet"]
PEER_SCRIPT = [sys.executable, str(Path(__file__).resolve().with_name("peer_script.py"))]
# A process's peak memory starts from its parent's, so the parent has to be small.
LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


def run(command, **environment):
    """Seconds, peak megabytes and what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        launcher = [sys.executable, "-S", "-c", LAUNCHER, *command]
        done = subprocess.run(launcher, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seconds, peak = map(float, done.stderr.splitlines()[-1].split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, done.stdout


def against_peers(title, job):
    commands = {name: [*PEER_SCRIPT, name, title] for name in NAMES}
    commands["glassnet"] = [*GLASSNET, "train", "--no-report", *job.flags.split()]
    run(commands["glassnet"])  # Fills the compile cache.
    peaks, accuracies = {}, {}

    def measure(name):
        seconds, peaks[name], printed = run(commands[name])
        accuracies[name] = float(re.search(r"Test accuracy: ([\d.]+)%", printed)[1])
        return seconds

    times = harness.medians(measure, NAMES, ROUNDS)
    assert max(accuracies.values()) - min(accuracies.values()) < 1.5, accuracies
    least = min(peak for name, peak in peaks.items() if name != "glassnet")
    return times, f"{peaks['glassnet']:.0f} MB against {least:.0f}"


def against_script(ours, theirs, rounds=ROUNDS, **environment):
    """`theirs` has a command under each name. Gives their times with ours, and a note of the peak memory."""
    commands, peaks = {"glassnet": [*GLASSNET, *ours]} | theirs, {}
    if not environment:
        run(commands["glassnet"])

    def measure(name):
        seconds, peaks[name], _ = run(commands[name], **environment)
        return seconds

    times = harness.medians(measure, list(commands), rounds)
    return times, f"{peaks.pop('glassnet'):.0f} MB against {min(peaks.values()):.0f}"


def rows(wanted):
    for name, job in JOBS.items():
        if wanted(title := f"`train`: MNIST, {name}"):
            yield harness.Row(title, "s", *against_peers(name, job))
    peers = {name: [*PEER_SCRIPT, name, "relu-100"] for name in ("jax", "sklearn")}
    flags = ["train", "--recipe", "relu-100"]
    if wanted(title := "`train`: MNIST, relu-100, with the report, which the peers do not draw"):
        yield harness.Row(title, "s", *against_script(flags, peers))
    if wanted(title := "`train`: MNIST, relu-100, the first run ever, with nothing compiled"):
        with tempfile.TemporaryDirectory() as empty:
            yield harness.Row(title, "s", *against_script([*flags, "--no-report"], peers, 1, GLASSNET_CACHE_DIR=empty))
    if wanted(title := "`--help`"):
        yield harness.Row(
            title, "s", *against_script(["--help"], {"importing NumPy": [sys.executable, "-c", "import numpy"]})
        )
