from graphlib import TopologicalSorter

import numpy as np
import pytest

import glassnet as gn


def test_holding_out_is_stratified_and_loses_nothing():
    labels = np.repeat(["a", "b", "rare", "z"], [500, 104, 1, 395])
    rest, held = gn.Split(np.arange(1000)[:, None], labels).hold_out(0.2)
    assert sorted([*rest.inputs[:, 0], *held.inputs[:, 0]]) == list(range(1000))
    counts = [int((held.labels == name).sum()) for name in ("a", "b", "rare", "z")]
    assert counts == pytest.approx([100, 21, 0, 79], abs=1) and counts[2] == 0
    assert np.ptp(np.diff(held.inputs[:50, 0])) > 3


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([3, 7, 9, 3], [3, 7, 9]),
        ([[6.0], [1.0], [6.0], [1.0]], [1, 6]),
        (np.array(["x", "y", "x", "y"], object), ["x", "y"]),
        ([True, False, True, True], [False, True]),
        (np.eye(3)[[0, 1, 2, 0]], [0, 1, 2]),
    ],
)
def test_classes_come_from_the_data(labels, classes):
    inputs = np.eye(4)
    found = gn.Dataset.from_arrays(inputs, labels, test=(inputs, labels)).classes.tolist()
    assert found == classes and type(found[0]) is type(classes[0])


def test_an_unseen_test_class_is_named():
    with pytest.raises(gn.InputError, match="'c'"):
        gn.Dataset.from_arrays(np.eye(2), ["a", "b"], test=(np.eye(2), ["a", "c"]))


@pytest.mark.parametrize(("dtype", "top", "high"), [("uint8", 250, 255), ("uint8", 16, 16), ("float32", 0.5, 0.5)])
def test_the_scale_comes_from_the_training_split(dtype, top, high):
    train = np.array([[[0, 0]], [[0, top]]], dtype)
    assert gn.Dataset.from_arrays(train, [0, 1], test=(train * 0 + 99, [0, 1])).encoder.high == high


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (np.arange(520) % 26 + 1, "classification"),
        (np.arange(5000) % 1000, "classification"),
        (RNG.integers(3, 10, 500), "classification"),
        (RNG.integers(18, 90, 5000), "regression"),
        (RNG.geometric(0.15, 5000), "regression"),
        (RNG.normal(size=50), "regression"),
        (np.eye(30), "classification"),
        (np.arange(15) * 3, "regression"),
    ],
)
def test_the_labels_decide_the_task(labels, task):
    X = RNG.normal(size=(len(labels), 2))
    assert gn.Dataset.from_arrays(X, labels, test=(X, labels)).task == task


def test_overlap_is_counted_whatever_the_type(digits):
    test = np.concatenate([digits.test.inputs[:50], digits.train.inputs[[3, 3, 900]]]).astype(np.float32)
    test[-1, 5, 5] += 1
    assert gn.Dataset(digits.train, gn.Split(test, np.arange(53) % 10)).overlap == 2


@pytest.mark.parametrize("package", ["compute", "nn", "data", "model"])
def test_a_package_has_no_import_cycle(package):
    """The graph counts imports inside functions and under TYPE_CHECKING."""
    graph = pytest.importorskip("grimp").build_graph("glassnet", cache_dir=None)
    modules = graph.find_descendants(f"glassnet.{package}")
    imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
    assert len(imports) > 5
    TopologicalSorter(imports).prepare()
