"""ONNX Runtime is the oracle."""

import json
import sys
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.data.scaling import Scaling
from glassnet.interop import export
from glassnet.nn import built_in

IMAGES = np.random.default_rng(0).integers(256, size=(7, 9, 8, 3), dtype=np.uint8)

onnxruntime = pytest.importorskip("onnxruntime", reason="ONNX Runtime has no wheel for this Python yet.")


@pytest.fixture
def exported(tmp_path):
    def run(model, **inputs):
        export(model, path := tmp_path / "model.onnx")
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        names = [each.name for each in session.get_outputs()]
        facts = {name: json.loads(text) for name, text in session.get_modelmeta().custom_metadata_map.items()}
        return dict(zip(names, session.run(None, inputs), strict=True)) | facts

    return run


def model_of(layers, shape=IMAGES.shape[1:], classes=("cat", "犬", "<b>"), **options):
    network, rng = gn.Network(layers, shape, **options), np.random.default_rng(1)
    for array in network.parameters.values():
        array += rng.normal(0, 0.1, array.shape)
    for array in network.statistics.values():
        array += rng.uniform(0, 1, array.shape)
    return gn.Model(network, np.array(classes), Scaling(255, is_pixels=True))


@pytest.mark.parametrize("layer", [each for each in built_in.LAYERS if each.takes != "tokens"], ids=repr)
def test_every_built_in_layer(layer, exported):
    before = [gn.Conv(4, init=0.1), *[gn.Reshape((-1, 12))] * (layer.takes == "sequences")]
    model = model_of([*before, layer, gn.Dense(3, init=0.01)])
    found = exported(model, inputs=IMAGES.astype(np.float32))
    assert_allclose(found["probabilities"], model.probabilities(IMAGES), atol=1e-5)
    assert_array_equal(found["labels"], model.predict(IMAGES))
    assert found["classes"] == ["cat", "犬", "<b>"] and found["scale"] == 255


@pytest.mark.parametrize(
    ("layers", "options"),
    [
        ([gn.Dropout(), gn.Dense(5), gn.BatchNorm(), gn.LeakyReLU(0.3), gn.Dense(3)], {"classes": [3, 7, 9]}),
        ([gn.Conv(2, padding="same"), gn.MaxPool((3, 2)), gn.Dense(2)], {"classes": [False, True]}),
        ([gn.Conv(3, size=(9, 8))], {"classes": [0.5, 1.5, 2.5]}),
        ([gn.Dense(3)], {"loss": gn.BinaryCrossEntropy(), "dtype": np.float64}),
    ],
)
@pytest.mark.parametrize("count", [1, 7])
def test_grey_images_in_any_batch(layers, options, count, exported):
    model, images = model_of(layers, (9, 8), **options), IMAGES[:count, :, :, 0]
    found = exported(model, inputs=images.astype(np.float32))
    assert_allclose(found["probabilities"], model.probabilities(images), atol=1e-5)
    assert_array_equal(found["labels"], model.predict(images))


def test_tokens_and_the_layers_after_them(exported):
    layers = [gn.Embedding(9, 6, init=1), gn.BatchNorm(), gn.LayerNorm(), gn.Linear(4), gn.Dense(3)]
    model, tokens = gn.Model(gn.Network(layers, 5), range(3)), IMAGES[:, 0, :5, 0] % 9
    found = exported(model, inputs=tokens.astype(np.float32))
    assert_allclose(found["probabilities"], model.probabilities(tokens), atol=1e-5)


def test_the_versions_are_fixed(tmp_path):
    export(model_of([gn.Dense(3)]), tmp_path / "model.onnx")
    written = onnx.load(tmp_path / "model.onnx")
    assert (written.ir_version, [each.version for each in written.opset_import]) == (7, [13])


@pytest.mark.filterwarnings("ignore:Not seen in training")
@pytest.mark.parametrize(("label", "other"), [("kind", "price"), ("price", "kind")])
def test_a_table_with_gaps_and_categories(label, other, frame, exported):
    table = frame.drop(columns=other)
    model = gn.fit("mlp", gn.load_dataset(table, label=label, columns={"fixed": "number"}), steps=50)
    table = table.assign(town=["new", *table.town[1:]], fixed=4.0)
    numbers = ["small", "time", "fixed"]
    found = exported(model, inputs=table[numbers].to_numpy(), categories=table[["town"]].to_numpy(object))
    assert found["numbers"] == numbers and list(found["categories"]) == ["town"]
    if model.task.name == "regression":
        assert_allclose(found["values"], model.predict(table), atol=1e-3)
    else:
        assert_allclose(found["probabilities"], model.probabilities(table), atol=1e-5)


def test_true_is_true_in_any_case(frame, exported):
    table = frame[["small", "kind"]].assign(member=np.resize(["True", "FALSE", "false"], len(frame)))
    model = gn.fit("mlp", gn.load_dataset(table, label="kind"), steps=50)
    found = exported(model, inputs=table[["small"]].to_numpy(), categories=table[["member"]].to_numpy(object))
    assert_allclose(found["probabilities"], model.probabilities(table), atol=1e-5)


@dataclass(frozen=True)
class Doubled(gn.ReLU):
    def forward(self, X):
        return 2 * X


class Chain(gn.Sequential):
    pass


def test_nested_and_shared_layers(exported):
    block = gn.Residual(gn.Conv(3, padding="same", init=0.1), gn.BatchNorm(), gn.Residual(gn.ReLU()))
    tied = gn.Residual(gn.Shared("tied", gn.Dense(3), gn.Tanh()))
    model = model_of([block, gn.Sequential(gn.MaxPool(), gn.Dense(3, init=0.01)), tied, tied])
    with gn.eager():
        expected = model.probabilities(IMAGES)
    assert_allclose(exported(model, inputs=IMAGES.astype(np.float32))["probabilities"], expected, atol=1e-5)


class Sharpened(gn.CrossEntropy):
    def prediction(self, Z):
        return super().prediction(2 * Z)


def test_what_cannot_be_exported_is_named(tmp_path):
    broken = model_of([gn.Dense(3)])
    broken.parameters["b1"][0] = np.nan
    for model, name, message in [
        (model_of([Doubled(), gn.Dense(3)]), "a.onnx", r"Layer 1, Doubled"),
        (model_of([gn.Dense(3), gn.Residual(gn.Tanh(), Doubled())]), "a.onnx", r"Layer 3, Doubled"),
        (model_of([Chain(gn.Dense(3))]), "a.onnx", r"Layer 2, Chain"),
        (model_of([gn.Dense(3)], loss=Sharpened()), "a.onnx", "Sharpened"),
        (broken, "a.onnx", "b1"),
        (model_of([gn.Dense(3)]), "a.pt", r"\.onnx or \.npz"),
    ]:
        with pytest.raises(gn.InputError, match=message):
            export(model, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(gn.InputError, match="pip install onnx"):
        export(model_of([gn.Dense(3)]), tmp_path / "model.onnx")
