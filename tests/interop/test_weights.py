import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file
from scipy.special import expit, softmax

import glassnet as gn
from glassnet.interop import export, from_weights, save_run, to_weights


def by_hand(weights, X):
    return np.tanh(X @ weights["W1"] + weights["b1"]) @ weights["W2"] + weights["b2"]


def random_weights(inputs, outputs):
    rng, shapes = np.random.default_rng(0), {"W1": (inputs, 6), "b1": 6, "W2": (6, outputs), "b2": outputs}
    return {name: rng.normal(0, 0.1, shape) for name, shape in shapes.items()}


@pytest.fixture(scope="module")
def trained(digits):
    return gn.fit([gn.Dense(20), gn.Tanh(), gn.Dropout(0.1), gn.Dense()], digits, steps=100, lr=0.01)


def test_out_and_in_again(trained, digits, tmp_path):
    images = digits.test.inputs
    export(trained, tmp_path / "weights.npz")
    with np.load(tmp_path / "weights.npz") as arrays:
        expected = softmax(by_hand(arrays, images.reshape(-1, 784) / 255), axis=1)
    assert_allclose(trained.probabilities(images), expected, atol=1e-5)
    model = from_weights(tmp_path / "weights.npz", activation="tanh", scale=255)
    assert_array_equal(model.probabilities(images), trained.probabilities(images))
    for stress in (gn.Noise(20), gn.FGSM(0.1), gn.battery.BATTERY[0]()):
        assert model.evaluate(digits.test, under=stress).loss == trained.evaluate(digits.test, under=stress).loss
    assert "<svg" in gn.plots.weights(model).to_svg()


@pytest.mark.parametrize(("scale", "mean"), [(1, 0), (255 * 0.3081, 255 * 0.1307), (np.arange(784) + 50, 7.0)])
def test_the_stated_scale_is_folded_in(scale, mean, digits):
    weights, images = random_weights(784, 10), digits.test.inputs
    model = from_weights(weights, digits, activation="tanh", scale=scale, mean=mean)
    assert_allclose(model.output(images, -1), by_hand(weights, (images.reshape(-1, 784) - mean) / scale), atol=1e-4)
    assert model.scaling.high == 255 and model.sample_shape == (28, 28)


def test_one_output_is_a_yes_or_a_quantity():
    weights, X = random_weights(3, 1), np.random.default_rng(1).normal(size=(5, 3))
    binary = from_weights(weights, activation="tanh", scale=1, classes=["no", "yes"])
    assert_allclose(binary.probabilities(X)[:, 1], expit(by_hand(weights, X))[:, 0], atol=1e-6)
    quantity = from_weights(weights, activation="tanh", scale=[1, 2, 3], mean=1, task="regression")
    assert_allclose(quantity.predict(X), by_hand(weights, (X - 1) / [1, 2, 3])[:, 0], atol=1e-6)
    with pytest.raises(gn.InputError, match="two classes, or task"):
        from_weights(weights, activation="tanh", scale=1)


def test_a_tables_arrays_take_its_numbers_as_they_are(frame):
    table = frame[["small", "time", "price"]].dropna()
    data = gn.load_dataset(table, label="price")
    model = gn.fit([gn.Dense(6), gn.Tanh(), gn.Dense()], data, steps=30)
    assert_allclose(by_hand(to_weights(model), table.to_numpy()[:, :2])[:, 0], model.predict(table), rtol=1e-6)
    again = from_weights(to_weights(model), data, activation="tanh", scale=1)
    assert_allclose(again.predict(table), model.predict(table), rtol=1e-6)


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([gn.Conv(2), gn.Dense(2)], "Layer 1, Conv"),
        ([gn.Dense(3), gn.BatchNorm(), gn.Dense(2)], "Layer 2, BatchNorm"),
        ([gn.Dense(3), gn.ReLU(), gn.Dense(3), gn.Dense(2)], "mixture of ReLU.. and Identity"),
        ([gn.Dense(2), gn.Tanh()], "last layer, Tanh"),
        ([gn.Dense(2), gn.Residual(gn.ReLU(), gn.Dense(2))], "The container Residual"),
        ([gn.Dense(2), *[gn.Shared("tied", gn.Dense(2))] * 2], "shared weights W2"),
    ],
)
def test_what_is_not_plain_is_named(layers, message):
    with pytest.raises(gn.InputError, match=message):
        to_weights(gn.Model(gn.Network(layers, (5, 5)), [0, 1]))


def test_sequential_layers_are_as_plain_as_a_list():
    model = gn.Model(gn.Network([gn.Sequential(gn.Dense(3), gn.Tanh()), gn.Sequential(gn.Dense(2))], 4), [0, 1])
    X, (W1, b1, W2, b2) = np.eye(4, dtype=np.float32), to_weights(model).values()
    with gn.eager():
        assert_allclose(np.tanh(X @ W1 + b1) @ W2 + b2, model.output(X, -1), atol=1e-6)


