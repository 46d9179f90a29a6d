import json
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from numpy.testing import assert_array_equal

import glassnet as gn
from glassnet.model.registry import describe, parse

NAMES = np.array(["<script>", "=1+1", "$x$", "百", "50%", "a b", "g", "h", "i", "j"])


@pytest.fixture(scope="module")
def named(digits):
    return gn.Dataset.from_arrays(
        digits.train.inputs, NAMES[digits.train.labels], (digits.test.inputs, NAMES[digits.test.labels])
    )


@pytest.fixture(scope="module")
def model(named):
    return gn.fit([gn.Dense(30), gn.LeakyReLU(0.2), gn.Dropout(0.1), gn.Dense()], named, steps=150, lr=0.01)


def test_scores_agree_with_plain_numpy(model, named):
    W1, b1, W2, b2 = model.parameters.values()
    H = named.test.inputs.reshape(300, -1) / 255 @ W1 + b1
    Z = np.maximum(H, 0.2 * H) @ W2 + b2
    predicted, result = model.classes[Z.argmax(axis=1)], model.evaluate(named.test)
    assert_array_equal(model.predict(named.test.inputs), predicted)
    assert result.accuracy == (predicted == named.test.labels).mean() > 0.8
    assert result.loss == pytest.approx(gn.cross_entropy(gn.softmax(Z), result.true), rel=1e-5)
    counts = [
        [((named.test.labels == true) & (predicted == said)).sum() for said in model.classes] for true in model.classes
    ]
    assert_array_equal(result.confusion, counts)


@pytest.mark.parametrize("shape", [(784,), (28, 28), (28, 28, 1), (1, 28, 28), (1, 784), (1, 1, 28, 28)])
def test_one_image_in_any_of_its_shapes(model, named, shape):
    assert_array_equal(
        model.probabilities(named.test.inputs[5].reshape(shape)), model.probabilities(named.test.inputs)[5:6]
    )


@pytest.mark.parametrize("shape", [(14, 56), (28, 28, 3), (783,), (2, 28, 27), ()])
def test_another_shape_is_refused(model, shape):
    with pytest.raises(gn.InputError, match=r"\(28, 28\)") as raised:
        model.predict(np.zeros(shape))
    assert str(shape) in str(raised.value)


def test_pixels_on_another_scale_are_refused(model, digits):
    images = digits.test.inputs
    assert_array_equal(model.predict(images.astype(float)), model.predict(images))
    with pytest.raises(gn.InputError, match="scale of 0 to 255"):
        model.predict(images / 255)
    for shape in [(300, 28, 28), (300, 784)]:
        unit = gn.fit([gn.Dense()], gn.Dataset.from_arrays(images.reshape(shape) / 255, digits.test.labels), steps=1)
        with pytest.raises(gn.InputError, match="scale of 0 to 1"):
            unit.predict(images.reshape(shape))


def test_a_saved_model_is_whole(model, named, tmp_path):
    model.save(tmp_path / "m.safetensors")
    for other in (gn.load(tmp_path / "m.safetensors"), pickle.loads(pickle.dumps(model))):
        assert (other.network.layers, other.classes.tolist()) == (model.network.layers, sorted(NAMES))
        assert_array_equal(other.probabilities(named.test.inputs), model.probabilities(named.test.inputs))
        assert_array_equal(other.start["W1"], model.start["W1"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99, from a newer glassnet"),
        ({"layers": ["os.system('true')"]}, "Unknown layer"),
        ({"layers": ["Dense(__import__('os'))"]}, "plain values"),
        ({"layers": ["Dense(10)"]}, "W1 has the shape"),
        ({"task": ["classification", {"classes": [1]}]}, "1 classes"),
        ({"task": ["guessing", {}]}, "damaged"),
        ({"encoder": ["scaling", None]}, "damaged"),
    ],
)
def test_an_altered_file_is_refused(model, tmp_path, change, message):
    model.save(path := tmp_path / "m.safetensors")
    with safetensors.safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["glassnet"])
    path.write_bytes(
        safetensors.numpy.save(
            safetensors.numpy.load(path.read_bytes()), {"glassnet": json.dumps(description | change)}
        )
    )
    with pytest.raises(gn.InputError, match=message):
        gn.load(path)


def test_a_pickle_is_never_loaded(model, tmp_path):
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(model))
    with pytest.raises(gn.InputError, match="Pickles are never loaded"):
        gn.load(tmp_path / "m.pkl")


@dataclass(frozen=True)
class ReLU(gn.Layer):
    """Not the built-in one."""

    top: float = 6.0

    def forward(self, X):
        return X.clip(0, self.top)


def test_ones_own_layer_needs_its_code_and_is_never_taken_for_a_built_in_one(tmp_path):
    gn.Model(gn.Network([ReLU(np.float32(2)), gn.Dense(2), gn.ReLU()], 3), [0, 1]).save(tmp_path / "m")
    with pytest.raises(gn.InputError, match="plugins="):
        gn.load(tmp_path / "m")
    assert gn.load(tmp_path / "m", plugins=[ReLU]).network.layers == (ReLU(2.0), gn.Dense(2), gn.ReLU())


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_any_text_gives_a_layer_or_a_refusal():
    rng, pieces, made = (
        np.random.default_rng(0),
        ["(", ")", "3", "-1", ",", "init=", "'he'", "units=", "*", "[", "{}", "\0"],
        0,
    )
    for _ in range(3000):
        text = "dense(" + "".join(rng.choice(pieces, rng.integers(4))) + ")"
        try:
            layer = parse(text, gn.Layer)
        except gn.InputError:
            continue
        assert parse(describe(layer), gn.Layer) == layer
        made += 1
    assert 100 < made < 3000


def test_standardised_pixels_are_not_taken_for_plain_ones(model, digits):
    images, labels = digits.test.inputs, digits.test.labels
    standardised = (images / 255 - 0.13) / 0.31
    with pytest.raises(gn.InputError, match=r"from -0\.4194 to 2\.8"):
        model.predict(standardised)
    with pytest.raises(gn.InputError, match="from 0 to 255"):
        gn.fit([gn.Dense()], gn.Dataset.from_arrays(standardised, labels), steps=1).predict(images)
