"""A user's equation gives what NumPy gives, whether or not it is compiled."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.compute.tracer import COMPOSITES

X = np.array([[-0.5, 0.5, 1.5]], np.float32)
TEMPERATURE = 1.0


def network_of(function):
    class Own(gn.Layer):
        @gn.compiled
        def forward(self, X):
            return function(X)

    return gn.Network([Own()], 3)


def masked(X):
    X[X < 0] = 0
    return X


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "function",
    [
        lambda X: sum(t < X for t in (-1, 0, 1)) * 1.0,
        lambda X: X * ((X > 0) * (X < 1) + (X > 0.2)),
        lambda X: X * (X @ np.ones(3))[:, None],
        lambda X: X ** np.arange(3),
        lambda X: gn.softmax(X / 2) + gn.sigmoid(X),
        lambda X: np.floor((X + 40.5) / 41),
        masked,
    ],
)
def test_a_compiled_equation_gives_numpys_answer(function):
    assert_allclose(network_of(function).outputs(X)[-1], function(X.copy()), rtol=1e-6)


def test_a_fault_in_the_compiler_is_caught_on_first_use(monkeypatch):
    monkeypatch.setitem(COMPOSITES, np.square, lambda x: 2 * x)
    with pytest.warns(UserWarning, match="differs from NumPy's"):
        assert_array_equal(network_of(np.square).outputs(X)[-1], X * X)


def test_a_compiled_equation_follows_the_values_that_it_reads(monkeypatch):
    mask, settings = np.ones(3), {"shift": 0.0}
    network = network_of(lambda X: X * mask / TEMPERATURE + settings["shift"])
    assert_array_equal(network.outputs(X)[-1], X)
    mask[0] = 0
    assert network.outputs(X)[-1].tolist() == [[0, 0.5, 1.5]]
    monkeypatch.setitem(globals(), "TEMPERATURE", 0.5)
    assert network.outputs(X)[-1].tolist() == [[0, 1, 3]]
    settings["shift"] = 1.0
    assert network.outputs(X)[-1].tolist() == [[1, 2, 4]]


def test_random_numbers_of_its_own_are_not_frozen():
    network = network_of(lambda X: X + np.random.normal(size=X.shape))
    with pytest.warns(UserWarning, match="runs as plain NumPy"):
        assert len({network.outputs(X, step)[-1].item(0) for step in range(3)}) == 3


def test_a_container_that_tosses_a_coin_is_not_frozen():
    generator = np.random.default_rng(0)

    @dataclass(frozen=True)
    class Maybe(gn.Layer):
        body: gn.Layer

        def forward(self, X, body):
            return body.forward(X) * (generator.random() < 0.5)

    network = gn.Network([Maybe(gn.Identity())], 3)
    with pytest.warns(UserWarning, match="random numbers"):
        assert {network.outputs(X)[-1].item(1) for _ in range(20)} == {0, 0.5}


def test_an_unmarked_prediction_is_not_traced():
    seen = []

    class Watched(gn.CrossEntropy):
        def prediction(self, Z):
            seen.append(type(Z))
            return gn.softmax(Z / 2)

    network = gn.Network([gn.Identity()], 3, Watched())
    for _ in range(2):
        assert_allclose(network.probabilities(X), gn.softmax(X / 2))
    assert seen == [np.ndarray] * 2


def test_a_plain_layer_sees_no_padding_rows():
    class Centre(gn.Layer):
        def forward(self, X):
            return X - X.mean(axis=0)

    rows = np.random.default_rng(0).normal(size=(37, 6))
    assert_allclose(gn.Network([Centre()], 6).probabilities(rows), gn.softmax(rows - rows.mean(axis=0)), atol=1e-6)
