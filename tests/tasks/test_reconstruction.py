import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import glassnet as gn
from glassnet.cli import app
from glassnet.training.trainer import Trainer

SMALL = {"layers": ["Dense(16)", "Tanh", "Dense(4)", "Dense(16)", "Tanh", "Dense()"], "optimizer": "adam", "lr": 0.02}
CONVOLUTIONAL = [
    *("Conv(4, padding=1)", "MaxPool(4)", "Conv(2, padding=1)", "BatchNorm", "Tanh"),
    *("Upsample(4)", "Residual(Conv(2, padding=1), BatchNorm)", "Conv(1, padding=1)"),
]


@pytest.fixture(scope="module")
def images(digits):
    return np.ascontiguousarray(digits.train.inputs[:200, 6:22:2, 6:22:2])


@pytest.fixture(scope="module")
def run(images, digits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("autoencoder")
    np.savez(folder / "data.npz", x=images, y=digits.train.labels[:200])
    return gn.train(folder / "data.npz", "autoencoder", out=folder / "run", steps=150, batch_size=40, noise=10, **SMALL)


def test_scores_are_those_of_the_predicted_images_against_the_clean_ones(run):
    model, clean = run.model, run.dataset.test.inputs
    noisy = model.stressed(run.dataset.test, gn.Noise(10)).inputs
    for inputs, prefix in ((clean, "test"), (noisy, "noisy_test")):
        error = np.mean((model.predict(inputs) / 255 - clean / 255) ** 2)
        assert run.results[f"{prefix}_mse"] == pytest.approx(error, rel=1e-4)
        assert run.results[f"{prefix}_r2"] == pytest.approx(1 - error / (clean / 255).var(axis=0).mean(), rel=1e-4)
    assert run.results["test_r2"] > 0.2 and model.evaluate(clean).mse == run.results["test_mse"]
    labelled = gn.Split(clean, np.zeros(len(clean)))
    assert model.evaluate(labelled, under=gn.Noise(10)).mse == run.results["noisy_test_mse"]


@pytest.mark.parametrize(("layers", "code"), [(SMALL["layers"], (4,)), (CONVOLUTIONAL, (2, 2, 2))])
def test_decoding_a_code_gives_the_prediction_in_the_stored_units(images, layers, code, tmp_path):
    signed = images / np.float32(10) - 5
    model = gn.fit(gn.Recipe(layers=layers), gn.Dataset.from_arrays(signed, task="reconstruct"), steps=3)
    codes, predicted = model.encode(signed[:5]), model.predict(signed[:5])
    assert codes.shape == (5, *code) and predicted.shape == (5, 8, 8) and -5 <= predicted.min() < predicted.max() < 20.6
    assert_allclose(model.decode(codes), predicted, atol=1e-4)
    model.save(tmp_path / "model.safetensors")
    assert_array_equal(gn.load(tmp_path / "model.safetensors").predict(signed[:5]), predicted)
    gn.interop.export(model, tmp_path / "model.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "model.onnx")
    assert_allclose(session.run(["images"], {"inputs": signed[:5]})[0], predicted, atol=1e-3)


def test_targets_move_with_their_inputs_and_stay_clean(images):
    def first_batch(**keys):
        recipe = gn.Recipe().with_keys({"shift": 2, "rotation": 20, "flip": True, "fresh_noise": True, **keys})
        batch = next(Trainer(recipe, gn.Dataset.from_arrays(images, task="reconstruct"))._batches())
        return batch.source.take(batch.indices, np.dtype("f4")), batch.targets

    (clean, targets), (noisy, same_targets) = first_batch(), first_batch(noise=25)
    assert_allclose(clean, targets, atol=1e-6)
    assert_array_equal(targets, same_targets)
    assert (np.abs(noisy - targets) > 1e-3).mean() == pytest.approx(0.25, abs=0.02)


def test_images_are_read_with_or_without_labels(images, tmp_path):
    for number, image in enumerate(images[:20]):
        for folder in (tmp_path / "bare", tmp_path / "classes" / "ab"[number // 10]):
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / f"{number:02}.png")
    np.save(tmp_path / "images.npy", images[:20])
    np.save(tmp_path / "rows.npy", images[:20].reshape(20, 64))
    np.savetxt(tmp_path / "rows.csv", images[:20].reshape(20, 64), "%d", ",")
    for name in ("bare", "images.npy", "rows.npy", "rows.csv", "classes"):
        data = gn.load_dataset(tmp_path / name, task="reconstruct", test="none", image_size=8)
        assert_array_equal(data.train.labels, images[:20], name)
    assert data.train.tags.tolist() == ["a"] * 10 + ["b"] * 10
    with pytest.raises(gn.InputError, match="needs images"):
        gn.Dataset.from_arrays(np.eye(10), np.arange(10), task="reconstruct")


def test_a_recipe_for_autoencoders_reconstructs_data_that_was_read_for_its_classes(images, tmp_path):
    data = gn.Dataset.from_arrays(images, np.arange(200) % 2)
    for model in (
        gn.fit("autoencoder", data, steps=1, eval_every=0),
        gn.fit("autoencoder", data, steps=1, ensemble=2, optimizer="adam"),
        gn.train(data, "autoencoder", out=tmp_path, steps=1, **SMALL).model,
    ):
        assert model.predict(images[0]).shape == (1, 8, 8)


def test_the_command_writes_images_and_loses_no_file(run, images, tmp_path, capsys):
    Image.fromarray(images[0]).save(tmp_path / "first.png")
    predict = ["predict", str(run.folder), str(tmp_path / "first.png"), "--out"]
    for out in ("out", "out.npy"):
        app([*predict, str(tmp_path / out)], standalone_mode=False)
    expected = run.model.predict(images[0])
    assert_array_equal(np.load(tmp_path / "out.npy"), expected)
    assert_allclose(np.asarray(Image.open(tmp_path / "out/first.png")), expected[0], atol=0.501)
    for refused in (tmp_path, tmp_path / "out.csv"):
        with pytest.raises(gn.InputError, match="folder"):
            app([*predict, str(refused)], standalone_mode=False)
    assert_array_equal(np.asarray(Image.open(tmp_path / "first.png")), images[0])
    capsys.readouterr()
    app(["evaluate", str(run.folder), "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["mse"] == run.results["test_mse"]


def test_the_report_and_a_comparison_take_an_autoencoder(run):
    page = gn.write_report(run).read_text("utf-8")
    assert all(f"figures/{name}.svg" in page for name in ("reconstructions", "code_map", "code_walk"))
    assert gn.compare([run]).score(0, ("noise", 10)).mean == pytest.approx(run.results["noisy_test_r2"])
