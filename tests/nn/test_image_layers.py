import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.nn import inference
from glassnet.nn.gradcheck import _WeightedSum
from glassnet.nn.train_state import TrainState


def passes(layer, X, dY_for, dtype=np.float64, step=1):
    """The network of this one layer, and its Y, dY, dX and gradients. The loss is Σ dY · Y."""
    network = gn.Network([layer], X.shape[1:], _WeightedSum(), dtype=dtype)
    for array in network.parameters.values():
        array += np.random.default_rng(1).normal(size=array.shape) / 10
    Y = network.outputs(X, step)[0]
    dY = dY_for(Y.shape)
    batch = network.batch(X)._replace(targets=len(X) * dY.reshape(len(X), -1))
    dX = inference.run(network, inference.input_gradient, batch, step)[0]
    return network, Y, dY, dX, inference.run(network, inference.gradients, batch, step) if network.parameters else []


def random_conv(rng):
    size, stride, padding = (tuple(rng.integers(low, high, 2).tolist()) for low, high in ((1, 6), (1, 4), (0, 3)))
    shape = (rng.integers(1, 9), *(rng.integers(side, side + 12) for side in size), rng.choice([1, 3, 8, 16, 21, 40]))
    return gn.Conv(int(rng.choice([1, 6, 16, 24, 70])), size, stride, padding), rng.normal(size=shape)


@pytest.mark.parametrize("seed", range(40))
def test_convolution_against_its_definition(seed, cut_finely):
    rng = np.random.default_rng(seed)
    cut_finely(int(rng.choice([1, 10**9])))
    (layer, X), density = random_conv(rng), rng.choice([0.1, 1])
    with gn.threads(seed % 3 + 1):
        network, Y, dY, dX, (dW, db) = passes(
            layer,
            X,
            lambda shape: rng.normal(size=shape) * (rng.random(shape) < density),
            [np.float32, np.float64][seed % 2],
        )
    (W, b), (top, left) = network.parameters.values(), layer.padding
    padded = np.pad(X, [(0, 0), (top, top), (left, left), (0, 0)])
    expected_Y, expected_dX, expected_dW = np.zeros(Y.shape), np.zeros(padded.shape), np.zeros(W.shape)
    for i, j in np.ndindex(Y.shape[1:3]):
        y, x = i * layer.stride[0], j * layer.stride[1]
        window = np.s_[:, y : y + layer.size[0], x : x + layer.size[1]]
        expected_Y[:, i, j] = np.einsum("nyxc,yxcf->nf", padded[window], W) + b
        expected_dX[window] += np.einsum("nf,yxcf->nyxc", dY[:, i, j], W)
        expected_dW += np.einsum("nyxc,nf->yxcf", padded[window], dY[:, i, j])
    inside = expected_dX[:, top : top + X.shape[1], left : left + X.shape[2]]
    for found, expected in ((Y, expected_Y), (dX, inside), (dW, expected_dW), (db, dY.sum(axis=(0, 1, 2)))):
        assert_allclose(found, expected, atol=1e-10 if seed % 2 else 5e-4)


def test_pooling_worked_out_on_paper():
    X = np.array([[1, 5, 2, 2, 9], [3, 0, 2, 2, 9], [9, 9, 9, 9, 9]], float).reshape(1, 3, 5, 1)
    _, Y, _, dX, _ = passes(gn.MaxPool(), X, np.ones)
    assert (Y.ravel().tolist(), dX[0, :, :, 0].tolist()) == ([5, 2], [[0, 1, 1, 0, 0], [0] * 5, [0] * 5])
    assert passes(gn.AvgPool(), X, np.ones)[1].ravel().tolist() == [2.25, 2]
    assert passes(gn.GlobalAvgPool(), X, np.ones)[1].item() == pytest.approx(80 / 15)


def test_a_pooling_tie_passes_the_gradient_check():
    assert gn.check_gradients(gn.MaxPool(), np.ones((2, 4, 4, 2))).passed


@pytest.mark.parametrize("shape", [(5,), (4, 3, 2), (2, 2, 16)])
def test_batch_normalisation(shape):
    assert gn.check_gradients(gn.BatchNorm(), input_shape=shape).passed
    X, network = np.random.default_rng(0).normal(1000, 2, (150, *shape)), gn.Network([gn.BatchNorm()], shape)
    Y = network.outputs(X, step=1)[0].reshape(-1, shape[-1])
    assert_allclose([Y.mean(axis=0), Y.std(axis=0) - 1], 0, atol=1e-3)
    assert not network.statistics["mean1"].any()
    network.settle(X)
    assert_allclose(network.outputs(X[:1])[0], network.outputs(X, step=1)[0][:1], atol=1e-3)


def test_training_steps_average_the_statistics():
    network = gn.Network([gn.BatchNorm()], 2)
    state = TrainState(network, gn.SGD())
    for X in ([[0, 0], [2, 4]], [[3, 1], [3, 5]]):
        state.step(network.batch(X, [0, 1]), 0.1)
    assert_allclose([*network.statistics.values()], [[2, 2.5], [0.5, 4]])


MIXED = [
    *(gn.Dropout(0.1), gn.Conv(5, padding="same"), gn.BatchNorm(), gn.Tanh(), gn.MaxPool(3, 2), gn.Conv(16, 2)),
    *(gn.Sigmoid(), gn.Conv(6, 2, padding=1), gn.AvgPool(), gn.Flatten(), gn.Dense(4), gn.BatchNorm(), gn.Dense(3)),
]


