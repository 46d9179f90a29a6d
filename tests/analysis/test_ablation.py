import numpy as np
import pytest

import glassnet as gn
from glassnet.analysis.ablation import ablated, votes

IMAGES = np.random.default_rng(0).random((8, 8, 8), np.float32)


@pytest.fixture
def model():
    layers = [gn.Conv(3), gn.ReLU(), gn.Conv(4), gn.ReLU(), gn.Dense(5), gn.ReLU(), gn.Dense(2)]
    network = gn.Network(layers, (8, 8))
    network.parameters["b3"][:] = 5  # So that no unit is dead already.
    return gn.Model(network, [0, 1])


@pytest.mark.parametrize("number", [1, 2, 3])
def test_switching_a_unit_off_is_like_a_bias_that_silences_it(model, number):
    before = model.output(IMAGES, -1)
    without = ablated(model, {f"W{number}": [0, 2]}).output(IMAGES, -1)
    assert np.array_equal(model.output(IMAGES, -1), before) and not np.allclose(without, before)
    model.parameters[f"b{number}"][[0, 2]] = -1e6
    assert without == pytest.approx(model.output(IMAGES, -1), abs=1e-6)


def test_pruning_takes_each_layers_smallest_weights(model):
    pruned = ablated(model, prune=0.4)
    for name in ("W2", "W3", "W4"):
        sizes, is_gone = np.abs(model.parameters[name]), pruned.parameters[name] == 0
        assert is_gone.sum() == round(0.4 * sizes.size) and sizes[is_gone].max() < sizes[~is_gone].min()


def test_a_last_hidden_units_votes_are_its_output_times_its_weights(model):
    outputs = model.output(IMAGES, -2).mean(axis=0)
    unit = int(outputs.argmax())
    assert votes(model, IMAGES, "W3", unit) == pytest.approx(outputs[unit] * model.parameters["W4"][unit], abs=1e-5)


@pytest.mark.parametrize("keys", [{"off": {"W4": [0]}}, {"off": {"W1": [3]}}, {"off": {"W1": [-1]}}, {"prune": 40}])
def test_what_does_not_exist_is_refused(model, keys):
    with pytest.raises(gn.InputError):
        ablated(model, **keys)
