"""Unit analysis, ablation and tracing, where the layer before in the list is not always the one that feeds a layer."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.analysis.ablation import ablated
from glassnet.analysis.dataflow import INPUT, Dataflow
from glassnet.analysis.tracing import Trace
from glassnet.analysis.units import class_layer, hidden_layers, maps_before, unit_layers, weighted_layers
from glassnet.training.calibrating import can_calibrate

IMAGES = np.random.default_rng(0).random((6, 4, 4), np.float32)


@pytest.fixture(autouse=True)
def _eager():
    with gn.eager():
        yield


@dataclass(frozen=True)
class Mean(gn.Layer):
    members: tuple

    def forward(self, X, members):
        return sum(member.forward(X) for member in members) / len(members)

    def backward(self, dY, members):
        return sum(member.backward(dY / len(members)) for member in members)


@dataclass(frozen=True)
class Reversed(gn.Layer):
    body: gn.Layer

    def forward(self, X, body):
        return body.forward(X[:, ::-1])

    def backward(self, dY, body):
        return body.backward(dY)[:, ::-1]


@dataclass(frozen=True)
class Mask(gn.Layer):
    """Multiplies units 0 and 2 by `factor`."""

    factor: float

    def forward(self, X):
        return X * np.array([self.factor, 1, self.factor], X.dtype)

    def backward(self, dY):
        return self.forward(dY)


def member(*inside):
    return gn.Sequential(gn.Dense(3), gn.Tanh(), *inside, gn.Dense(2))


def model_of(layers):
    network, rng = gn.Network(layers, (4, 4)), np.random.default_rng(1)
    for array in network.parameters.values():
        array += rng.normal(0, 0.3, array.shape)
    return gn.Model(network, [0, 1])


def test_a_residual_feeds_its_body_and_the_next_layer_takes_its_sum():
    network = gn.Network([gn.Dense(3), gn.Residual(gn.ReLU(), gn.Dense(3)), gn.Tanh(), gn.Dense(2)], 5)
    flow = Dataflow(network)
    assert flow.sources == {0: INPUT, 1: 0, 2: 1, 3: 0, 4: 3, 5: 4}
    assert list(flow.backward_order()) == [5, 4, 2, 1, 3, 0]
    assert [layer[:3] for layer in unit_layers(network)] == [("W1", 0, 0), ("W2", 2, 2), ("W3", 5, 5)]


def test_parallel_members_each_see_the_inputs_and_none_gives_the_classes():
    network = gn.Network([Mean((member(), gn.Sequential(gn.Identity(), member())))], 5)
    found = [(layer.position, layer.output_position, layer.sees_inputs) for layer in unit_layers(network)]
    assert found == [(0, 1, True), (2, 2, False), (4, 5, True), (6, 6, False)]
    assert class_layer(network) is None and hidden_layers(network)[2].name == "Hidden layer 3 in branch 2"


def test_a_child_that_is_given_something_else_does_not_see_the_inputs():
    assert not unit_layers(gn.Network([Reversed(member())], 5))[0].sees_inputs


def test_the_maps_before_a_layer_are_those_of_its_own_branch():
    network = gn.Network([gn.Conv(3), Mean((gn.Sequential(gn.Conv(5, 1), gn.Dense(2)), gn.Dense(2)))], (6, 6))
    assert [maps_before(network, position) for position in (2, 3)] == [(4, 4, 5), (4, 4, 3)]


def test_a_users_layer_has_units_only_if_it_says_so():
    class Unsaid(gn.Dense):
        kind = "other"

    class Said(Unsaid):
        kind = "dense"

    network = gn.Network([gn.Dense(3), Unsaid(3), Said(2)], 3)
    assert [layer[:3] for layer in weighted_layers(network)] == [("W1", 0, 0), ("W3", 2, 2)]


def tied(mask):
    return gn.Shared("tied", gn.Dense(3), gn.Tanh(), mask)


MASKED = {
    "before a shortcut": ("W1", lambda mask: [gn.Dense(3), gn.Tanh(), mask, gn.Residual(gn.Dense(3)), gn.Dense(2)]),
    "a sigmoid": ("W1", lambda mask: [gn.Dense(3), gn.Sigmoid(), mask, gn.Residual(gn.Dense(3)), gn.Dense(2)]),
    "ending a body": (
        "W2",
        lambda mask: [gn.Conv(3, 1), gn.Residual(gn.Conv(3, padding="same"), gn.BatchNorm(), mask), gn.Dense(2)],
    ),
    "shared": ("W2", lambda mask: [gn.Dense(3), tied(mask), tied(mask), gn.Dense(2)]),
    "before a shared layer": ("W1", lambda mask: [gn.Dense(3), mask, *[tied(gn.Identity())] * 2, gn.Dense(2)]),
    "in a member": ("W3", lambda mask: [Mean((member(), member(mask)))]),
    "before members": ("W1", lambda mask: [gn.Dense(3), gn.Tanh(), mask, Mean((member(), member()))]),
}


@pytest.mark.parametrize(("name", "layers"), MASKED.values(), ids=MASKED)
def test_switching_units_off_is_multiplying_their_output_by_zero(name, layers):
    whole, masked = model_of(layers(Mask(1))), model_of(layers(Mask(0)))
    expected = masked.output(IMAGES, -1)
    assert not np.allclose(whole.output(IMAGES, -1), expected)
    assert_allclose(ablated(whole, {name: [0, 2]}).output(IMAGES, -1), expected, atol=1e-5)


def test_units_that_no_weights_can_switch_off_are_refused():
    model = model_of([gn.Dense(3), gn.Sigmoid(), gn.Sigmoid(), gn.Residual(gn.Dense(3)), gn.Dense(2)])
    with pytest.raises(gn.InputError, match="W1"):
        ablated(model, {"W1": [0]})


def test_a_traced_residual_adds_its_shortcut_both_ways():
    trace = Trace(model_of([gn.Dense(3), gn.Residual(gn.Dense(3), gn.Tanh()), gn.Dense(2)]), IMAGES[0], 1)
    _, first, last, residual, _ = trace.passages
    assert_allclose(residual.Y, residual.X + last.Y)
    assert_allclose(residual.dX, residual.dY + first.dX)


def test_a_last_layer_inside_a_sequential_gets_its_units_and_can_be_calibrated():
    layers = gn.Recipe(layers=(gn.Sequential(gn.Dense(4), gn.Sequential(gn.Dense())),)).layers_for(3)
    network = gn.Network(layers, 5)
    assert class_layer(network).weights == "W2" and network.output_size == 3
    assert can_calibrate(layers, gn.CrossEntropy())
    assert not can_calibrate([gn.Residual(gn.Dense(3))], gn.CrossEntropy())