def test_a_whole_network_passes_the_gradient_check():
    X = np.random.default_rng(0).normal(size=(4, 9, 11))
    assert gn.check_gradients(gn.Network(MIXED, (9, 11)), X, [0, 1, 2, 0]).passed


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_a_step_in_chunks_follows_the_gradient(threads, cut_finely):
    X, T = np.random.default_rng(0).normal(size=(23, 9, 11)), np.arange(23) % 3
    network = gn.Network(MIXED[1:], (9, 11), dtype=np.float64)
    expected = network.copy()
    for _ in range(3):
        for name, gradient in expected.gradients(X, T, step=1).items():
            expected.parameters[name] -= 0.1 * gradient
    cut_finely(5000)
    with gn.threads(threads):
        state = TrainState(network, gn.SGD())
        for _ in range(3):
            state.step(network.batch(X, T), 0.1)
    assert_allclose(network.parameters.vector, expected.parameters.vector, atol=1e-10)


def test_the_equations_also_run_on_plain_arrays():
    class Plain(gn.Conv):
        def forward(self, X, W, b):
            return super().forward(X, W, b)

        def backward(self, X, dY, W):
            return super().backward(X, dY, W)

    assert gn.check_gradients(Plain(3, 2, padding=1)).passed


@pytest.mark.parametrize("steps", [2, 11])
def test_batch_normalisation_after_a_short_run_or_a_batch_of_one(digits, tmp_path, steps):
    layers = [gn.Conv(8, 5, 2), gn.BatchNorm(), gn.ReLU(), gn.Dense(30), gn.BatchNorm(), gn.ReLU(), gn.Dense()]
    data = gn.Dataset(digits.train[:1001], digits.test)
    run = gn.train(data, gn.Recipe(layers=tuple(layers)), out=tmp_path, steps=steps, lr=0.003)
    model = gn.load(run.folder)
    in_training = model.network.outputs(data.train.inputs / 255, step=1)[-1].argmax(axis=1)
    assert (model.predict(data.train.inputs) == in_training).mean() > 0.95
    assert model.evaluate(data.test).accuracy == run.results["test_accuracy"] > 0.25


def test_predictions_do_not_depend_on_the_batch(digits):
    network = gn.Network(
        [gn.Conv(16, 5), gn.MaxPool(), gn.ReLU(), gn.Conv(32, 5), gn.GlobalAvgPool(), gn.Dense(10)], (28, 28)
    )
    assert_array_equal(network.probabilities(digits.test.inputs)[7:8], network.probabilities(digits.test.inputs[7]))


@pytest.mark.parametrize(
    ("layers", "shape", "message"),
    [
        ([gn.Conv(4, 5), gn.MaxPool(), gn.Conv(4, 5)], (12, 20), r"Layer 3, Conv.*\(4, 8, 4\).*larger than the image"),
        ([gn.Dense(9), gn.MaxPool()], (8, 8), "Layer 2, MaxPool.*takes images"),
        ([gn.Conv(4)], 784, "Layer 1, Conv.*takes images"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(layers, shape, message):
    with pytest.raises(gn.InputError, match=message):
        gn.Network(layers, shape)


@pytest.mark.crosscheck
@pytest.mark.parametrize(
    ("layer", "theirs"),
    [
        (gn.Conv(20, (3, 5), (2, 1), (1, 2)), lambda F, X, W, b: F.conv2d(X, W.permute(3, 2, 0, 1), b, (2, 1), (1, 2))),
        (gn.Conv(7, 3, padding="same"), lambda F, X, W, b: F.conv2d(X, W.permute(3, 2, 0, 1), b, padding="same")),
        (gn.MaxPool(), lambda F, X: F.max_pool2d(X, 2)),
        (gn.MaxPool(3, 2), lambda F, X: F.max_pool2d(X, 3, 2)),
        (gn.AvgPool((2, 3), 1), lambda F, X: F.avg_pool2d(X, (2, 3), 1)),
        (gn.GlobalAvgPool(), lambda F, X: F.adaptive_avg_pool2d(X, 1).flatten(1)),
        (gn.Flatten(), lambda F, X: X.permute(0, 2, 3, 1).flatten(1)),
        (gn.BatchNorm(), lambda F, X, gamma, beta: F.batch_norm(X, None, None, gamma, beta, training=True)),
    ],
    ids=lambda each: repr(each) if isinstance(each, gn.Layer) else "",
)
@pytest.mark.parametrize("channels", [3, 16])
def test_layers_agree_with_pytorch(layer, theirs, channels):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(6, 9, 12, channels)).astype(float)  # Full of ties.
    network, Y, dY, dX, gradients = passes(layer, X, lambda shape: rng.normal(size=shape))
    leaves = [torch.tensor(each.copy(), requires_grad=True) for each in (X, *network.parameters.values())]
    result = theirs(torch.nn.functional, leaves[0].permute(0, 3, 1, 2), *leaves[1:])
    result = result.permute(0, 2, 3, 1) if result.ndim == 4 else result
    result.backward(torch.tensor(dY))
    for found, expected in zip([Y, dX, *gradients], [result.detach(), *(leaf.grad for leaf in leaves)], strict=True):
        assert_allclose(found, expected, atol=1e-9)
