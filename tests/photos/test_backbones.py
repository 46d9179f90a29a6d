"""A new head on a backbone: the default for photographs, its options, and the model that is saved."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import glassnet as gn
from glassnet import interop
from glassnet.model import backbones, features
from glassnet.model.assembly import assembled, blocks_of
from glassnet.nn.frozen import frozen_parameters
from glassnet.training import head as head_training
from glassnet.training import starting

QUICK = {"steps": 30, "lr": 0.02, "weight_decay": 0.01}


@pytest.fixture(autouse=True)
def eager():
    with gn.eager():
        yield


@pytest.fixture
def downloads(monkeypatch, dinov2):
    """The names that would have been fetched. The tiny DINOv2 stands in for each."""
    names = []

    def from_pretrained(name):
        names.extend([name] if backbones.is_remote(name) else [])
        return interop.from_pretrained(dinov2 if backbones.is_remote(name) else name)

    monkeypatch.setattr(backbones, "from_pretrained", from_pretrained)
    return names


def test_photos_get_a_head_by_default_and_the_model_is_whole(photos, downloads, tmp_path, monkeypatch):
    seen, find = [], features.Features._features
    monkeypatch.setattr(features.Features, "_features", lambda *given: seen.append(len(given[1])) or find(*given))
    with gn.threads(1):
        run = gn.train(photos, out=tmp_path / "run", steps=30, lr=0.02, precision="float32")
        run.head.evaluate(run.dataset.test)
    assert downloads == ["facebook/dinov2-small"] and sum(seen) == 30
    assert run.recipe.optimizer.weight_decay in head_training.DECAYS
    model, test = gn.load(run.folder), gn.Run(run.folder).dataset.test
    assert model.sample_shape == (28, 28, 3) and len(downloads) == 1
    assert model.evaluate(test).loss == pytest.approx(run.results["test_loss"], rel=1e-3)
    assert run.results["test_accuracy"] == 1 and model.predict(photos / "red" / "red03.jpg") == ["red"]


@pytest.mark.parametrize("case", ["small", "grey", "own layers", "none", "study"])
def test_nothing_else_downloads(photos, downloads, tmp_path, case):
    folder = shutil.copytree(photos, tmp_path / "data")
    for path in folder.glob("*/*") if case in ("small", "grey") else ():
        (Image.open(path).resize((32, 32)) if case == "small" else Image.open(path).convert("L")).save(path)
    keys = {"own layers": {"hidden": [3]}, "none": {"backbone": "none", "batch_size": 4}}.get(case, {})
    if case == "study":
        recipe = gn.default_recipe(gn.load_dataset(folder, image_size=128))
    else:
        recipe = gn.train(folder, out=tmp_path / "run", steps=1, **keys).recipe
    assert not downloads and not recipe.backbone
    assert bool(recipe.augmentation) == (case == "none")


def test_without_a_network_the_message_names_the_flag(photos, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(gn.InputError, match=r'Cannot fetch .* from scratch, with no download, give backbone="none"'):
        gn.train(photos, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_download_is_announced_with_its_size_and_licence(dinov2, monkeypatch, tmp_path, caplog):
    folder = shutil.copytree(dinov2, tmp_path / "hub")
    (folder / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda name, file: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, file: folder / file)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda url: type("Metadata", (), {"size": 88e6}))
    interop.from_pretrained("owner/name")
    assert "Downloading owner/name from Hugging Face (88 MB, licence apache-2.0)" in caplog.text


def test_close_calls_are_scored_in_float32(photos, dinov2, monkeypatch):
    exact, find = [], features.Features._features

    def features_of(encoder, images, bfloat16):
        exact.extend([] if bfloat16 else images)
        return find(encoder, images, bfloat16)

    monkeypatch.setattr(features.Features, "_features", features_of)
    data = gn.load_dataset(photos, image_size=28)
    for lr, count in ((0.02, 0), (1e-6, len(data.test))):  # A head that has learnt nothing is unsure of them all.
        gn.fit("auto", data, backbone=str(dinov2), precision="bfloat16", **QUICK | {"lr": lr})
        assert len(exact) == count


def test_the_test_photos_choose_nothing(photos, resnet):
    data = gn.load_dataset(photos, image_size=28)
    spoilt = gn.Dataset(data.train, gn.Split(255 - data.test.inputs, data.test.labels[::-1]))
    first, second = (gn.fit("auto", each, backbone=str(resnet), steps=10) for each in (data, spoilt))
    assert_array_equal(first.parameters.vector, second.parameters.vector)


def test_cross_validation_holds_noise_down_harder_than_signal():
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    noise, recipe = rng.normal(size=(40, 30)), gn.load_recipe("head").with_keys({"steps": 20, "lr": 0.02})
    decays = []
    for X in (noise, noise + 3 * labels[:, None]):
        head, split = gn.Network([gn.Dense(2, init=0.0)], 30), gn.Split(X, labels)
        decays.append(head_training.HeadFitting(head, recipe, head.batch(X).source, labels, split, [0, 1]).best_decay())
    assert decays[0] >= 10 * decays[1]


@pytest.mark.parametrize("name", ["resnet", "dinov2"])
@pytest.mark.parametrize("keys", [{"unfreeze": 1}, {"unfreeze": 1, "flip": True}], ids=["kept", "augmented"])
def test_only_the_unfrozen_blocks_learn(photos, tmp_path, request, monkeypatch, name, keys):
    monkeypatch.setattr(head_training.HeadFitting, "best_decay", lambda self: 0.1)
    folder = request.getfixturevalue(name)
    model = gn.train(photos, out=tmp_path / "run", backbone=str(folder), steps=2, **keys).model
    before = assembled(blocks_of(interop.from_pretrained(folder).network), (28, 28, 3)).parameters
    matrices = [key for key in before if key[0] == "W" and key in model.parameters]
    changed = [key for key in matrices if not np.array_equal(before[key], model.parameters[key])]
    assert changed == matrices[-3 if name == "resnet" else -4 :]
    assert set(matrices) - set(changed) <= frozen_parameters(model.network)


def test_fixed_blocks_answer_as_the_network_did():
    block = gn.Residual(gn.Repeat(2, gn.Conv(2, padding=1), gn.BatchNorm(), gn.Dropout()))
    shared = gn.Shared("twice", gn.Conv(2, padding=1), gn.BatchNorm())
    network = gn.Network([gn.Repeat(2, block, gn.Tanh()), shared, shared, gn.Dense(3)], (5, 5, 2))
    X = np.random.default_rng(0).normal(1, 2, (6, 5, 5, 2))
    network.settle(X)
    fixed = assembled(blocks_of(network), network.input_shape)
    assert len(fixed.layers) == 5 and not fixed.statistics
    assert_allclose(fixed.outputs(X, step=1)[-1], network.outputs(X)[-1], atol=1e-4)


def test_an_earlier_run_is_a_backbone_for_new_classes_in_grey_at_another_size(photos, dinov2, tmp_path):
    first = gn.train(photos, out=tmp_path / "first", backbone=str(dinov2), **QUICK)
    rng, labels = np.random.default_rng(0), np.arange(30) % 3
    images = (rng.integers(0, 50, (30, 35, 42)) + 100 * labels[:, None, None]).astype(np.uint8)
    model = gn.fit("auto", data := gn.Dataset.from_arrays(images, labels), backbone=first, **QUICK)
    assert model.evaluate(data.test).accuracy == 1
    assert_array_equal(gn.fit("auto", data, backbone=first.head, **QUICK).parameters.vector, model.parameters.vector)
    with pytest.raises(gn.InputError, match=r"not a model\. Save it"):
        gn.train(data, backbone=first.model)


def test_the_training_time_counts_finding_the_features(photos, resnet, tmp_path, monkeypatch):
    images, find = [], features.Features._features
    monkeypatch.setattr(features.Features, "_features", lambda *given: images.extend(given[1]) or find(*given))
    monkeypatch.setattr("time.perf_counter", lambda: len(images))  # A clock that ticks once for each image.
    run = gn.train(photos, "head", out=tmp_path / "run", backbone=resnet, steps=2, threads=1)
    assert run.results["train_seconds"] == 30


@pytest.mark.parametrize("recipe", ["auto", "head"])
def test_a_stopped_run_resumes_as_the_unbroken_one(photos, resnet, tmp_path, recipe):
    def stop(run, trainer):
        yield next(iter(trainer))
        raise KeyboardInterrupt

    keys = {"recipe": recipe, "backbone": resnet, "steps": 5}
    with pytest.raises(KeyboardInterrupt):
        gn.train(photos, out=tmp_path / "stopped", watcher=stop, **keys)
    resumed = gn.train(photos, out=tmp_path / "stopped", resume=True, **keys)
    unbroken = gn.train(photos, out=tmp_path / "unbroken", **keys)
    assert_array_equal(resumed.model.parameters.vector, unbroken.model.parameters.vector)


@pytest.mark.parametrize("name", ["resnet", "dinov2"])
def test_the_whole_model_exports_to_onnx(photos, tmp_path, request, name):
    onnxruntime = pytest.importorskip("onnxruntime")
    run = gn.train(photos, out=tmp_path / "run", backbone=str(request.getfixturevalue(name)), **QUICK)
    interop.export(run.model, tmp_path / "model.onnx")
    images = run.dataset.test.inputs
    found, _ = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"inputs": images.astype(np.float32)})
    assert_allclose(found, run.model.probabilities(images), atol=1e-4)


def test_misuse_is_named(photos, resnet, tmp_path, digits):
    data, table = gn.load_dataset(photos, image_size=28), gn.Dataset.from_arrays(np.eye(10), np.arange(10) % 2)
    gn.fit([gn.Dense(3), gn.ReLU(), gn.Dense()], digits, steps=1).save(mlp := tmp_path / "mlp.safetensors")
    for dataset, keys, message in [
        (data, {"backbone": str(tmp_path / "mistyped")}, "does not exist"),
        (data, {"backbone": str(resnet), "unfreeze": 4}, "only 3 blocks"),
        (data, {"backbone": starting.NONE, "unfreeze": 1}, "unfreeze is for a backbone"),
        (table, {"backbone": str(resnet)}, "for labelled images or for text"),
        (gn.load_dataset(photos, image_size=30), {"backbone": str(mlp)}, "layers do not fit those of 30×30×3"),
    ]:
        with pytest.raises(gn.InputError, match=message):
            gn.fit("auto", dataset, **keys)
