import numpy as np
import pytest

import glassnet as gn
from glassnet.analysis import responses
from glassnet.analysis.excitement import class_means, top_activations, top_samples, top_units
from glassnet.analysis.units import class_layer, unit_layers

INPUTS = np.array([[1.0, 0], [5, 0], [2, 0], [0, 7], [3, 0]], np.float32)


@pytest.fixture
def model():
    """Unit 0 copies the first input and unit 1 the second. Unit 2 is dead."""
    network = gn.Network([gn.Dense(3), gn.ReLU(), gn.Dense(2)], 2)
    network.parameters["W1"] = [[1, 0, -1], [0, 1, -1]]
    return gn.Model(network, np.arange(2))


def test_units_answer_after_their_activation_and_dropout():
    layers = [gn.Dropout(), gn.Dense(4), gn.Tanh(), gn.Dropout(), gn.Dense(4), gn.Dense(2), gn.Identity()]
    network = gn.Network(layers, (2, 2))
    assert [layer[:3] for layer in unit_layers(network)] == [("W1", 1, 3), ("W2", 4, 4), ("W3", 5, 6)]
    assert [layer.sees_inputs for layer in unit_layers(network)] == [True, False, False]
    assert class_layer(network).weights == "W3"


def test_favourites_have_the_right_sign_and_are_alive():
    weights = np.array([0.5, -2, 3, 0, 1, -1])
    assert [each.tolist() for each in top_units(weights, 2)] == [[2, 4], [1, 5]]
    assert [each.tolist() for each in top_units(weights, 4, dead=weights == 3)] == [[4, 0], [1, 5]]


@pytest.mark.parametrize("slice_numbers", [1, 25, 1000])
def test_only_samples_that_excite_a_unit_are_averaged(model, monkeypatch, slice_numbers):
    monkeypatch.setattr(responses, "SLICE_NUMBERS", slice_numbers)
    found = top_activations(model, INPUTS, position=1, count=2)
    assert found.means.tolist() == [[4, 0], [0, 7], [0, 0]]
    assert found.counts.tolist() == [2, 1, 0]
    assert found.dead.tolist() == responses.dead_units(model, INPUTS, 1).tolist() == [False, False, True]


def test_a_unit_that_is_always_negative_still_has_favourite_samples(model):
    assert top_activations(model, INPUTS, position=0, count=2).means[2].tolist() == [1.5, 0]


def test_the_model_is_asked_in_slices(model, monkeypatch):
    sizes, output = [], model.output
    monkeypatch.setattr(responses, "SLICE_NUMBERS", 30)  # A sample gives 3.
    monkeypatch.setattr(model, "output", lambda part, position: sizes.append(len(part)) or output(part, position))
    top_activations(model, np.tile(INPUTS, (6, 1)), 1, 2)
    assert set(sizes) == {10}


@pytest.mark.parametrize("slice_numbers", [1, 12, 1000])
def test_top_samples_and_class_means_on_paper(model, monkeypatch, slice_numbers):
    monkeypatch.setattr(responses, "SLICE_NUMBERS", slice_numbers)
    assert [each.tolist() for each in top_samples(model, INPUTS, 1, 3)] == [[1, 4, 2], [3], []]
    assert class_means(model, gn.Split(INPUTS, [0, 0, 1, 1, 0]), 1).tolist() == [[3, 0, 0], [1, 3.5, 0]]
    assert np.isnan(class_means(model, gn.Split(INPUTS, [0] * 5), 1)[1]).all()


def test_a_filter_counts_as_one_unit():
    network = gn.Network([gn.Conv(2, size=1), gn.Flatten(), gn.Dense(2)], (3, 3))
    network.parameters["W1"] = [[[[1, -1]]]]
    images = np.array([0.2, 0.9, 0.5], np.float32)[:, None, None] * np.ones((3, 3), np.float32)
    assert [each.tolist() for each in top_samples(gn.Model(network, [0, 1]), images, 0, 2)] == [[1, 2], [0, 2]]
