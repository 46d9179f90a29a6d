import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassnet as gn
from glassnet.data.scaling import Scaling

LAYERS = [gn.SoftStep(), gn.AvgPool(), gn.Dense(40, "ibp"), gn.BatchNorm(), gn.ReLU(), gn.Dense(init="ibp")]


def model_of(layers, shape=(2, 2), **parameters):
    network = gn.Network(layers, shape)
    network.parameters.update(parameters)
    return gn.Model(network, np.arange(network.output_size), Scaling(1, is_pixels=True))


@pytest.fixture(scope="module")
def hardened(digits):
    return gn.fit(LAYERS, digits, steps=200, lr=0.01, certified=0.15)


def test_no_attack_breaks_a_certified_sample(hardened, digits, monkeypatch):
    monkeypatch.setattr("glassnet.perturb.attacks.QUERIES", 300)
    test = digits.test[:90]
    is_certified = gn.certify(hardened, test, 0.3)
    assert is_certified.mean() > 0.3
    for attack in (gn.FGSM(0.3), gn.PGD(0.3), gn.AutoAttack(0.3)):
        stands = hardened.predict(hardened.stressed(test, attack).inputs) == test.labels
        assert stands[is_certified].all() and stands.mean() < hardened.evaluate(test).accuracy


def test_training_on_bounds_certifies_more_and_with_no_epsilon_all_that_is_right(hardened, digits):
    plain = gn.fit(LAYERS, digits, steps=200, lr=0.01)
    assert gn.certify(hardened, digits.test, 0.3).mean() > gn.certify(plain, digits.test, 0.3).mean() + 0.2
    assert_array_equal(gn.certify(hardened, digits.test, 0), hardened.predict(digits.test.inputs) == digits.test.labels)


@pytest.mark.parametrize("ending", [[], [gn.Identity()]])
def test_a_linear_model_is_certified_up_to_its_true_limit(ending):
    # The margin is 1 − 3ε, as the black pixel can fall no further.
    model = model_of([gn.Dense(2), *ending], W1=[[1, 0], [1, 0], [-1, 0], [1, 0]], b1=[0.5, 0])
    samples = gn.Split([[[0.5, 0.5], [0.5, 0]]], [0])
    assert [gn.certify(model, samples, epsilon)[0] for epsilon in (0.333, 0.334)] == [True, False]


def test_a_margin_that_float32_rounds_away_is_not_certified():
    model = model_of([gn.Dense(2)], W1=[[0, 1e-3], [0, 0], [0, 0], [0, 0]], b1=[1e6, 1e6])
    samples = gn.Split(np.full((1, 2, 2), 0.5), [1])
    assert model.predict(samples.inputs) == 0 and not gn.certify(model, samples, 0.1)


class Wave(gn.ReLU):
    def forward(self, X):
        return np.sin(X)


class Negated(gn.Layer):
    def forward(self, X):
        return -X

    def bounds(self, X):
        return gn.Interval(-np.asarray(X.upper), -np.asarray(X.lower))


def test_your_own_layer_needs_bounds_of_its_own():
    samples, parameters = gn.Split(np.full((1, 2, 2), 0.5), [1]), {"W1": [[1, 0]] * 4, "b1": [1, 0]}
    with pytest.raises(gn.InputError, match=r"Wave.* has no bounds"):  # ReLU's would be wrong for it.
        gn.certify(model_of([Wave(), gn.Dense(2)]), samples, 0.1)
    model = model_of([Negated(), gn.Dense(2)], **parameters)
    assert [gn.certify(model, samples, epsilon)[0] for epsilon in (0.24, 0.26)] == [True, False]


def test_other_tasks_are_refused(digits):
    data = gn.Dataset.from_arrays(digits.test.inputs, np.linspace(0, 1, 300), task="regression")
    with pytest.raises(gn.InputError, match="Training on bounds needs classes"):
        gn.fit([gn.Dense()], data, certified=0.1)
    with pytest.raises(gn.InputError, match="Certification needs classes"):
        gn.certify(gn.fit([gn.Dense()], data, steps=1), data.test, 0.1)
