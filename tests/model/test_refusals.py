"""What a model refuses to answer, and the look-alikes that it must answer."""

from dataclasses import dataclass

import numpy as np
import pytest

import glassnet as gn
from glassnet.analysis.importance import column_importance
from glassnet.compute import compiled
from glassnet.errors import DivergedError
from glassnet.studies.conditions import conditions
from glassnet.studies.scoring import outcomes


@pytest.fixture(scope="module")
def model(digits):
    return gn.fit([gn.Dense()], digits, steps=100, lr=0.01)


@pytest.fixture(scope="module")
def unit_model(digits):
    data = gn.Dataset.from_arrays(digits.train.inputs / 255, digits.train.labels)
    return gn.fit([gn.Dense()], data, steps=100, lr=0.01)


@dataclass(frozen=True)
class Root(gn.Layer):
    """NaN for a negative input."""

    @compiled
    def forward(self, X):
        return np.sqrt(X + 3)

    @compiled
    def backward(self, dY, Y):
        return dY / (2 * Y)


def rows_and_labels(task):
    X = np.random.default_rng(0).uniform(0, 1, (60, 3))
    return X, X[:, 0] if task == "regression" else (X[:, 0] > 0.5).astype(int)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("after", [[], [gn.ReLU()], [gn.Dense(4), gn.ReLU()], [gn.Tanh()], [gn.Sigmoid()]], ids=str)
def test_a_layer_that_gives_nan_is_named(task, after):
    X, y = rows_and_labels(task)
    model = gn.fit([Root(), *after, gn.Dense()], gn.Dataset.from_arrays(X, y), steps=2)
    X[41, 1] = -100
    calls = [model.predict, lambda X: model.evaluate(X, y)]
    if task == "classification":
        calls.append(model.probabilities)
    for call in calls:
        with pytest.raises(gn.InputError, match=r"Root\(\) gives a NaN.* row 41"):
            call(X)
    assert np.isnan(model.outputs(X)[0][41, 1])


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_an_overflow_is_no_answer(task):
    X, y = rows_and_labels(task)
    model = gn.fit([gn.Dense(2), gn.Dense()], gn.Dataset.from_arrays(X, y), steps=1)
    for sign in (1, -1):
        model.parameters["W1"][:], model.parameters["W2"][:] = 1e30, sign * 1e30
        with pytest.raises(gn.InputError, match="NaN or an infinity"):
            model.predict([2, 2, 2])


def test_nan_in_training_is_divergence():
    X, y = rows_and_labels("classification")
    with pytest.raises(DivergedError, match="test loss is not finite"):
        gn.fit([Root(), gn.Dense()], gn.Dataset.from_arrays(X, y, test=(X - 100, y)), steps=2)


@pytest.mark.parametrize("count", [1, 300])
def test_inverted_digits_are_refused_however_they_come(model, digits, tmp_path, count):
    inverted, labels = 255 - digits.test.inputs[:count], digits.test.labels[:count]
    np.save(tmp_path / "x.npy", inverted)
    np.savetxt(tmp_path / "x.csv", inverted.reshape(count, -1), "%d", ",")
    dim = inverted * 0.4
    for inputs in (inverted, dim, inverted.reshape(count, -1).tolist(), tmp_path / "x.npy", tmp_path / "x.csv"):
        with pytest.raises(gn.InputError, match="light ground"):
            model.predict(inputs)
    with pytest.raises(gn.InputError, match="light ground"):
        gn.predict_all(model, tmp_path / "x.npy")
    for under in (None, gn.Noise(10), gn.FGSM(0.1)):
        with pytest.raises(gn.InputError, match="light ground"):
            model.evaluate(inverted, labels, under=under)


def test_a_model_never_refuses_its_own_data_set(digits):
    images = digits.train.inputs.copy()
    images[1] = 255 - images[1]
    model = gn.fit([gn.Dense()], gn.Dataset(gn.Split(images, digits.train.labels), digits.test), steps=1)
    assert len(model.predict(images[1])) == 1


STRESSES = [each(level) for each in gn.battery.BATTERY for level in (1, 4, 5)] + [
    gn.Noise(100),
    gn.FGSM(1),
    gn.PGD(1, 3),
]


@pytest.mark.parametrize("stress", STRESSES, ids=str)
def test_corruptions_and_attacks_are_answered(model, digits, stress):
    test = digits.test[:40]
    stressed = model.stressed(test, stress)
    one_by_one = np.concatenate([model.predict(image) for image in stressed.inputs])
    accuracy = np.mean(one_by_one == test.labels)
    assert model.evaluate(test, under=stress).accuracy == accuracy
    assert model.evaluate(stressed.inputs, test.labels).accuracy == accuracy
    assert model.evaluate(stressed, under=gn.FGSM(0.01)).accuracy <= accuracy


@pytest.mark.parametrize("deviation", [0.05, 0.3, 0.5, 1])
def test_unclipped_noise_is_answered(model, unit_model, digits, deviation):
    noisy = digits.test.inputs / 255 + np.random.default_rng(0).normal(0, deviation, digits.test.inputs.shape)
    for each, images in ((unit_model, noisy), (model, noisy * 255)):
        assert each.evaluate(images, digits.test.labels).accuracy > 0.3
        assert [each.predict(image)[0] for image in images[:50]] == each.predict(images[:50]).tolist()
    with pytest.raises(gn.InputError, match="scale of 0 to 255"):
        model.predict(noisy)


@pytest.mark.parametrize(("mean", "deviation"), [(0.5, 0.5), (0.1307, 0.3081), (0, 1 / 255)])
def test_other_normalisations_are_refused(unit_model, digits, mean, deviation):
    images = (digits.test.inputs / 255 - mean) / deviation
    for inputs in (images, *images[:50]):
        with pytest.raises(gn.InputError, match="scale of 0 to 1"):
            unit_model.predict(inputs)


def test_importance_and_studies_notice_outputs_that_are_not_finite():
    inputs = np.random.default_rng(0).normal(size=(50, 3))
    data = gn.Dataset.from_arrays(inputs, inputs[:, 0] > 0)
    model = gn.Model(gn.Network([gn.Dense(2), gn.Exp()], 3), data.classes, data.encoder)
    model.parameters["b1"] = [1000, 1000]
    for measure in (lambda: column_importance(model, data.test), lambda: outcomes(model, data, conditions({}), "")):
        with pytest.raises(gn.InputError, match=r"Exp\(\) gives a NaN or an infinity"):
            measure()
