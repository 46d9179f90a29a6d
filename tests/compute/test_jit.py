"""Compiling never changes an answer: `jit` against the same function in plain NumPy."""

import gc
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.compute import NamedArrays, Windows, buffers, clear_cache, jit, passes, scatter_add
from glassnet.compute.graph import Graph, reachable
from glassnet.compute.tracer import Tracer, Untraceable

LENGTHS = [1, 2, 3, 5, 17, 40]


def floats(x):
    return x * 1.0


def some_axis(x, rng):
    return int(rng.integers(x.ndim))


def some_slices(x, rng):
    choices = [slice(None), slice(None, None, -1), slice(None, None, 2), slice(-2, None), 0, -1]
    return tuple(choices[rng.integers(len(choices))] for _ in range(x.ndim))


def like(x, rng):
    """Constants that broadcast against x."""
    return rng.integers(-2, 3, [rng.choice([1, length]) for length in x.shape][rng.integers(x.ndim + 1) :]) / 2


def masked(x, rng):
    y = floats(x)
    y[y < 0] = 0.5
    y += x
    return y


def indices(x, rng):
    return np.argmax(floats(x).reshape(len(x), -1).T, axis=-1)


# Each takes an array with at least one axis. Values stay small multiples of a half, so no rounding can flip a test.
UNARY = [
    lambda x, rng: x > like(x, rng),
    lambda x, rng: x + like(x, rng),
    lambda x, rng: x * int(rng.integers(-2, 3)),
    lambda x, rng: sum(x > each for each in (-1, 0, 1)),
    lambda x, rng: (x > 0) + (x > 1) + (x > -1),
    lambda x, rng: ~(x > 0) ^ (x < -1) | (x == 1) & (x != 2),
    lambda x, rng: np.where(x > 0, 1, x),
    lambda x, rng: np.clip(floats(x), -1, 1.5),
    lambda x, rng: np.sign(floats(x)) * np.floor(x / 2),
    lambda x, rng: np.minimum(abs(floats(x)), 2) ** 2,
    lambda x, rng: floats(x).astype(int) % 3,
    lambda x, rng: x.astype(np.int64) * 2**40 + 1 > 2**40,
    lambda x, rng: x.astype(bool),
    lambda x, rng: x.sum(some_axis(x, rng), keepdims=bool(rng.integers(2))),
    lambda x, rng: x.sum(tuple(range(x.ndim - 1))),
    lambda x, rng: floats(x) - x.sum(),
    lambda x, rng: floats(x) - x.max(some_axis(x, rng), keepdims=True),
    lambda x, rng: x.min(-1),
    lambda x, rng: x.argmax(some_axis(x, rng)),
    lambda x, rng: np.all(x, axis=-1, keepdims=True),
    lambda x, rng: np.cumsum(x, axis=-1),
    lambda x, rng: x.T,
    lambda x, rng: x.transpose(rng.permutation(x.ndim).tolist()),
    lambda x, rng: np.moveaxis(x, 0, -1).reshape(-1, len(x)),
    lambda x, rng: x.reshape(x.shape[::-1]),
    lambda x, rng: x[some_slices(x, rng)],
    lambda x, rng: np.expand_dims(x, some_axis(x, rng)) + np.zeros((3,) + (1,) * (x.ndim + 1)) if x.ndim < 4 else x,
    lambda x, rng: np.broadcast_to(x[..., :1], x.shape),
    lambda x, rng: np.concatenate([floats(x), x * 2.0], some_axis(x, rng)),
    lambda x, rng: x @ like(np.zeros((x.shape[-1], 1)), rng).sum() ** np.zeros((x.shape[-1], rng.choice(LENGTHS))),
    lambda x, rng: x @ rng.integers(-1, 2, x.shape[-1]).astype(float),
    lambda x, rng: np.tensordot(floats(x), x > 0, ([0], [0])) if x.ndim < 3 else floats(x) @ (x > 0).mT,
    lambda x, rng: x[indices(x, rng)[:7]],
    lambda x, rng: scatter_add(len(x), indices(x, rng), floats(x).reshape(len(x), -1).T),
    masked,
]
BINARY = [np.add, np.multiply, np.maximum, np.less, np.logical_and, lambda a, b: np.where(a > 0, b, a)]


