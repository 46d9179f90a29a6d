"""One step, eager and compiled, and a loop by hand."""

import copy
import gc
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import random_array

import glassnet as gn
from glassnet.nn import built_in

rng = np.random.default_rng(0)
X, T = rng.normal(size=(12, 8, 8)), np.arange(12) % 3
LAYERS = [
    *(gn.Conv(4, padding=1), gn.BatchNorm(), gn.ReLU(), gn.Residual(gn.Conv(4, padding="same"), gn.Dropout(0.2))),
    *(gn.MaxPool(), gn.AvgPool(2, 1), gn.Dense(9), gn.GELU(), gn.Dropout(0.3), gn.Dense(3)),
]


@pytest.mark.parametrize("optimizer", [*built_in.OPTIMIZERS, gn.SGD(weight_decay=0.1), gn.Adam(beta1=0)])
def test_eager_and_compiled_steps_agree(optimizer):
    def trained(is_eager):
        state = gn.TrainState(gn.Network(LAYERS, (8, 8), dtype=np.float64), optimizer)
        with gn.eager(is_eager):
            scores = [state.step(state.network.batch(X, T, np.arange(12))) for _ in range(3)]
        return scores, state.network.parameters.vector, state.network.statistics.vector

    for eager, compiled in zip(trained(True), trained(False), strict=True):
        assert_allclose(eager, compiled, atol=1e-8)


def test_in_eager_mode_a_built_in_layer_sees_real_numbers_at_every_step(monkeypatch, digits):
    seen, forward = [], gn.Conv.forward
    monkeypatch.setattr(gn.Conv, "forward", lambda self, X, W, b: seen.append(W.copy()) or forward(self, X, W, b))
    trainer = gn.Trainer(gn.Recipe(layers=(gn.Conv(2), gn.Dense()), steps=3, eval_every=0), digits)
    with gn.eager():
        list(trainer)
    assert [type(W) for W in seen] == [np.ndarray] * 3 and not np.array_equal(seen[1], seen[2])


def test_a_loop_by_hand_with_any_optimizer_saves_what_it_trained(tmp_path):
    whole, in_parts = (gn.TrainState(gn.Network([gn.Dense(5), gn.Tanh(), gn.Dense(3)], 64), gn.AdamW()) for _ in "ab")
    for _ in range(5):
        whole.step(whole.network.batch(X.reshape(12, 64), T))
        in_parts.apply_gradients(in_parts.network.gradients(X.reshape(12, 64), T))
    assert_allclose(whole.network.parameters.vector, in_parts.network.parameters.vector, atol=1e-6)
    gn.Model(whole.network, ["a", "b", "c"]).save(tmp_path / "model.safetensors")
    rows = X.reshape(12, 64)
    assert_array_equal(gn.load(tmp_path / "model.safetensors").probabilities(rows), whole.network.probabilities(rows))


def test_the_l2_penalty_worked_out_on_paper():
    values = {"W1": np.array([[3.0], [4.0]]), "b1": np.array([1.0])}
    network = gn.Network([gn.Dense(1)], 2, gn.MeanSquaredError(), values=values)
    loss, _ = gn.TrainState(network, gn.SGD()).step(network.batch([0, 0], [1]), lr=0.5, l2=0.2)
    assert loss == pytest.approx(2.5)
    assert_allclose([*network.parameters["W1"].ravel(), *network.parameters["b1"]], [2.7, 3.6, 1])


@pytest.mark.parametrize("density", [0.005, 0.3])
@pytest.mark.parametrize("first", [[], [gn.Dropout(0.1)]])
def test_sparse_inputs_train_as_dense_ones_do(density, first):
    sparse = random_array((12, 900), density=density, rng=0)

    def trained(rows):
        state = gn.TrainState(gn.Network([*first, gn.Dense(20), gn.ReLU(), gn.Dense(3)], 900), gn.Momentum())
        for _ in range(3):
            state.step(state.network.batch(rows, T), l2=0.01)
        return state.network.probabilities(rows)

    assert_allclose(trained(sparse), trained(sparse.toarray()), atol=1e-6)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda trainer: pickle.loads(pickle.dumps(trainer))])
def test_a_copied_trainer_goes_on_by_itself(digits, duplicate):
    recipe = gn.load_recipe("relu-100").with_keys({"steps": 30, "shift": 1, "adversarial": 0.01, "optimizer": "adam"})
    original = gn.Trainer(recipe, digits)
    next(step for step in original if step.number == 10)
    branch, other, before = duplicate(original), duplicate(original), original.model.parameters.vector.copy()
    list(branch)
    assert_array_equal(original.model.parameters.vector, before)
    list(original)
    expected = original.model.parameters.vector.copy()
    del original
    gc.collect()
    list(other)
    assert_array_equal([branch.model.parameters.vector, other.model.parameters.vector], [expected, expected])


@dataclass(frozen=True)
class Embedding(gn.Layer):
    takes = "tokens"

    def output_shape(self, input_shape):
        return (*input_shape, 4)

    def initial_parameters(self, input_shape, rng):
        return {"E": rng.normal(size=(27, 4))}

    @gn.compiled
    def forward(self, X, E):
        return E[X]

    @gn.compiled
    def gradients(self, X, dY, E):
        return {"E": gn.scatter_add(len(E), X, dY)}


@pytest.mark.filterwarnings("error")
def test_a_layer_that_takes_tokens_gets_whole_numbers_in_their_shape():
    tokens, network = rng.integers(27, size=(12, 6, 8)), gn.Network([Embedding(), gn.Dense(3)], (6, 8))
    assert_array_equal(network.outputs(tokens)[0], network.parameters["E1"][tokens])
    assert gn.check_gradients(network, tokens[:2], T[:2]).passed
    with pytest.raises(gn.InputError, match="whole numbers"):
        network.outputs(tokens + 0.5)
