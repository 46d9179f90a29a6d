"""Above 1,000 classes, nothing holds a number for each pair of classes, or for each sample and class."""

import csv
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.tasks.classification import Evaluation


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rng, labels = np.random.default_rng(0), np.array([f"c{number}" for number in range(1001)] * 2)
    data = gn.Dataset.from_arrays(rng.normal(size=(2002, 3)), labels, test=(rng.normal(size=(2002, 3)), labels))
    return gn.train(data, out=tmp_path_factory.mktemp("run"), hidden=4, steps=2)


def test_the_confusion_is_a_list_of_the_pairs_that_occur(run):
    test = run.dataset.test
    expected = Counter(zip(test.labels.tolist(), run.model.predict(test.inputs).tolist(), strict=True))
    assert {(true, answer): count for true, answer, count in run.results["confusion"]} == expected
    header, *rows = csv.reader((run.folder / "confusion.csv").read_text().splitlines())
    assert header == ["true", "predicted", "count"] and {(a, b): int(count) for a, b, count in rows} == expected
    restored = Evaluation.from_saved(run.model.classes, run.results["confusion"], 0)
    assert_array_equal(restored.confusion, run.model.evaluate(test).confusion)


def test_no_matrix_is_built_for_10_000_classes():
    found = Evaluation(np.arange(10_000), np.arange(10_000), np.arange(10_000) // 2, 0)
    tracemalloc.start()
    entries, corner = found.saved_confusion, found.confusion_among(np.array([1, 2]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (entries[5], corner.tolist()) == ([5, 2, 1], [[0, 0], [1, 0]]) and peak < 10_000_000


def test_answers_hold_no_probabilities_until_asked(run, tmp_path):
    np.save(tmp_path / "x.npy", inputs := run.dataset.test.inputs)
    found, whole = gn.predict_all(run.model, tmp_path / "x.npy"), run.model.probabilities(inputs)
    assert len(found.to_csv().splitlines()) == 2003 and "probabilities" not in vars(found)
    assert_array_equal(found.labels, run.model.predict(inputs))
    assert_allclose(found.confidences, whole.max(axis=1), rtol=1e-5)
    assert_array_equal(found.probabilities, whole)


def test_predicting_takes_no_memory_for_each_class(run):
    inputs = np.tile(run.dataset.test.inputs, (10, 1))
    run.model.predict(inputs)  # Compiles.
    tracemalloc.start()
    run.model.predict(inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(inputs) * len(run.model.classes) / 4  # All the probabilities would take 16 times that.
