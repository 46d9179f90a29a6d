"""Layers inside layers, shared and frozen parameters, and containers of a user's own."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn

rng = np.random.default_rng(0)
X, T = rng.normal(size=(6, 5)), np.array([0, 1, 2, 2, 1, 0])


@dataclass(frozen=True)
class Parallel(gn.Layer):
    branches: tuple

    def forward(self, X, branches):
        return np.concatenate([branch.forward(X) for branch in branches], axis=-1)

    def backward(self, dY, branches):
        dX, start = 0, 0
        for branch in branches:
            width = branch.Y.shape[-1]
            dX += branch.backward(dY[:, start : start + width])
            start += width
        return dX


@dataclass(frozen=True)
class Repeat(gn.Layer):
    """Calls one child several times, and has a parameter of its own."""

    body: gn.Layer
    times: int = 3

    def initial_parameters(self, input_shape, rng):
        return {"c": np.ones(input_shape)}

    def forward(self, X, body, c):
        for _ in range(self.times):
            X = body.forward(X)
        return X + c

    def backward(self, dY, body):
        for _ in range(self.times):
            dY = body.backward(dY)
        return dY

    def gradients(self, dY):
        return {"c": dY.sum(axis=0)}


@dataclass(frozen=True)
class Untraceable(gn.Layer):
    body: gn.Layer

    def forward(self, X, body):
        return body.forward(X) * (2 if X.max() > 0 else 1)

    def backward(self, X, dY, body):
        return body.backward(dY) * (2 if X.max() > 0 else 1)


def tied():
    return gn.Shared("tied", gn.Dense(5), gn.Tanh(), gn.Dense(5))


NESTED = [
    [gn.Residual(gn.Dense(4), gn.Tanh(), gn.Dropout(0.2), gn.Dense(5)), gn.Residual([gn.BatchNorm(), gn.GELU()])],
    [gn.Sequential([gn.Dense(4), gn.Sequential(gn.Tanh(), gn.Residual(gn.Residual(gn.Dense(4))))])],
    [tied(), gn.Sigmoid(), tied()],
    [gn.Tanh(), Parallel((gn.Dense(2), gn.Sequential(gn.Dense(4), gn.Tanh()), gn.Sigmoid()))],
    [Repeat(gn.Sequential(gn.Dense(5), gn.Dropout(0.1), gn.Tanh()))],
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layers", NESTED)
def test_nested_networks_pass_the_gradient_check_and_are_saved_whole(layers, tmp_path):
    network = gn.Network([*layers, gn.Dense(3)], 5)
    assert gn.check_gradients(network, X, T).passed
    gn.Model(network, [0, 1, 2]).save(tmp_path / "model.safetensors")
    loaded = gn.load(tmp_path / "model.safetensors", plugins=[Parallel, Repeat])
    assert loaded.network.layers == network.layers
    assert_array_equal(loaded.probabilities(X), network.probabilities(X))
    with gn.eager():
        assert_allclose(loaded.network.input_gradient(X, T, step=2), eager := network.input_gradient(X, T, step=2))
    assert_allclose(network.input_gradient(X, T, step=2), eager, atol=1e-5)


def test_a_residual_worked_out_on_paper():
    network = gn.Network([gn.Residual(gn.Dense(2), gn.ReLU())], 2, gn.MeanSquaredError())
    network.parameters.update({"W1": [[1, -1], [2, 0]]})
    assert [each.tolist() for each in network.outputs([1, 2])] == [[[5, -1]], [[5, 0]], [[6, 2]]]
    assert network.input_gradient([1, 2], [0, 0]).tolist() == [12, 14]


def test_nesting_changes_no_name_and_no_number():
    flat = gn.Network([gn.Dense(4), gn.ReLU(), gn.Dense(3)], 5)
    nested = gn.Network(gn.Sequential(gn.Sequential(gn.Dense(4), gn.ReLU()), gn.Sequential(gn.Dense(3))), 5)
    assert list(nested.parameters) == ["W1", "b1", "W2", "b2"]
    assert_array_equal(nested.gradients(X, T)["W1"], flat.gradients(X, T)["W1"])
    assert repr(nested) == repr(flat)


def test_a_shared_parameter_gets_the_sum_of_its_gradients():
    shared = gn.Network([gn.Shared("a", gn.Dense(5)), gn.Tanh(), gn.Shared("a", gn.Dense(5))], 5)
    values = {f"{name}{number}": shared.parameters[f"{name}1"] for name in "Wb" for number in (1, 2)}
    apart = gn.Network([gn.Dense(5), gn.Tanh(), gn.Dense(5)], 5, values=values).gradients(X, T)
    assert list(shared.parameters) == ["W1", "b1"]
    assert_allclose(shared.gradients(X, T)["W1"], apart["W1"] + apart["W2"], atol=1e-6)


def test_recipes_nest_and_freeze(digits, tmp_path):
    layers = ["Dense(20)", "Residual(ReLU, Dense(10), Tanh(), Dense(20))", "Dense()"]
    run = gn.train(digits, gn.Recipe(layers=layers), out=tmp_path, steps=30, freeze=["W1", "b3"])
    start = gn.Network(run.recipe.layers_for(10), (28, 28)).parameters
    assert [name for name in start if (start[name] == run.model.parameters[name]).all()] == ["W1", "b3"]


def test_a_container_that_needs_values_runs_as_numpy():
    network = gn.Network([Untraceable(gn.Dense(3))], 5)
    with pytest.warns(UserWarning, match="Untraceable.forward cannot be compiled"):
        for sign, factor in ((1, 2), (-1, 1)):
            assert_allclose(network.outputs(sign * abs(X))[-1], factor * sign * abs(X) @ network.parameters["W1"], 1e-4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gn.Network([gn.Residual(gn.Dense(4))], 5), "Layer 1, Residual.*shapes inside it"),
        (lambda: gn.Network([gn.Residual(gn.Dense(1))], 5), r"Layer 1, Residual.*give the shape \(1,\)"),
        (lambda: gn.Network([gn.ReLU(), gn.Residual(gn.Dense(5), gn.Conv(2))], 5), "^Layer 3, Conv"),
        (lambda: gn.Network([gn.Shared("a", gn.Dense(4))] * 2, 5), "shares W1"),
        (lambda: gn.Sequential(gn.ReLU), "not a layer"),
        (lambda: gn.Recipe(layers=["Residual(Dense(3), Relux)"]), "Unknown layer 'Relux'"),
        (lambda: gn.TrainState(gn.Network([gn.Dense(4)], 5), gn.SGD(), freeze=["W2"]), "W2"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(gn.InputError, match=message):
        make()


@dataclass(frozen=True)
class Doubled(gn.Layer):
    body: gn.Layer

    def forward(self, X, body):
        return 2 * body.forward(X)


@pytest.mark.parametrize(("body", "cure"), [([gn.ReLU()], "Sequential"), (gn.ReLU, r"ReLU\(\)")])
def test_a_slip_in_a_containers_field_is_named(body, cure):
    with pytest.raises(gn.InputError, match=cure):
        gn.Network([Doubled(body)], 3)
