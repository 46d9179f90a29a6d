from dataclasses import dataclass

import numpy as np
import pytest

import glassnet as gn
from glassnet.nn import built_in


@pytest.mark.parametrize("subject", [*built_in.LAYERS, *built_in.LOSSES], ids=repr)
def test_all_that_is_built_in_passes(subject):
    check = gn.check_gradients(subject)
    assert check.errors and max(check.errors.values()) < 1e-7


def test_the_list_holds_every_public_layer():
    public = [getattr(gn, name) for name in gn.__all__]
    layers = {each for each in public if isinstance(each, type) and issubclass(each, gn.Layer)}
    assert layers - {gn.Layer} == set(map(type, built_in.LAYERS))


def test_a_right_layer_passes_on_its_kink():
    assert gn.check_gradients(gn.ReLU(), np.zeros((4, 5))).passed
    network = gn.Network([gn.Dense(4), gn.ReLU(), gn.Dropout(0.2), gn.Dense(3)], 5)
    assert gn.check_gradients(network, np.zeros((4, 5)), [0, 1, 2, 0]).passed


class MeanForSum(gn.Dense):
    def gradients(self, X, dY):
        return {"W": X.T @ dY, "b": dY.mean(axis=0)}


class NoTranspose(gn.Dense):
    def backward(self, dY, W):
        return dY @ W


class CompiledNoTranspose(gn.Dense):
    @gn.compiled
    def backward(self, dY, W):
        return dY @ W


class Misshapen(gn.Dense):
    def backward(self, X, dY):
        return dY * X


class OnlyForward(gn.Layer):
    def forward(self, X):
        return X


class SlightlyOff(gn.Tanh):
    def backward(self, Y, dY):
        return dY * (1.001 - Y**2)


class NotANumber(gn.Tanh):
    def backward(self, dY):
        return dY * np.nan


class LeaksBelowZero(gn.ReLU):
    def backward(self, dY):
        return dY


class Halved(gn.CrossEntropy):
    def backward(self, Z, T):
        return (gn.softmax(Z) - T) / 2


class Turned(gn.Dense):
    def gradients(self, X, dY):
        return {"W": dY.T @ X, "b": dY.sum(axis=0)}


class Downhill(gn.CrossEntropy):
    def backward(self, Z, T):
        return T - gn.softmax(Z)


@pytest.mark.parametrize(
    ("subject", "wrong", "hint"),
    [
        (MeanForSum(3), "b", "too small by the batch size"),
        (NoTranspose(7), "X", "each transpose"),
        (NoTranspose(3), "X", "transpose missing"),
        (CompiledNoTranspose(3), "X", "transpose missing"),
        (Misshapen(3), "X", "could not be broadcast"),
        (OnlyForward(), "X", "OnlyForward has no backward"),
        (Turned(7), "W", "is the transpose"),
        (Turned(3), "Wb", "That is its transpose"),
        (SlightlyOff(), "X", "differs"),
        (NotANumber(), "X", "not finite"),
        (LeaksBelowZero(), "X", "should be 0"),
        (Halved(), "Z", "0.5 times"),
        (Downhill(), "Z", "wrong sign"),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_a_wrong_gradient_fails_by_name_with_a_hint(subject, wrong, hint):
    check = gn.check_gradients(subject)
    assert check.wrong == list(wrong)
    assert type(subject).__name__ in repr(check) and "FAIL" in repr(check) and hint in repr(check)
    assert "object at" not in repr(check)


@pytest.mark.parametrize(
    ("equations", "message"),
    [
        ({"forward": lambda self, x: x}, "'x'.*X"),
        ({"forward": lambda self, X: X.T, "backward": lambda self, dY: dY}, r"shape \(5, 7\), not \(7, 5\)"),
        ({"forward": lambda self, X: None, "backward": lambda self, dY: dY}, "returns nothing"),
    ],
)
def test_a_badly_written_layer_is_explained(equations, message):
    with pytest.raises(gn.InputError, match=message):
        gn.check_gradients(type("Mine", (gn.Layer,), equations)())


@dataclass(frozen=True)
class Gated(gn.Layer):
    """Each parameter's gradient depends on the other parameter."""

    def initial_parameters(self, input_shape, rng):
        return {"a": rng.normal(size=input_shape), "c": rng.normal(size=input_shape)}

    @gn.compiled
    def forward(self, X, a, c):
        return a * c * X

    @gn.compiled
    def backward(self, dY, a, c):
        return a * c * dY

    @gn.compiled
    def gradients(self, X, dY, a, c):
        return {"a": c * (X * dY).sum(axis=0), "c": a * (X * dY).sum(axis=0)}


def test_a_compiled_layer_of_ones_own_is_updated_from_the_old_parameters():
    assert gn.check_gradients(Gated()).passed
    X, T = np.random.default_rng(0).uniform(-1, 1, size=(8, 3)), np.arange(8) % 3
    data = gn.Dataset.from_arrays((X - X.mean(axis=0)) / X.std(axis=0), T, test=(X, T))
    network = gn.Network([Gated()], 3)
    expected = {name: network.parameters[name] - each for name, each in network.gradients(data.train.inputs, T).items()}
    gn.fit(network, data, optimizer=gn.SGD(1), steps=1)
    for name, value in expected.items():
        np.testing.assert_allclose(network.parameters[name], value, atol=1e-6)
