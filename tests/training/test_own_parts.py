"""Layers and optimizers as users first write them."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassnet as gn


class KeepsItsMask(gn.Layer):
    def forward(self, X):
        self.mask = X > 0
        return X * self.mask

    def backward(self, dY):
        return dY * self.mask


class Capped(gn.LeakyReLU):
    def __init__(self, slope=0.1, cap=6.0):
        super().__init__(slope)
        self.cap = cap


class Slow(gn.SGD):
    lr = 0.001


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"activation": KeepsItsMask()}, "sets self.mask"),
        ({"activation": Capped(cap=0.3)}, "settings that would not be saved"),
        ({"optimizer": Slow()}, "Slow.lr would be ignored"),
        ({"activation": "softmax"}, "The loss applies it"),
        ({"activation": gn.BatchNorm(), "batch_size": 1}, "batch_size of 1"),
    ],
)
def test_what_would_go_wrong_is_refused_before_an_earlier_run_is_touched(digits, tmp_path, keys, message):
    before = (gn.train(digits, out=tmp_path, steps=1).folder / "model.safetensors").read_bytes()
    with pytest.raises(gn.InputError, match=message):
        gn.train(digits, out=tmp_path, overwrite=True, steps=1, **keys)
    assert (tmp_path / "model.safetensors").read_bytes() == before


@dataclass(frozen=True)
class PReLU(gn.Layer):
    def initial_parameters(self, input_shape, rng):
        return {"a": np.array(0.25)}

    def forward(self, X, a):
        return np.where(X > 0, X, a * X)

    def backward(self, X, dY, a):
        return np.where(X > 0, dY, a * dY)

    def gradients(self, X, dY):
        return {"a": (dY * np.minimum(X, 0)).sum()}


def test_a_parameter_may_be_one_number(digits, tmp_path):
    assert gn.check_gradients(PReLU()).passed
    model = gn.train(digits, out=tmp_path, activation=PReLU(), hidden=10, steps=20, plugins=[PReLU]).model
    assert model.parameters["a2"].shape == () and 0 < abs(model.parameters["a2"] - 0.25) < 0.2


class Lasso(gn.SGD):
    def decay(self, W, dW):
        return W, dW + self.weight_decay * np.sign(W)


class Clipped(gn.CrossEntropy):
    def smoothed(self, T):
        return T if T.max() <= 1 else T / T.max()


def test_what_cannot_be_compiled_runs_as_numpy(digits):
    def weights(**keys):
        return gn.fit([gn.Dense()], digits, steps=3, **keys).parameters["W1"]

    plain = weights(optimizer=gn.SGD())
    with pytest.warns(UserWarning, match="runs as plain NumPy.*values"):
        assert weights(optimizer=gn.SGD(), loss=Clipped()) == pytest.approx(plain, abs=1e-6)
    blank_corner = weights(optimizer=Lasso(weight_decay=1e-3))[0]
    assert blank_corner == pytest.approx(plain[0] - 3e-4 * np.sign(plain[0]), abs=1e-6)


def test_assigning_all_the_parameters_takes_effect():
    network = gn.Network([gn.Dense(3)], 2)
    saved, before = network.parameters.copy(), network.probabilities([1, 2])
    network.parameters["W1"] *= 5
    network.parameters = saved
    assert_array_equal(network.probabilities([1, 2]), before)


def test_a_run_opens_its_own_model_with_the_layers_that_it_was_given(digits, tmp_path):
    class Doubled(gn.Layer):
        def forward(self, X):
            return 2 * X

        def backward(self, dY):
            return 2 * dY

    run = gn.train(
        digits, "relu-100", out=tmp_path, layers=[gn.Sequential(gn.Dense(4), Doubled()), gn.Dense()], steps=1
    )
    assert type(run.model.network.bound_layers[1].layer) is Doubled
