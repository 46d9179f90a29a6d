import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassnet as gn

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="The fences are Linux's.")


def with_fences(end):
    return os.environ | {"FENCE": end, "PYTHONPATH": str(Path(__file__).parent)}


def test_a_model_answers_the_same_in_a_spawned_process(digits):
    model = gn.fit([gn.Conv(4), gn.BatchNorm(), gn.ReLU(), gn.Dense()], digits, steps=5)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_array_equal(
            pool.submit(model.probabilities, digits.test.inputs).result(), model.probabilities(digits.test.inputs)
        )


@pytest.mark.parametrize(
    "first",
    [
        "from sklearn.cluster import KMeans; KMeans(2).fit(np.eye(300))",
        pytest.param("import torch; torch.ones(300, 300) @ torch.ones(300, 300)", marks=pytest.mark.crosscheck),
    ],
)
def test_another_library_with_its_own_threads_changes_no_bit(python, idx_folder, tmp_path, first):
    fit = f"gn.fit('mlp', gn.load_dataset({str(idx_folder)!r}), steps=30)"
    done = python("-c", f"import numpy as np; {first}; import glassnet as gn; {fit}.save('model'); {first}")
    assert done.returncode == 0, done.stderr
    assert_array_equal(gn.load(tmp_path / "model").parameters["W1"], eval(fit).parameters["W1"])


WRONG = [
    None,
    "text",
    [],
    [[1, 2], [3]],
    np.zeros((0, 784)),
    np.zeros((3, 783)),
    np.zeros((3, 784), complex),
    np.zeros((2, 3, 784)),
]


def test_no_wrong_array_reaches_a_kernel(digits):
    model = gn.fit([gn.Dense(5), gn.ReLU(), gn.Dense()], digits, steps=1)
    network, X = model.network, np.zeros((3, 784))
    calls = [model.predict, model.outputs, network.probabilities, network.outputs, network.settle, gn.Augmentation(1)]
    calls += [
        lambda X, call=call: call(X, [0, 1, 2])
        for call in (model.evaluate, network.loss, network.gradients, network.input_gradient)
    ]
    for call in calls:
        for wrong in WRONG[: -1 if isinstance(call, gn.Augmentation) else None]:
            with pytest.raises(gn.InputError):
                call(wrong)
    for call in (model.evaluate, network.loss, network.gradients, network.input_gradient):
        for labels in ([0, 1], [0, 1, 10], [0, 1, -1], [0, 1, 0.5], [0, 1, np.nan], np.ones((3, 9)), ["a", "b", "c"]):
            with pytest.raises(gn.InputError):
                call(X, labels)
    for position in (3, -4, 0.5):
        with pytest.raises(gn.InputError):
            model.output(X, position)


@linux_only
def test_the_fences_catch_a_stray_read(python):
    stray = "import ctypes, fences as f; a = f.buffers.flat(16, 'f4'); ctypes.string_at(f.buffers.address(a) + {}, 1)"
    for end, offset, code in (("before", 0, 0), ("before", -1, -11), ("after", 575, 0), ("after", 576, -11)):
        assert python("-c", stray.format(offset), env=with_fences(end)).returncode == code


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("end", ["before", "after"])
def test_no_kernel_strays_past_its_buffers(python, root, end):
    tests = [root / "tests" / name for name in ("compute/test_kernels.py", "nn", "perturb")]
    done = python("-m", "pytest", "-q", "-p", "fences", *tests, env=with_fences(end))
    assert done.returncode == 0, done.stdout + done.stderr
