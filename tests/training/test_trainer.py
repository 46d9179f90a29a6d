import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.compute import Rows
from glassnet.training.batches import batches

LAYERS = [gn.Dense(20), gn.ReLU(), gn.Dense()]


def drawn(size, sampling, start, stop):
    found = list(batches(Rows(np.zeros((10, 1))), np.arange(10) + 100, size, sampling, 0, start, stop))
    assert all((batch.targets == batch.indices + 100).all() for batch in found)
    return [batch.indices.tolist() for batch in found]


@pytest.mark.parametrize(("size", "sizes"), [(4, [4, 4, 2]), (99, [10])])
def test_a_shuffled_epoch_counts_every_sample_once(size, sizes):
    first, second = drawn(size, "shuffle", 0, len(sizes)), drawn(size, "shuffle", len(sizes), 2 * len(sizes))
    assert list(map(len, first)) == sizes and first != second
    assert sorted(np.concatenate(first)) == sorted(np.concatenate(second)) == list(range(10))


@pytest.mark.parametrize("sampling", ["shuffle", "replacement"])
def test_batches_can_begin_at_any_step(sampling):
    assert drawn(4, sampling, 4, 11) == drawn(4, sampling, 0, 11)[4:]


def test_the_seed_decides_the_bits(digits):
    a, b, c = (gn.fit("mlp", digits, steps=30, seed=seed).parameters["W1"] for seed in (1, 1, 2))
    assert np.array_equal(a, b) and not np.array_equal(a, c)


@pytest.mark.parametrize(("every", "steps"), [(10, [0, 10, 20, 22]), ("epoch", [0, 11, 22]), (0, [22])])
def test_scores_begin_before_the_first_update(digits, every, steps):
    history = gn.fit(LAYERS, digits, epochs=2, eval_every=every).history
    assert history["test_accuracy"][0].tolist() == steps
    assert history["batch_loss"][0].tolist() == list(range(1, 23))


def test_batch_figures_are_from_before_the_update(digits):
    history = gn.fit(LAYERS, digits, steps=2, batch_size=5000, eval_on=["train"]).history
    assert_allclose(history["batch_loss"][1], history["train_loss"][1][:2], rtol=1e-5)
    assert_allclose(history["batch_accuracy"][1], history["train_accuracy"][1][:2], rtol=1e-5)


def test_early_stopping_returns_to_the_best_validation_loss(digits):
    model = gn.fit(LAYERS, digits, epochs=200, lr=0.02, validation=0.2, patience=3)
    steps, losses = model.history["validation_loss"]
    assert steps[-1] < 1800 and losses.argmin() == len(losses) - 4
    assert model.evaluate(digits.train.hold_out(0.2)[1]).loss == losses.min()


def test_test_data_chooses_nothing(digits):
    scrambled = gn.Dataset(digits.train, gn.Split(digits.test.inputs[::-1], digits.test.labels))
    a, b = (gn.fit(LAYERS, data, epochs=40, lr=0.02, validation=0.2, patience=2) for data in (digits, scrambled))
    assert_array_equal(a.parameters["W1"], b.parameters["W1"])


def test_training_on_numerical_gradients_agrees(digits):
    small = gn.Dataset.from_arrays(digits.train.inputs[:, 4:24:3, 4:24:3], digits.train.labels)
    layers = [gn.Dense(5), gn.Sigmoid(), gn.Dropout(0.2), gn.Dense()]
    a, b = (
        gn.fit(layers, small, optimizer="momentum", lr=0.3, steps=8, gradients=way)
        for way in ("backpropagation", "numerical")
    )
    assert np.abs(a.parameters["W1"] - a.start["W1"]).max() > 0.01
    assert_allclose(a.parameters["W1"], b.parameters["W1"], atol=1e-5)


def test_a_run_that_learns_nothing_says_so(digits):
    with pytest.warns(UserWarning, match="hardly learnt.*very low for SGD"):
        gn.fit(LAYERS, digits, optimizer=gn.SGD(1e-7), steps=120)


