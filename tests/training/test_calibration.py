import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.analysis.calibration import fit_temperature, reliability
from glassnet.training import checkpoint
from glassnet.training.run import CHECKPOINT
from glassnet.training.splits import learnt_from

SMALL = {"hidden": [40], "epochs": 4}


def ece(model, split):
    return reliability(model.probabilities(split.inputs).max(axis=1), model.predict(split.inputs) == split.labels).ece


@pytest.fixture(scope="module")
def some(mnist):
    return gn.Dataset(mnist.train[:6000], mnist.test[:2000])


def test_the_calibration_error_worked_out_on_paper():
    found = reliability(np.array([1.0, 0.96, 0.98, 0.5, 0.52]), np.array([True, True, False, True, True]))
    assert (found.bins.tolist(), found.counts.tolist()) == ([7, 14], [2, 3])
    assert found.ece == pytest.approx(2 / 5 * (1 - 0.51) + 3 / 5 * (0.98 - 2 / 3))


@pytest.mark.parametrize("temperature", [0.4, 1, 3])
def test_the_temperature_that_made_the_labels_is_found(temperature):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(20_000, 5))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)  # Drawn from the softmax.
    assert fit_temperature(temperature * logits, labels) == pytest.approx(temperature, rel=0.03)


def test_a_few_right_answers_do_not_make_a_model_certain():
    labels = np.arange(98) % 2
    temperature = fit_temperature(np.eye(2)[labels], labels)
    assert 0.98 < 1 / (1 + np.exp(-1 / temperature)) < 0.995


def test_the_default_is_calibrated_on_mnist_as_saved(mnist, tmp_path):
    run = gn.train(mnist, out=tmp_path, eval_every=0)
    model = gn.load(tmp_path)
    assert ece(model, mnist.test) < 0.01 and run.results["test_accuracy"] > 0.983
    assert model.evaluate(mnist.test).loss == pytest.approx(run.results["test_loss"])


def test_finishing_changes_no_answer_and_can_be_repeated(some):
    trainer = gn.Trainer(gn.load_recipe("mlp").with_keys(SMALL | {"label_smoothing": 0.2}), some)
    list(trainer)
    first, second = trainer.finish(), trainer.finish()
    assert_array_equal(first.parameters.vector, second.parameters.vector)
    assert_array_equal(first.predict(some.test.inputs), trainer.model.predict(some.test.inputs))
    logits = trainer.model.output(some.test.inputs, -1)
    assert_allclose(first.output(some.test.inputs, -1), logits / trainer.temperature, atol=1e-4)
    assert ece(first, some.test) < ece(trainer.model, some.test) / 3


def test_a_resumed_run_gets_the_same_temperature(some, tmp_path):
    def stopped_early(run, trainer):
        yield from itertools.islice(trainer, 30)
        checkpoint.save(trainer, run.folder / CHECKPOINT)
        raise KeyboardInterrupt

    whole = gn.train(some, "mlp", out=tmp_path / "whole", **SMALL)
    with pytest.raises(KeyboardInterrupt):
        gn.train(some, "mlp", out=tmp_path / "parts", watcher=stopped_early, **SMALL)
    parts = gn.train(some, "mlp", out=tmp_path / "parts", resume=True, **SMALL)
    assert parts.results["resumed_from_step"] == 30
    assert parts.results["temperature"] == whole.results["temperature"] > 0
    assert_array_equal(parts.model.parameters.vector, whole.model.parameters.vector)


def test_the_test_labels_do_not_change_the_model(some):
    other = gn.Dataset(some.train, gn.Split(some.test.inputs, some.test.labels[::-1]))
    first, second = (gn.fit("mlp", data, **SMALL) for data in (some, other))
    assert_array_equal(first.parameters.vector, second.parameters.vector)


@pytest.mark.parametrize(
    ("count", "keys", "held"),
    [
        (6000, {}, 120),
        (1000, {}, 50),
        (999, {}, 0),
        (6000, {"validation": 0.1}, 600),
        (6000, {"calibrate": False}, 0),
        (6000, {"loss": "squared-error"}, 0),
        (6000, {"layers": ["Dense(10)", "Tanh"]}, 0),
    ],
)
def test_what_is_held_out(some, count, keys, held):
    recipe, data = gn.load_recipe("mlp").with_keys(keys), gn.Dataset(some.train[:count], some.test)
    trainer = gn.Trainer(recipe, data)
    assert trainer.sizes["train"] == len(learnt_from(recipe, data)) == count - held
    trainer.finish()
    assert (trainer.temperature is not None) == bool(held)


def test_the_default_trains_on_all_of_a_small_set_and_is_not_far_off(digits, some):
    model = gn.fit("auto", digits)
    assert not len(model.history["validation_loss"][0]) and ece(model, some.test) < 0.06


def test_a_list_of_layers_is_not_calibrated(some):
    model = gn.fit([gn.Dense()], some, steps=5, label_smoothing=0.1)
    assert model.network.loss_function.smoothing == 0.1 and not len(model.history["validation_loss"][0])


def test_training_further_does_not_bring_the_smoothing_back(some):
    model = gn.fit("mlp", some, **SMALL, label_smoothing=0.2, class_weights="balanced")
    assert ece(gn.fit(model, some, epochs=2), some.test) < 0.04


def test_the_diagram_shows_the_error(some):
    model = gn.fit("relu-100", some, steps=50)
    figure = gn.plots.reliability_diagram(model, some.test)
    assert f"(ECE), {ece(model, some.test):.2%}," in figure.caption
    assert sum(bar.get_height() for bar in figure.axes[2].patches) == 2000
