import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import glassnet as gn
from glassnet.analysis.dependence import partial_dependence
from glassnet.analysis.diagnoses import diagnose
from glassnet.analysis.ranking import ranking
from glassnet.analysis.signals import layer_signals
from glassnet.compute import Rows
from glassnet.data.groups import Groups
from glassnet.interop.exporting import export
from glassnet.training import checkpoint
from glassnet.training.batches import batches
from glassnet.training.default import default_for
from glassnet.training.folds import member_folds

SMALL = {"hidden": [8], "ensemble": 3}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(400) < 0.1, np.nan, rng.normal(size=400))
    when = pd.Timestamp("1969-01-01") + pd.to_timedelta(rng.integers(0, 24 * 800, 400), "h")
    label = np.where(np.nan_to_num(x) + rng.logistic(size=400) / 3 > 1, "fraud", "ok")
    return pd.DataFrame({"town": rng.choice(["a", "b"], 400), "x": x, "when": when, "label": label})


@pytest.fixture(scope="module")
def data(frame):
    return gn.load_dataset(frame)


@pytest.fixture(scope="module")
def model(data):
    return gn.fit("auto", data, epochs=30, **SMALL)


def test_keys_that_describe_one_network_get_one(data):
    assert gn.default_recipe(data).ensemble == 6
    for keys in ({"hidden": [4]}, {"layers": ["Dense()"]}, {"ensemble": 0}):
        plain = gn.Trainer(default_for(data, keys).with_keys(keys), data).model
        assert isinstance(plain.network.layers[-1], gn.Dense) and not plain.encoder.bin_means


def test_each_member_sees_all_of_its_own_rows_and_no_others():
    groups = np.arange(50) // 5
    left_out = member_folds(gn.Split(np.zeros((50, 1)), np.zeros(50), Groups(groups)), 3, seed=0)
    assert_array_equal(np.sum(left_out, axis=0), 1)
    own = [np.flatnonzero(~each) for each in left_out]
    epoch = batches(Rows(np.zeros((50, 1))), np.arange(50), 8, "shuffle", 0, 0, 5, members=own)
    parts = np.hstack([batch.targets.reshape(3, 8) for batch in epoch])
    for part, rows, is_out in zip(parts, own, left_out, strict=True):
        assert set(part) == set(rows) and not set(groups[part]) & set(groups[is_out])


def test_the_validation_loss_is_each_members_on_the_rows_that_it_left_out(data):
    trainer = gn.Trainer(gn.default_recipe(data).with_keys(SMALL | {"epochs": 3, "calibrate": False}), data)
    list(trainer)
    model, true = trainer.finish(), trainer.model.targets(data.train.labels)
    logits = np.array([each for each in model.outputs(data.train.inputs) if each.shape[1] == 2][:3], float)
    own = logits[np.argmax(member_folds(data.train, 3, 0), axis=0), np.arange(len(true))]
    expected = metrics.log_loss(true, np.exp(own) / np.exp(own).sum(axis=1, keepdims=True))
    assert trainer.latest["validation"].loss == pytest.approx(expected, rel=1e-4)


def test_a_resumed_ensemble_ends_with_the_same_bits(data, model, tmp_path):
    recipe = gn.default_recipe(data).with_keys(SMALL | {"epochs": 30})
    first, second = gn.Trainer(recipe, data), gn.Trainer(recipe, data)
    next(step for step in first if step.number == 37)
    checkpoint.save(first, tmp_path / "checkpoint")
    checkpoint.restore(second, tmp_path / "checkpoint")
    list(second)
    assert_array_equal(second.finish().parameters.vector, model.parameters.vector)
    # The temperature is in every member's last layer.
    logits = [each.output(data.test.inputs, -1) for each in (second.model, model)]
    assert_allclose(logits[0] / second.temperature, logits[1], atol=1e-5)


def test_an_ensemble_of_fewer_rows_than_members_trains():
    X, y = np.arange(3.0)[:, None], ["a", "a", "b"]
    model = gn.fit("auto", gn.Dataset.from_arrays(X, y, test=(X, y)), hidden=[8], ensemble=4, steps=5)
    assert_allclose(model.probabilities(X).sum(axis=1), 1, rtol=1e-5)


def test_onnx_holds_the_bins_the_dates_and_the_members(data, model, tmp_path):
    runtime, table = pytest.importorskip("onnxruntime"), data.test.inputs
    export(model, tmp_path / "model.onnx")
    given = {"inputs": np.ascontiguousarray(table.cells[:, 1:]), "categories": table.column("town")[:, None]}
    found, _ = runtime.InferenceSession(tmp_path / "model.onnx").run(None, given)
    assert_allclose(found, model.probabilities(table), atol=1e-5)
    with pytest.raises(gn.InputError, match=r"ensemble.*mlp"):
        export(model, tmp_path / "model.npz")


def test_a_threshold_is_on_the_rarer_class_unless_another_is_named(frame, model):
    chances = model.probabilities(frame)
    assert_array_equal(gn.predict_all(model, frame, threshold=0.1).labels == "fraud", chances[:, 0] >= 0.1)
    assert_array_equal(gn.predict_all(model, frame, threshold=0.9, positive="ok").labels == "ok", chances[:, 1] >= 0.9)
    with pytest.raises(gn.InputError, match="from 0 to 1"):
        gn.predict_all(model, frame, threshold=30)


def test_a_number_far_out_is_named(frame, model):
    (note,) = gn.predict_all(model, frame[:3].assign(x=[0, 5000, 0])).notes
    assert note.startswith("In row 2, x is 5000, far outside")


def test_nothing_to_learn_gives_the_frequencies_and_says_so():
    data = gn.Dataset.from_arrays(np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 5 == 0)
    model = gn.fit("auto", data, **SMALL)
    assert model.probabilities(data.test.inputs)[:, 1].mean() == pytest.approx(0.2, abs=0.03)
    assert model.evaluate(data.test).baseline.accuracy == 0.8
    assert [each.name for each in diagnose(model, data.train, data.test)] == ["No better than the baseline"]


def test_the_auc_and_the_average_precision_are_scikit_learns():
    rng = np.random.default_rng(0)
    chances = rng.random(300).round(1)
    found = ranking(chances, true := rng.random(300) < chances)
    assert found.auc == pytest.approx(metrics.roc_auc_score(true, chances))
    assert found.average_precision == pytest.approx(metrics.average_precision_score(true, chances))


def test_partial_dependence_is_the_mean_answer_with_one_column_replaced(frame, model):
    some = gn.load_dataset(frame[:100], test="none").train
    found = partial_dependence(model, some, "town")
    expected = [model.probabilities(frame[:100].assign(town=town)).mean(axis=0) for town in found.texts]
    assert sorted(found.texts) == ["a", "b"]
    assert_allclose(found.means, expected, atol=1e-6)


def test_a_pickled_trainer_goes_on_to_the_same_ensemble(data):
    trainer = gn.Trainer(default_for(data, SMALL).with_keys(SMALL | {"steps": 20}), data)
    next(iter(trainer))
    copy = pickle.loads(pickle.dumps(trainer))
    list(copy), list(trainer)
    assert copy.state.steps == 20
    assert_array_equal(copy.model.parameters.vector, trainer.model.parameters.vector)


def test_figures_of_depth_follow_one_member(model, data):
    assert layer_signals(model, data.train).weights == ["W1", "W2"]
    titles = [text.get_text() for text in gn.plots.layer_maps(model, data.test).texts]
    assert {title.partition("member ")[2] for title in titles if "member" in title} == {"1"}
