import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.nn import built_in
from glassnet.nn.backpropagation import LayerContext, Tape
from glassnet.nn.binding import input_kind, walk
from glassnet.nn.bounds import BoundsContext, worst_logits
from glassnet.nn.bounds_training import BoundsTrainState
from glassnet.nn.gradcheck import SHAPES, check_gradients_on_bounds

WITH_BOUNDS = [layer for layer in built_in.LAYERS if all(hasattr(each, "bounds") for each in walk(layer))]


@pytest.mark.parametrize("layer", WITH_BOUNDS, ids=repr)
def test_bounds_hold_every_output_and_are_exact_for_a_point(layer):
    rng, network = np.random.default_rng(0), gn.Network([layer], SHAPES[input_kind([layer])], dtype=np.float64)
    for array in network.parameters.values():
        array[...] = rng.standard_normal(array.shape)
    box = gn.Interval.around(rng.normal(size=(20, network.input_size)), rng.random((20, network.input_size)))
    bounds = BoundsContext(network.root, Tape(network)).forward(box)
    for share in (0, 1, *rng.random((10, *box.lower.shape)), *rng.integers(2, size=(10, *box.lower.shape))):
        X = box.lower + share * (box.upper - box.lower)
        Y = LayerContext(network.root, Tape(network)).forward(X)
        assert (bounds.lower <= Y + 1e-9).all() and (bounds.upper + 1e-9 >= Y).all()
    point = BoundsContext(network.root, Tape(network)).forward(gn.Interval(X, X))
    assert_allclose([point.lower, point.upper], [Y, Y], atol=1e-9)


@pytest.mark.parametrize("layer", [each for each in WITH_BOUNDS if hasattr(each, "lowest_at")], ids=repr)
def test_a_valley_is_where_the_activation_says(layer):
    X = layer.lowest_at + np.linspace(-1e-3, 1e-3, 2001)
    assert X[layer.forward(X).argmin()] == pytest.approx(layer.lowest_at, abs=1e-5)


def test_the_worst_logits_are_those_of_the_worst_corner():
    rng, corners = np.random.default_rng(0), np.array(list(np.ndindex(2, 2, 2)))
    W, b = rng.normal(size=(3, 4)), rng.normal(size=4)
    Z = corners @ W + b
    found = worst_logits(gn.Interval(corners[:1], corners[-1:]), np.eye(4)[[2]], W, b)
    assert_allclose(found[0], (Z - Z[:, [2]]).max(axis=0), atol=1e-12)


NETWORKS = {
    "images": [gn.SoftStep(steepness=3), gn.Conv(2, padding=1), gn.MaxPool(), gn.BatchNorm(), gn.ReLU(), gn.Dense(3)],
    "nested": [
        gn.AvgPool(3),
        gn.Residual(gn.Dense(8), gn.Reshape((2, 2, 2))),
        gn.Shared("a", gn.Dense(8)),
        gn.Residual(gn.BatchNorm(), gn.Tanh(), gn.Dropout(), gn.Shared("a", gn.Dense(8))),
        gn.Sequential(gn.Sigmoid(), gn.Dense(2)),
    ],
}


@pytest.mark.parametrize("name", NETWORKS)
def test_the_gradient_of_the_worst_loss(name):
    assert check_gradients_on_bounds(NETWORKS[name]).passed


def test_a_step_is_the_same_compiled_and_eager_and_with_no_epsilon_is_an_ordinary_one():
    rng = np.random.default_rng(0)
    X, T = rng.random((6, 6, 7, 2)), rng.integers(3, size=6)

    def stepped(kind, is_eager, **reach):
        network = gn.Network(NETWORKS["images"], X.shape[1:])
        with gn.eager(is_eager):
            results = kind(network, gn.SGD()).step(network.batch(X, T), **reach)
        return np.concatenate([results, network.parameters.vector, network.statistics.vector])

    reach = {"epsilon": 0.05, "black": 0.0, "white": 1.0}
    assert_allclose(stepped(BoundsTrainState, False, **reach), stepped(BoundsTrainState, True, **reach), atol=1e-5)
    assert_allclose(
        stepped(BoundsTrainState, True, **reach | {"epsilon": 0.0}), stepped(gn.TrainState, True), atol=1e-5
    )


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([gn.LayerNorm(), gn.Dense(2)], r"LayerNorm.* has no bounds"),
        ([gn.GELU(), gn.Dense(2)], r"GELU\(\) have no gradient"),
        ([gn.Dense(2), gn.Tanh()], "end the layers with Dense"),
    ],
)
def test_what_cannot_be_trained_on_bounds_is_named(layers, message):
    with pytest.raises(gn.InputError, match=message):
        BoundsTrainState(gn.Network(layers, 3), gn.SGD())