def test_the_last_layer_must_fit_the_classes(digits):
    with pytest.raises(gn.InputError, match="7 outputs, but the model needs 10, for 10 classes"):
        gn.fit([gn.Dense(7)], digits)


@pytest.mark.parametrize(
    ("recipe", "low", "high"), [("relu-100", 0.959, 0.968), ("sigmoid-50", 0.943, 0.949), ("mlp", 0.983, 0.99)]
)
def test_the_recipes_reach_their_accuracy(mnist, recipe, low, high):
    assert low < gn.fit(recipe, mnist, eval_every=0).evaluate(mnist.test).accuracy < high


def test_leaving_the_loop_before_any_scoring_keeps_what_was_learnt(digits):
    trainer = gn.Trainer(gn.Recipe(validation=0.1, patience=3, batch_size=10), digits)
    next(step for step in trainer if step.number == 50)
    assert trainer.finish().evaluate(digits.test).accuracy > 0.5


def test_a_model_that_learnt_inverted_images_accepts_them(digits):
    model = gn.fit([gn.Dense()], digits, steps=2, corruption="inversion:5")
    assert digits.schema.is_on_black and len(model.predict(255 - digits.test.inputs[:4])) == 4


def test_a_dry_run_reaches_every_member_of_an_ensemble(digits):
    batches = []

    class Counting(gn.ReLU):
        def forward(self, X):
            batches.append(len(X))
            return X

    recipe = gn.Recipe(layers=(gn.Dense(3), Counting(), gn.Dense()), ensemble=3)
    trainer = gn.Trainer(recipe, digits)
    batches.clear()
    trainer.dry_run()
    assert batches == [1, 1, 1]


def test_fit_takes_other_layers_for_a_recipe_but_not_for_a_network(digits):
    with gn.eager():
        model = gn.fit("relu-100", digits, layers=[gn.Dense()], steps=1)
    assert model.network.layers == (gn.Dense(10),)
    with pytest.raises(gn.InputError, match="already has its layers"):
        gn.fit(model, digits, layers=[gn.Dense()])


def test_the_summary_counts_only_the_samples_that_are_learnt(tmp_path):
    data = gn.Dataset.from_arrays(np.eye(40), np.arange(40) % 2, test="none")
    with gn.eager():
        run = gn.train(data, "relu-100", out=tmp_path, steps=1, validation=0.25)
    assert "with 15 to train on in each" in run.record["data_summary"][0]


def test_training_further_keeps_each_class_at_its_own_output():
    network = gn.Network([gn.Dense(3)], 3, values={"W1": 9 * np.eye(3), "b1": np.zeros(3)})
    images = np.eye(3)[[0, 1] * 5].reshape(10, 1, 3)
    data = gn.Dataset.from_arrays(images, ["z", "a"] * 5)
    with gn.eager():
        model = gn.fit(gn.Model(network, ["z", "a", "m"]), data, steps=1)
        assert model.predict(np.eye(3)).tolist() == ["z", "a", "m"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda X, y: gn.Dataset(X, y), "from_arrays"),
        (lambda X, y: gn.Dataset.from_arrays(X), "a label for each"),
        (lambda X, y: gn.Dataset.from_arrays(X, y, test=0.2), "a pair"),
        (lambda X, y: gn.Dataset.from_arrays(X, y, tsk="regression"), "Did you mean 'task'"),
        (lambda X, y: gn.load_dataset("xor", test=0.2), "not a share"),
        (lambda X, y: gn.Recipe(optimizer=gn.Adam), r"as a call: Adam\(\)"),
        (lambda X, y: gn.Model(gn.Network([gn.Dense(2)], 10), [0, 1]).evaluate(X, y, under="blur"), "such as Noise"),
    ],
)
def test_a_habit_from_another_library_gets_its_cure(mistake, message):
    with pytest.raises(gn.InputError, match=message):
        mistake(np.eye(10), np.arange(10) % 2)