def random_expression(seed, *inputs):
    rng, values = np.random.default_rng(seed), list(inputs)
    for _ in range(7):
        x = values[-1 if rng.random() < 0.6 else rng.integers(len(values))]
        x = x.reshape(x.shape or 1)
        others = [y for y in values if y.shape in (x.shape, x.shape[-1:], ())]
        if others and rng.random() < 0.3:
            y = BINARY[rng.integers(len(BINARY))](x, others[rng.integers(len(others))])
        else:
            y = UNARY[rng.integers(len(UNARY))](x, rng)
        values.append(np.clip(y, -8, 8) if y.dtype.kind == "f" and rng.random() < 0.5 else y)
    return values[-1], values[-2], values[-4]


@pytest.mark.parametrize("seed", range(int(os.environ.get("GLASSNET_TEST_EXPRESSIONS", 60))))
def test_random_expressions_agree_with_numpy(seed, cut_finely):
    rng = np.random.default_rng(seed)
    shape = rng.choice(LENGTHS[: 6 if seed % 2 else 4], rng.integers(1, 4 if seed % 2 else 5))
    x, y = (rng.integers(-4, 5, size) / 2 for size in (shape, shape[-1:]))
    function = jit(lambda x, y: random_expression(seed, x, y, x), trains=seed % 3 == 0)
    cut_finely(int(rng.choice([1, 10**9])))
    for given in (x, -x):
        with gn.threads(seed % 3 + 1):
            found = function(given, y)
        with gn.eager():
            expected = function(given, y)
        for one, other in zip(found, expected, strict=True):
            assert (np.shape(one), np.result_type(one)) == (np.shape(other), np.result_type(other))
            assert_allclose(one, other, rtol=1e-12)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True) - np.log(x * x + 1) * np.tanh(x),
        lambda x: (x.sum(axis=-1, keepdims=True) ** 2).sum(axis=-1, keepdims=True),
        lambda x: x[:, :1].sum(axis=-1, keepdims=True) + x[:, :3].max(axis=-1, keepdims=True) + x,
        lambda x: x.T.sum(axis=-1, keepdims=True) * x.T - x.mean(axis=0)[:, None],
        lambda x: (x - x.mean()) / x.std(axis=0) + x.var(axis=-1, keepdims=True, ddof=1),
        lambda x: abs(x) ** np.arange(10) + np.sin(x) + abs(x) ** 0.5,
        lambda x: x - x.sum(axis=1, keepdims=True, dtype=float),
        lambda x: np.einsum("ij,ik->kj", x, x[:, :3]) + np.einsum("ij->j", x),
        lambda x: np.stack(np.split(x, 2, axis=1), axis=1).swapaxes(0, 2).flatten(),
        lambda x: np.take_along_axis(x, x.argsort(axis=-1), axis=-1),
        lambda x: x.reshape(2, 4, 5, 10) @ x.reshape(2, 4, 5, 10).transpose(0, 1, 3, 2),
        lambda x: x.reshape(400, 1, 1) @ x.reshape(400, 1, 1),
        lambda x: sum([x] * 1200),
    ],
)
def test_smooth_expressions_agree_with_numpy(function):
    x = np.random.default_rng(0).normal(size=(40, 10))
    assert_allclose(jit(lambda x: [function(x)])(x)[0], function(x), atol=1e-12)


def test_large_whole_numbers_stay_exact():
    x = np.array([2**40, 2**24])
    assert jit(lambda x: [x + 1, x == 2**24 + 1, x.sum()])(x)[0].tolist() == [2**40 + 1, 2**24 + 1]
    assert not jit(lambda x: [x == 2**24 + 1])(x)[0].any()


def changes_a_view(x):
    y = x * 2
    row = y[0]
    y += 1
    return row


