import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn

rng = np.random.default_rng(0)
X, T = rng.normal(size=(6, 5)), np.array([0, 1, 2, 2, 1, 0])


def small(*middle, **options):
    return gn.Network([gn.Dense(4), *(middle or [gn.Tanh()]), gn.Dense(3)], 5, **options)


def test_a_pass_worked_out_on_paper():
    network = gn.Network([gn.Dense(2), gn.ReLU(), gn.Dense(2)], 2)
    network.parameters.update({"W1": [[1, -1], [2, 0]], "b1": [0, 0.5], "W2": [[1, 1], [3, 4]], "b2": [0, 0]})
    assert [each.tolist() for each in network.outputs([1, 2])] == [[[5, -0.5]], [[5, 0]], [[5, 5]]]
    assert network.loss([1, 2], 0) == pytest.approx(np.log(2))
    gradients = network.gradients([1, 2], 0)
    assert list(gradients) == ["W1", "b1", "W2", "b2"]
    assert_allclose(gradients["W2"], [[-2.5, 2.5], [0, 0]], atol=1e-6)
    assert_allclose(gradients["W1"], 0, atol=1e-6)


@pytest.mark.parametrize("loss", [gn.CrossEntropy(), gn.SquaredError(), gn.CrossEntropy(0.2)])
@pytest.mark.parametrize("step", [None, 3])
def test_backpropagation_agrees_with_numerical_gradients(loss, step):
    network, weights = small(gn.Sigmoid(), gn.Dropout(0.3), loss=loss), np.arange(6)
    numerical = network.numerical_gradients(X, T, weights, step)
    for name, gradient in network.gradients(X, np.eye(3)[T], weights, step).items():
        assert np.abs(gradient).max() > 1e-4
        assert_allclose(gradient, numerical[name], atol=1e-6)


def test_a_classifiers_squared_error_is_taken_on_its_softmax():
    network = small(loss=gn.SquaredError())
    assert network.loss(X, T) == pytest.approx(gn.squared_error(gn.softmax(network.outputs(X)[-1]), T))


@pytest.mark.parametrize("loss", [gn.CrossEntropy(), gn.SquaredError()])
def test_huge_logits_stay_finite(loss):
    network = gn.Network([gn.Identity()], 3, loss)
    logits = [[1e4, -1e4, 0]]
    assert network.loss(logits, [1]) == pytest.approx(2e4 if loss == gn.CrossEntropy() else 1)
    assert np.isfinite(network.input_gradient(logits, [1])).all()
    assert gn.Network([gn.Sigmoid()], 2).outputs([-1000, 1000])[0].tolist() == [[0, 1]]


def test_sample_weights():
    network = small()
    assert network.loss(X[:2], T[:2], [2, 1]) == pytest.approx(network.loss(X[[0, 0, 1]], T[[0, 0, 1]]))
    assert network.loss(X, T, np.zeros(6)) == 0
    assert not network.gradients(X, T, np.zeros(6))["W1"].any()
    assert network.loss(X, T) == pytest.approx(network.loss(X, T, np.ones(6)))


@pytest.mark.parametrize(("init", "deviation"), [(0.1, 0.1), ("xavier", 0.05), ("he", 0.05 * 2**0.5)])
def test_initial_weights(init, deviation):
    parameters = gn.Network([gn.Dense(200, init)], 400).parameters
    assert parameters["W1"].std() == pytest.approx(deviation, rel=0.02)
    assert not parameters["b1"].any()


def test_dropout_acts_only_in_training_and_keeps_the_mean():
    network, ones = gn.Network([gn.Dropout(0.25)], 500), np.ones((200, 500))
    assert_array_equal(network.outputs(ones)[0], ones)
    dropped = network.outputs(ones, step=1)[0]
    assert ((dropped == 0).mean(), dropped.mean()) == pytest.approx((0.25, 1), abs=0.01)
    assert_array_equal(dropped, network.outputs(ones, step=1)[0])
    assert not np.array_equal(dropped, network.outputs(ones, step=2)[0])


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda network: pickle.loads(pickle.dumps(network)), gn.Network.copy]
)
def test_a_copy_has_live_parameters_of_its_own(duplicate):
    network = small()
    before = network.outputs(X)[-1]
    other = duplicate(network)
    other.parameters["b2"] += 1
    assert_allclose(other.outputs(X)[-1], before + 1, atol=1e-6)
    assert_array_equal(network.outputs(X)[-1], before)


def test_workspaces_do_not_keep_a_network_alive():
    network = small()
    network.gradients(X, T)
    reference = weakref.ref(network)
    del network
    gc.collect()
    assert reference() is None


def test_odd_arrays_give_the_same_answer_and_are_unchanged():
    network, frozen = small(), X.copy()
    frozen.flags.writeable = False
    for odd in (frozen, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X.astype(">f8"), X.tolist()):
        assert_array_equal(network.probabilities(odd), network.probabilities(X))
        assert_array_equal(odd, X)


@pytest.mark.parametrize("count", [1, 2, 1000])
def test_skipping_zeros_does_not_hide_a_nan_in_the_weights(count):
    network = gn.Network([gn.Dense(100), gn.ReLU(), gn.Dense(3)], 300)
    network.parameters["W1"][7, 3] = np.nan
    with pytest.raises(gn.InputError, match="W1"):
        network.probabilities(np.zeros((count, 300)))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_bad_numbers_are_refused_with_their_place(bad):
    inputs = X.copy()
    inputs[4, 2] = bad
    with pytest.raises(gn.InputError, match="row 4, column 2"):
        small().outputs(inputs)
    network, many = small(), np.vstack([np.zeros((2000, 5)), inputs, np.zeros((999, 5))])
    for given, row in ((many, 2004), (inputs[4], 0)):
        with pytest.raises(gn.InputError, match=f"row {row}, column 2"):
            network.probabilities(given)
    assert np.isfinite(network.probabilities(np.zeros((3005, 5)))).all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: small().loss(X, T + 1), "Target 3 at row 2"),
        (lambda: small().loss(X, T[:5]), r"\(6,\) or \(6, 3\)"),
        (lambda: small().outputs(X.T), r"\(5,\).*\(5, 6\)"),
        (lambda: small().parameters.update({"W1": np.zeros(4)}), r"W1 has the shape \(5, 4\)"),
        (lambda: small(gn.ReLU), "not a layer"),
        (lambda: gn.Dense(2.5), "whole number"),
        (lambda: gn.Dense(3, "glorot"), "'he', 'xavier'"),
        (lambda: gn.Dropout(1), "below 1"),
        (lambda: gn.SGD(-1), "above 0"),
        (lambda: gn.Network([gn.Dense(10**7)], 784), "limit"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(gn.InputError, match=message):
        mistake()


def test_printing_gives_a_table():
    lines = [line.split() for line in repr(small()).splitlines()]
    assert lines[2] == ["Dense(units=4,", "init='he')", "4", "24", "W1", "b1"]
    assert lines[-1] == ["total", "39"]


def test_normalisation_gives_a_sample_the_same_bits_alone():
    rows = np.random.default_rng(0).normal(size=(20, 31))
    network = gn.Network([gn.Dense(15), gn.BatchNorm(), gn.LayerNorm(), gn.Dense(3)], 31)
    network.settle(rows)
    assert np.array_equal(network.probabilities(rows), np.vstack([network.probabilities(row) for row in rows]))
