from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.nn.train_state import TrainState


class SumOfOutputs(gn.Loss):
    """With the input [1, 0], dW is [1, 0] and db is 1, whatever the weights."""

    def forward(self, Z, T):
        return Z

    def backward(self, Z, T):
        return np.ones_like(Z)


@dataclass(frozen=True)
class Sign(gn.Optimizer):
    moments = ("total",)

    def update(self, W, dW, total, lr):
        W -= lr * np.sign(total + dW)
        return W, total + dW


@pytest.mark.parametrize(
    ("optimizer", "W", "b"),
    [
        (gn.SGD(0.1), [0.8, 1], -0.2),
        (gn.SGD(0.1, weight_decay=1), [0.62, 0.81], -0.2),
        (gn.Momentum(0.1, 0.5), [0.75, 1], -0.25),
        (gn.Nesterov(0.1, 0.5), [0.675, 1], -0.325),
        (gn.Adam(0.1), [0.8, 1], -0.2),
        (gn.AdamW(0.1, weight_decay=1), [0.62, 0.81], -0.2),
        (Sign(0.25), [0.5, 1], -0.5),
    ],
    ids=repr,
)
def test_two_steps_worked_out_on_paper(optimizer, W, b):
    network = gn.Network([gn.Dense(1)], 2, SumOfOutputs())
    network.parameters["W1"] = [[1], [1]]
    state = TrainState(network, optimizer)
    for _ in range(2):
        state.step(network.batch([[1, 0]], [0]), optimizer.lr)
    assert_allclose([*network.parameters["W1"][:, 0], *network.parameters["b1"]], [*W, b], atol=1e-5)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize(("hidden", "size"), [((100,), 100), ((300, 100), 100), ((1200,), 37), ((20, 500), 1000)])
def test_a_step_on_any_threads_is_the_textbooks(digits, threads, hidden, size):
    """The layers' own equations, run by plain NumPy in float64, against the compiled step."""
    network = gn.Network(gn.Recipe(hidden=hidden, activation=gn.Tanh()).layers_for(10), 784)
    X, T = digits.train.inputs[:size].reshape(size, -1) / 255, digits.train.labels[:size]
    expected = {name: value.astype(float) for name, value in network.parameters.items()}
    count = len(hidden) + 1
    for _ in range(3):
        H = [X]
        for k in range(1, count + 1):
            Z = H[-1] @ expected[f"W{k}"] + expected[f"b{k}"]
            H.append(np.tanh(Z))
        dZ = (gn.softmax(Z) - np.eye(10)[T]) / size
        for k in range(count, 0, -1):
            dH = dZ @ expected[f"W{k}"].T
            expected[f"W{k}"] -= 0.5 * H[k - 1].T @ dZ
            expected[f"b{k}"] -= 0.5 * dZ.sum(axis=0)
            dZ = dH * (1 - H[k - 1] ** 2)
    with gn.threads(threads):
        state = TrainState(network, gn.SGD())
        for _ in range(3):
            state.step(network.batch(X, T), 0.5)
    for name, value in expected.items():
        assert_allclose(network.parameters[name], value, atol=2e-5)


@pytest.mark.crosscheck
@pytest.mark.parametrize(
    ("ours", "name", "settings"),
    [
        (gn.SGD(0.1, weight_decay=0.01), "SGD", {}),
        (gn.Momentum(0.03, weight_decay=0.01), "SGD", {"momentum": 0.9}),
        (gn.Nesterov(0.03), "SGD", {"momentum": 0.9, "nesterov": True}),
        (gn.Adam(0.002, weight_decay=0.01), "Adam", {}),
        (gn.AdamW(0.002, weight_decay=0.3), "AdamW", {}),
    ],
    ids=repr,
)
def test_training_follows_pytorch(digits, ours, name, settings):
    torch = pytest.importorskip("torch")
    network = gn.Network([gn.Dense(70), gn.LeakyReLU(0.1), gn.Dense(10)], 784, gn.CrossEntropy(0.1), dtype=np.float64)
    W1, b1, W2, b2 = theirs = [torch.tensor(each.copy(), requires_grad=True) for each in network.parameters.values()]
    groups = [{"params": [W1, W2], "weight_decay": ours.weight_decay}, {"params": [b1, b2], "weight_decay": 0}]
    optimizer, state = getattr(torch.optim, name)(groups, ours.lr, **settings), TrainState(network, ours)
    for start in range(0, 1000, 50):
        X, T = digits.train.inputs[start : start + 50].reshape(50, -1) / 255, digits.train.labels[start : start + 50]
        Z = torch.nn.functional.leaky_relu(torch.tensor(X) @ W1 + b1, 0.1) @ W2 + b2
        loss = torch.nn.functional.cross_entropy(Z, torch.tensor(T).long(), label_smoothing=0.1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        assert state.step(network.batch(X, T), ours.lr)[0] == pytest.approx(loss.item(), rel=1e-9)
    for mine, other in zip(network.parameters.values(), theirs, strict=True):
        assert_allclose(mine, other.detach(), atol=1e-9)