@pytest.mark.parametrize("use", [bool, np.asarray, np.unique, lambda x: x[x > 0], changes_a_view])
def test_what_needs_values_is_refused(use):
    with pytest.raises(Untraceable):
        jit(lambda x: [use(x)])(np.ones((4, 4)))


@pytest.mark.parametrize(
    "rule",
    [
        lambda a, b: (a + a[:1], b),
        lambda a, b: (a - a[::-1], b.T),
        lambda a, b: (a @ a, b @ a),
        lambda a, b: (b, a),
        lambda a, b: (a + b.T, b - a.sum(axis=0)),
        lambda a, b: (a + b[0, 0], b * a[1:2, 2:3]),
    ],
)
def test_updates_see_the_state_as_it_was(rule, cut_finely):
    a, b = np.random.default_rng(0).normal(size=(2, 40, 40))
    state = NamedArrays.of({"a": a, "b": b}, np.float64)

    def update(state):
        before = state["a"]
        state["a"], state["b"] = rule(state["a"], state["b"])
        return [before]

    cut_finely()
    with gn.threads(3):
        assert_array_equal(jit(update, trains=True)(state)[0], a)
    assert_allclose([state["a"], state["b"]], rule(a, b))


def test_one_program_serves_all_state_of_one_layout():
    traces = []

    @jit
    def grow(state, factor):
        traces.append(factor)
        state["x"] = factor * np.cumsum(state["x"])
        return ()

    states = [NamedArrays.of({"x": np.full(2, start)}, np.float32) for start in (1, 10)]
    for factor, state in enumerate(states * 2, start=2):
        grow(state, float(factor))
    assert ([state["x"].tolist() for state in states], len(traces)) == ([[8, 24], [150, 450]], 1)


def rows(A):
    return A.reshape(-1, A.shape[-1])


@pytest.mark.parametrize(
    "spelling",
    [
        lambda U, dY: rows(U).T @ rows(dY),
        lambda U, dY: (rows(dY).T @ rows(U)).T,
        lambda U, dY: U.reshape(len(U), -1).reshape(-1, U.shape[-1]).transpose() @ rows(dY * 1.0),
        lambda U, dY: np.einsum("nyxk,nyxf->kf", U, dY),
        lambda U, dY: np.einsum("nyxf,nyxk->kf", dY, U),
        lambda U, dY: np.tensordot(U, dY, ([0, 1, 2], [0, 1, 2])),
    ],
)
def test_a_convolutions_weight_gradient_is_found_however_it_is_spelt(spelling):
    rng, windows, graph = np.random.default_rng(0), Windows((3, 2), (1, 2), (1, 0)), Graph(float)
    X, dY = rng.normal(size=(3, 5, 6, 4)), rng.normal(size=(3, 5, 3, 7))

    def dW(X, dY):
        return [spelling(windows.unfold(X), dY)]

    (traced,) = dW(*(Tracer(graph, graph.add("input", (), each.shape, k)) for k, each in enumerate((X, dY))))
    operations = {node.operation for node in reachable(passes.optimise(graph, [traced.node])[1])}
    assert "conv_weight_gradient" in operations and not operations & {"unfold", "matmul"}
    assert_allclose(jit(dW)(X, dY)[0], dW(X, dY)[0], atol=1e-12)


def test_programs_for_many_batch_sizes_are_freed_without_the_garbage_collector(monkeypatch):
    monkeypatch.setattr("glassnet.compute.cache.CACHE_BYTES", 0)
    network, X = gn.Network([gn.Dense(200), gn.ReLU(), gn.Dense(3)], 500), np.ones((30, 500))
    clear_cache()
    gc.collect()
    gc.disable()
    try:
        before = sum(each.nbytes for each in buffers.allocations.values())
        for count in range(5, 30):
            network.gradients(X[:count], np.zeros(count))
        held = sum(each.nbytes for each in buffers.allocations.values()) - before
    finally:
        gc.enable()
    assert held < 6 * network.parameters.vector.nbytes
