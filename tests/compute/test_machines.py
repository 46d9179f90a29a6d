"""The compile cache, threads, forks and other CPUs."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import glassnet as gn
from glassnet.compute import compiler, cores

SMALL_PROGRAM = """
import logging, sys
import numpy as np
from glassnet.compute import jit
logging.basicConfig(level=logging.INFO)
(result,) = jit(lambda x: [x * 3 {}])(np.array([[1, 2]], np.float32))
print(result.tolist(), "numba" in sys.modules)
"""


def test_the_cache_is_used_follows_edits_and_survives_damage(python, tmp_path):
    def run(edit=""):
        return python("-c", SMALL_PROGRAM.format(edit), env=os.environ | {"GLASSNET_CACHE_DIR": str(tmp_path / "c")})

    first, second = run(), run()
    assert (first.stdout, "Compiling" in first.stderr) == ("[[3.0, 6.0]] True\n", True)
    assert (second.stdout, second.stderr) == ("[[3.0, 6.0]] False\n", "")
    edited = run("+ 1")
    assert (edited.stdout, "Compiling" in edited.stderr) == ("[[4.0, 7.0]] False\n", True)
    for file in (tmp_path / "c").iterdir():
        file.write_bytes(file.read_bytes()[:-100])
    assert run().stdout == "[[3.0, 6.0]] True\n"


def test_it_works_with_nowhere_to_keep_a_cache(python, tmp_path):
    (tmp_path / "file").touch()
    done = python("-c", SMALL_PROGRAM.format(""), env=os.environ | {"GLASSNET_CACHE_DIR": str(tmp_path / "file" / "c")})
    assert done.stdout == "[[3.0, 6.0]] True\n"


def test_one_model_answers_many_threads(digits):
    model = gn.fit([gn.Dense(300), gn.ReLU(), gn.Dense()], digits, steps=10)
    expected = model.probabilities(digits.train.inputs)

    def is_right(count):
        return np.array_equal(model.probabilities(digits.train.inputs[:count]), expected[:count])

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(is_right, [1, 1030, 7, 300, 64] * 40))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_a_forked_child_trains_to_the_same_bits(python):
    script = """
import os, numpy as np, glassnet as gn
rng = np.random.default_rng(0)
data = gn.Dataset.from_arrays(rng.random((500, 400)), rng.integers(3, size=500))
weights = lambda: gn.fit([gn.Dense(200), gn.ReLU(), gn.Dense()], data, steps=20).parameters["W1"]
parents = weights()
if os.fork() == 0:
    os._exit(0 if np.array_equal(weights(), parents) else 1)
print(os.wait()[1], np.array_equal(weights(), parents))
"""
    assert python("-c", script).stdout == "0 True\n"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="A process cannot be pinned here.")
def test_only_the_allowed_cores_are_used(python):
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from glassnet.compute import thread_count
print(thread_count())
"""
    assert python("-c", script).stdout == "1\n"


def test_the_default_is_one_thread_for_each_physical_performance_core(monkeypatch, tmp_path):
    for cpu, siblings in enumerate(["0-1", "0-1", "2-3", "2-3", "4", "5"]):
        (tmp_path / f"cpu{cpu}" / "topology").mkdir(parents=True)
        (tmp_path / f"cpu{cpu}" / "topology" / "thread_siblings_list").write_text(siblings)
    monkeypatch.setattr(cores, "allowed_cores", lambda: 6)
    monkeypatch.setattr(cores, "_LINUX_CPUS", tmp_path)
    monkeypatch.setattr(cores, "_INTEL_PERFORMANCE_CPUS", tmp_path / "performance")
    monkeypatch.setattr(cores, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 6 if logical else 4)
    assert cores.default_threads.__wrapped__() == 4
    (tmp_path / "performance").write_text("0-3\n")
    assert cores.default_threads.__wrapped__() == 2


def test_it_compiles_although_numbas_jit_is_switched_off(python, tmp_path):
    environment = os.environ | {"GLASSNET_CACHE_DIR": str(tmp_path / "c"), "NUMBA_DISABLE_JIT": "1"}
    assert python("-c", SMALL_PROGRAM.format(""), env=environment).stdout == "[[3.0, 6.0]] True\n"


def test_the_cache_loses_its_oldest_kernels_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "CACHE_BYTES", 250)
    names = [f"kernel_{number:032x}" for number in range(4)]
    for age, name in enumerate([*names, "kernel_notes.txt"]):
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (1e9 - age, 1e9 - age))
    compiler._prune(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [*names[:2], "kernel_notes.txt"]


@pytest.mark.crosscheck
@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="These are x86 targets.")
@pytest.mark.parametrize(("cpu", "features", "width"), [("haswell", "+avx,+avx2,+fma", 32), ("generic", "", 16)])
def test_other_cpu_targets(python, root, cpu, features, width):
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    used = python("-c", "from glassnet.compute.target import host; print(host().vector_bytes)", env=environment)
    assert int(used.stdout) == width
    tests = [
        root / "tests" / name
        for name in ("compute/test_kernels.py", "compute/test_jit.py", "nn", "perturb", "test_examples.py")
    ]
    done = python("-m", "pytest", "-q", *tests, env=environment)
    assert done.returncode == 0, done.stdout