def test_bad_weights_and_data_are_named(digits, frame, tmp_path):
    good = random_weights(784, 10)
    (tmp_path / "weights.pkl").write_bytes(pickle.dumps(good))
    np.savez(tmp_path / "objects.npz", W1=np.array([good]))
    for weights, changes, message in [
        ({name: array.T for name, array in good.items()}, {}, "transpose"),
        (good | {"gamma1": 1}, {}, "gamma1"),
        ({}, {}, "named W1"),
        (good | {"b2": np.full(10, np.nan)}, {}, "b2 hold nan"),
        (random_weights(780, 10), {}, "780 inputs"),
        (random_weights(784, 9), {}, "9 outputs"),
        (good, {"scale": 0}, "above 0"),
        (good, {"mean": [1, 2]}, "mean must be"),
        (good, {"activation": "Dense(3)"}, "not an activation"),
        (good, {"classes": [1] * 10}, "different labels"),
        (good, {"data": gn.load_dataset(frame, label="kind")}, "'town' holds categories"),
        (tmp_path / "weights.pkl", {}, "a pickle"),
        (tmp_path / "objects.npz", {}, "pickled objects"),
        (tmp_path / "missing.npz", {}, "no file"),
    ]:
        with pytest.raises(gn.InputError, match=message):
            from_weights(weights, **{"data": digits, "activation": "tanh", "scale": 255} | changes)


def test_a_run_keeps_data_that_was_only_in_memory(frame, tmp_path):
    data = gn.load_dataset(frame.drop(columns="price"), label="kind")
    model = gn.fit("mlp", data, steps=20)
    save_run(model, data, tmp_path / "run")
    run = gn.Run(tmp_path / "run")
    assert run.model.evaluate(run.dataset.test).loss == run.results["test_loss"] == model.evaluate(data.test).loss


def test_a_run_writes_over_nothing_unasked(trained, digits, tmp_path):
    (tmp_path / "history.csv").write_text("mine")
    with pytest.raises(gn.InputError, match=r"history\.csv of its own"):
        save_run(trained, digits, tmp_path, overwrite=True)
    with pytest.raises(gn.InputError, match="is a file"):
        save_run(trained, digits, tmp_path / "history.csv")
    save_run(trained, digits, tmp_path / "run")
    with pytest.raises(gn.InputError, match="already holds a run"):
        save_run(trained, digits, tmp_path / "run")
    assert save_run(trained, digits, tmp_path / "run", overwrite=True).is_finished


def test_weights_with_no_history_get_a_report(trained, digits, tmp_path):
    model = from_weights(to_weights(trained), activation="tanh", scale=255)
    page = gn.write_report(save_run(model, digits, tmp_path / "run").folder)
    assert "trained outside this run" in page.read_text("utf-8")


def test_the_commands(trained, digits, idx_folder, python, tmp_path):
    def command(*arguments):
        done = python("-m", "glassnet", *arguments, "--json")
        return json.loads(done.stdout) if done.returncode == 0 else done.stderr

    trained.save(tmp_path / "model.safetensors")
    said = command("export", "model.safetensors", "weights.npz")
    assert said == {"file": "weights.npz", "activation": "Tanh", "scale": 255, "classes": list(range(10))}
    importing = ("import", "weights.npz", idx_folder, "--activation", "tanh", "--out", "run", "--no-report")
    assert "--scale" in command(*importing)
    accuracy = command(*importing, "--scale", 255)["test_accuracy"]
    assert accuracy == command("evaluate", "run")["accuracy"] == trained.evaluate(digits.test).accuracy
    save_run(trained, digits, tmp_path / "arrays")
    assert "would write over" in command("export", "arrays", "arrays/run-data.npz")


def test_a_run_from_elsewhere_can_be_compared(trained, digits, tmp_path):
    outside = save_run(gn.Model(trained.network, trained.classes, trained.scaling), digits, tmp_path / "outside")
    for other, has_curves in ((outside, False), (gn.train(digits, out=tmp_path / "own", steps=20), True)):
        page = gn.write_report(gn.compare([outside, other]), out=tmp_path / "page").read_text("utf-8")
        assert ("How they learnt" in page) == has_curves


def test_a_run_knows_that_it_was_imported_even_with_an_older_record(digits, tmp_path):
    trained = gn.train(digits, out=tmp_path / "trained", steps=1)
    imported = save_run(trained.model, digits, tmp_path / "imported")
    assert imported.is_imported and not trained.is_imported
    for run in (trained, imported):
        record = {key: value for key, value in run.record.items() if key != "imported"}
        (run.folder / "run.json").write_text(json.dumps(record | {"format": 2}))
    assert imported.is_imported and not trained.is_imported


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_a_pytorch_sequential_keeps_its_own_names_and_layout(tmp_path, suffix):
    """Its square matrices would fit without being transposed, and layer 10 comes after layer 2."""
    rng, path = np.random.default_rng(0), tmp_path / f"state{suffix}"
    shapes = {"10.weight": (3, 4), "10.bias": 3, "0.weight": (4, 4), "0.bias": 4, "2.weight": (4, 4)}
    state = {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(state, path) if suffix == ".safetensors" else np.savez(path, **state)
    x = rng.normal(size=4)
    hidden = np.tanh(state["2.weight"] @ np.tanh(state["0.weight"] @ x + state["0.bias"]))
    model = from_weights(path, activation="tanh", scale=1)
    assert_allclose(model.output(x, -1)[0], state["10.weight"] @ hidden + state["10.bias"], atol=1e-5)
    with pytest.raises(gn.InputError, match=r"1\.weight is not from a Linear layer"):
        from_weights(state | {"1.weight": np.ones(4)}, activation="tanh", scale=1)
