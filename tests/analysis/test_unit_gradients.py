import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.analysis.maximisation import maximising_inputs
from glassnet.analysis.similarity import centred_gram
from glassnet.analysis.unit_gradients import unit_gradients
from glassnet.data.scaling import Scaling


@pytest.mark.parametrize("position", [0, 2, 3, 4, 7, -1])
def test_any_units_gradient_matches_finite_differences(position):
    block = gn.Residual(gn.Conv(3, size=3, padding=1), gn.Tanh())
    layers = [gn.Conv(3, size=3), gn.Tanh(), block, gn.Flatten(), gn.Dense(4), gn.Tanh(), gn.Dense(2)]
    model = gn.Model(gn.Network(layers, (5, 5, 1), dtype=np.float64), [0, 1], Scaling(1.0))
    images, steps = np.random.default_rng(0).uniform(0.1, 0.9, (2, 25)), 1e-6 * np.eye(25)

    def unit(rows):
        return model.output(rows, position)[..., 1].reshape(len(rows), -1).mean(axis=1)

    with gn.eager():
        expected = [(unit(image + steps) - unit(image - steps)) / 2e-6 for image in images]
    with gn.eager(position != 2):  # Compiling one is enough.
        assert_allclose(unit_gradients(model, images, position, 1).reshape(2, 25), expected, atol=1e-7)


def test_ascent_finds_the_patch_that_a_unit_weighs():
    model = gn.Model(gn.Network([gn.Flatten(), gn.Dense(2, init=0.0)], (12, 12)), [0, 1], Scaling(255.0))
    patch = np.zeros((12, 12), bool)
    patch[2:7, 3:9] = True
    model.parameters["W1"][:] = np.where(patch, 1, -1).reshape(-1, 1) * [1, -1]
    first, second = maximising_inputs(model, -1, [0, 1])
    assert ((first > 127.5) == patch).mean() > 0.97 and ((second < 127.5) == patch).mean() > 0.97
    assert 0 <= first.min() < 20 and 235 < first.max() <= 255.01
    with pytest.raises(gn.InputError, match="from 0 to 1, so it has no 2"):
        maximising_inputs(model, -1, [2])


def test_cka_is_the_unbiased_hsic_normalised():
    def hsic(A, B):
        n, (K, L) = len(A), (each @ each.T * (1 - np.eye(len(A))) for each in (A, B))
        return np.trace(K @ L) + K.sum() * L.sum() / (n - 1) / (n - 2) - 2 * (K @ L).sum() / (n - 2)

    rng = np.random.default_rng(0)
    X, wide, other = rng.normal(size=(60, 5)), rng.normal(size=(60, 900)), rng.normal(size=(60, 900))
    Y, rotation = np.tanh(X @ rng.normal(size=(5, 8))), np.linalg.qr(rng.normal(size=(5, 5)))[0]
    assert centred_gram(X) @ centred_gram(Y) == pytest.approx(hsic(X, Y) / np.sqrt(hsic(X, X) * hsic(Y, Y)), 1e-5)
    assert centred_gram(X) @ centred_gram(7 * X @ rotation + 3) == pytest.approx(1, 1e-5)
    assert abs(centred_gram(wide) @ centred_gram(other)) < 0.1
    assert np.isnan(centred_gram(np.ones((9, 3)))).all()
