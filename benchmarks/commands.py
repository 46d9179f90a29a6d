"""Whole commands, from start to exit, with their peak memory. Needs Linux or macOS."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
from peer_script import JOBS

NAMES = ("glassnet", "jax", "torch", "sklearn")
ROUNDS = 3
GLASSNET = [sys.executable, "-m", "glassnet"]
PEER_SCRIPT = [sys.executable, str(Path(__file__).resolve().with_name("peer_script.py"))]


def run(command, **environment):
    """Seconds, peak megabytes and what it printed."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        printed = output.read()
    assert status == 0, printed
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, printed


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
    harness.print_row(title, times, NAMES, 2, [f"{peaks['glassnet']:.0f} / {least:.0f}"])


def alone():
    harness.print_header("glassnet ...", "seconds", "peak MB")
    reported = ["train", "train --recipe relu-100", "train --recipe relu-100 --hidden 1200", "train --recipe cnn"]
    for flags in ["--help", *(each + ending for each in reported for ending in (" --no-report", ""))]:
        seconds, peak, _ = sorted(run([*GLASSNET, *flags.split()]) for _ in range(ROUNDS))[ROUNDS // 2]
        print(f"| `{flags}` | {seconds:.2f} | {peak:.0f} |", flush=True)
    with tempfile.TemporaryDirectory() as empty:
        seconds, peak, _ = run([*GLASSNET, "train"], GLASSNET_CACHE_DIR=empty)
    print(f"| `train`, with an empty compile cache | {seconds:.2f} | {peak:.0f} |")


if __name__ == "__main__":
    harness.prepare_environment("jax", "torch", "scikit-learn")
    wanted = "".join(sys.argv[1:])
    harness.print_header("seconds", *NAMES, "lead", "peak MB: glassnet / leanest peer")
    for title, job in JOBS.items():
        if wanted in title:
            against_peers(title, job)
    if wanted in "alone":
        print()
        alone()
