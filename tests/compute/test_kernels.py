"""Compiled kernels against NumPy in float64, on seeded random shapes."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.compute import Batch, NamedArrays, Rows, Windows, has_fast_bfloat16, jit, reuse, uniform
from glassnet.compute.arena import Arena
from glassnet.compute.buffers import zeros
from glassnet.compute.compilation import Executable
from glassnet.compute.program import Program

SIZES = [1, 2, 3, 7, 15, 16, 17, 25, 63, 64, 65, 100, 129, 193, 300, 530]
GUARD = 777.0

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])

needs_bfloat16 = pytest.mark.skipif(not has_fast_bfloat16(), reason="This CPU multiplies in float32 instead.")


def tolerance(dtype):
    return 2e-5 if dtype == np.float32 else 1e-12


def among(filling, dtype, **arrays):
    """The arrays in a vector whose padding, and whose neighbouring arrays, hold `filling`."""
    state = NamedArrays.of({"before": np.zeros(3), **arrays, "after": np.zeros(3)}, dtype)
    state.vector[:] = filling
    state.update(arrays)
    return state


def is_guarded(state, name):
    return (state.vector == GUARD).sum() == state.vector.size - state[name].size


@both_types
@pytest.mark.parametrize("seed", range(60))
def test_products(seed, dtype, cut_finely):
    rng = np.random.default_rng(seed)
    m, k, n = rng.choice(SIZES, 3)
    a = rng.normal(size=(m, k)) * (rng.random((m, k)) < rng.choice([0, 0.05, 0.2, 0.5, 1]))
    b, bias, old = rng.normal(size=(k, n)), rng.normal(size=n), rng.normal(size=(m, n))
    given = among(np.nan, dtype, a=a.T if seed % 2 else a, b=b.T if seed % 3 == 0 else b, other=b)
    state = among(GUARD, dtype, c=old)

    def operands(given):
        return given["a"].T if seed % 2 else given["a"], given["b"].T if seed % 3 == 0 else given["b"]

    def read(given):
        return [np.matmul(*operands(given)) + bias, given["other"].sum(axis=0)]

    def update(given, state):
        state["c"] = state["c"] - 0.25 * np.matmul(*operands(given))
        return ()

    cut_finely()
    trains = rng.random() < 0.7
    with gn.threads(int(rng.integers(1, 5))):
        (stored, column_sums), update = jit(read, trains)(given), jit(update, trains)
        update(given, state)
        update(given, state)
    close = {"atol": tolerance(dtype) * (k + 10), "rtol": 0}
    assert_allclose(stored, a @ b + bias, **close)
    assert_allclose(state["c"], old - 0.5 * a @ b, **close)
    assert_allclose(column_sums, b.sum(axis=0), **close)
    assert is_guarded(state, "c")


@pytest.mark.parametrize("seed", range(12))
def test_winograds_convolution_and_gradients(seed, cut_finely):
    rng = np.random.default_rng(seed)
    (channels, filters), (height, width) = rng.choice([16, 20, 32, 48, 64], 2), rng.choice([7, 8, 11, 12, 23], 2)
    padding = rng.integers(3, size=2)
    layer, count = gn.Conv(int(filters), padding=tuple(padding.tolist())), rng.integers(1, 8)
    shapes = {"X": (count, height + 2 - 2 * padding[0], width + 2 - 2 * padding[1], channels), "b": (filters,)}
    shapes |= {"dY": (count, height, width, filters), "W": (3, 3, channels, filters)}
    arrays = {name: rng.normal(size=shape) for name, shape in shapes.items()}

    def products(given):
        X, dY, W = given["X"], given["dY"], given["W"]
        return [layer.forward(X, W, given["b"]), layer.backward(X, dY, W), layer.gradients(X, dY, W)["W"]]

    cut_finely(1)
    with gn.threads(int(rng.integers(1, 4))):
        found = jit(products, trains=True)(among(np.nan, np.float32, **arrays))
    for each, expected in zip(found, products(arrays), strict=True):
        assert_allclose(each, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("seed", range(12))
def test_tiled_attention(seed, cut_finely):
    rng = np.random.default_rng(seed)
    n, length, heads, size = (int(rng.choice(each)) for each in ([1, 3], [1, 7, 49, 130], [1, 3], [2, 16, 24]))
    layer, context = (
        gn.DotProductAttention(heads, causal=seed % 3 > 0, rotary=seed % 2 > 0),
        (np.arange(length), np.copy),
    )
    arrays = {"X": rng.normal(size=(n, length, 3 * heads * size)), "dY": rng.normal(size=(n, length, heads * size))}

    def attend(given):
        return [layer.forward(given["X"], *context), layer.backward(given["X"], given["dY"], *context)]

    cut_finely(1)
    with gn.threads(int(rng.integers(1, 4))):
        found = jit(attend, trains=True)(among(np.nan, np.float32, **arrays))
    for each, expected in zip(found, attend(arrays), strict=True):
        assert_allclose(each, expected, atol=2e-5)


def test_attention_stores_no_square():
    def held(length):
        X = np.zeros((1, length, 48), np.float32)
        function = partial(gn.DotProductAttention(causal=True).backward, positions=np.arange(length), remember=np.copy)
        return Executable(lambda X, dY: [function(X, dY)], (X, X[..., :16].copy())).program.nbytes

    assert held(1000) < 11 * held(100)


@pytest.mark.parametrize("index", [5, -6, 2**40])
def test_an_index_outside_a_table_is_an_error(index):
    table, indices = np.arange(15, dtype=np.float32).reshape(5, 3), np.array([[4, -1], [0, 0]])
    lookup, scatter = jit(lambda table, at: [table[at]]), jit(lambda at, rows: [gn.scatter_add(5, at, rows)])
    assert_array_equal(lookup(table, indices)[0], table[indices])
    assert_array_equal(scatter(indices, table[indices])[0], table * [[2], [0], [0], [0], [2]])
    wrong = np.where(indices == 4, index, indices)
    for function, arguments in ((lookup, (table, wrong)), (scatter, (wrong, table[indices]))):
        with pytest.raises(IndexError):
            function(*arguments)


@needs_bfloat16
@pytest.mark.parametrize("seed", range(6))
def test_products_in_bfloat16(seed, cut_finely):
    rng = np.random.default_rng(seed)
    (m, k, n), (channels, filters) = rng.choice([32, 34, 65, 100], 3), rng.choice([16, 17, 34], 2)
    shapes = {"X": (3, m, k), "W": (k, n), "dY": (3, m, n)}
    shapes |= {"images": (3, 11, 12, channels), "filters": (3, 3, channels, filters), "dI": (3, 11, 12, filters)}
    arrays = {name: rng.normal(size=shape) for name, shape in shapes.items()}

    def products(given):
        (X, W, dY, images, weights, dI), conv = (given[name] for name in shapes), gn.Conv(int(filters), padding=1)
        dense = [X @ W, dY @ W.T, gn.Linear().gradients(X, dY)["W"]]
        back = [conv.backward(images, dI, weights), conv.gradients(images, dI, weights)["W"]]
        return [*dense, conv.forward(images, weights), *back]

    cut_finely(1)
    found = jit(products, trains=True, bfloat16=True)(among(np.nan, np.float32, **arrays))
    errors = [np.std(each - exact) / np.std(exact) for each, exact in zip(found, products(arrays), strict=True)]
    assert max(errors[:3]) < 0.003 and 0.001 < max(errors[3:]) < 0.02


@needs_bfloat16
@pytest.mark.parametrize(("length", "causal"), [(97, False), (80, True)])
def test_attention_in_bfloat16(length, causal):
    rng, layer = np.random.default_rng(length), gn.DotProductAttention(2, causal)
    X, dY = rng.normal(size=(2, length, 3 * 66)), rng.normal(size=(2, length, 66))

    def both_ways(X, dY):
        others = np.arange(length, like=X), lambda keys: keys
        return [layer.forward(X, *others), layer.backward(X, dY, *others)]

    compiled = jit(both_ways, bfloat16=True)
    compiled(np.full(X.shape, np.nan, np.float32), dY.astype(np.float32))  # It must leave nothing behind.
    for each, exact in zip(compiled(X.astype(np.float32), dY.astype(np.float32)), both_ways(X, dY), strict=True):
        assert 0.001 < np.std(each - exact) / np.std(exact) < 0.01


@needs_bfloat16
def test_bfloat16_skips_only_pairs_of_two_zeros():
    rng = np.random.default_rng(0)
    X = rng.integers(9, size=(66, 200), dtype=np.uint8) * (rng.random((66, 200)) < 0.1)
    W, dY = (rng.integers(9, size=shape).astype(np.float32) for shape in [(200, 40), (66, 40)])
    products = jit(lambda batch, W, dY: [batch.X @ W, batch.X.T @ dY], bfloat16=True)
    Y, dW = products(Batch(Rows(X), range(66)), W, dY)
    assert (Y == X @ W).all() and (dW == X.T @ dY).all()  # Small whole numbers are exact in bfloat16.


@needs_bfloat16
@pytest.mark.parametrize("seed", range(4))
def test_direct_convolutions_in_bfloat16(seed, cut_finely):
    rng = np.random.default_rng(seed)
    channels, filters = map(int, rng.choice([16, 18, 48], 2))
    conv = gn.Conv(filters, size=[1, 3, 5, 2][seed], stride=[2, 2, 1, 1][seed], padding=[0, 1, 2, 0][seed])
    shapes = {"X": (6, 9, 8, channels), "W": (conv.size, conv.size, channels, filters)}
    shapes["dY"] = (6, *conv.output_shape(shapes["X"][1:]))
    arrays = {name: rng.normal(size=shape) for name, shape in shapes.items()}

    def products(given):
        X, W, dY = (given[name] for name in shapes)
        return [conv.forward(X, W), conv.backward(X, dY, W), conv.gradients(X, dY, W)["W"]]

    cut_finely(1)
    found = jit(products, trains=True, bfloat16=True)(among(np.nan, np.float32, **arrays))
    for each, exact in zip(found, products(arrays), strict=True):
        assert 0.001 < np.std(each - exact) / np.std(exact) < 0.003


@needs_bfloat16
@pytest.mark.parametrize("pool", [gn.MaxPool(), gn.MaxPool(3, 2, 1), gn.AvgPool()], ids=str)
def test_images_stored_in_bfloat16_give_nearly_the_same_gradients(pool):
    rng = np.random.default_rng(0)
    X, T = rng.random((4, 16, 16, 3), np.float32), rng.integers(3, size=4)
    block = gn.Conv(16, padding=1, bias=False), gn.BatchNorm(), gn.Tanh()
    layers = [block[0], pool, *block[1:], gn.Residual(*block), gn.GlobalAvgPool(), gn.Dense(3)]
    changes = []
    for precision in ("float32", "bfloat16"):
        network = gn.Network(layers, X.shape[1:])
        before = network.parameters["W1"].copy()
        gn.TrainState(network, gn.SGD(lr=1), precision=precision).step(network.batch(X, T))
        changes.append(network.parameters["W1"] - before)
    assert 0 < np.std(changes[1] - changes[0]) / np.std(changes[0]) < 0.05


def test_a_variance_over_images_does_not_cancel():
    images = (1000 + np.random.default_rng(0).normal(size=(6, 5, 7, 3))).astype(np.float32)
    (variance,) = jit(lambda X: [((X - X.reshape(-1, 3).mean(axis=0)) ** 2).reshape(-1, 3).mean(axis=0)])(images)
    assert_allclose(variance, images.astype(float).var(axis=(0, 1, 2)), rtol=1e-3)


def test_skipping_zeros_changes_no_bit():
    rng = np.random.default_rng(0)
    sparse, b = rng.normal(size=(4, 700)) * (rng.random((4, 700)) < 0.1), rng.normal(size=(700, 120))
    product = jit(lambda a: [a @ b])
    (among_dense_rows,) = product(np.vstack([sparse, rng.normal(size=(60, 700))], dtype=np.float32))
    assert_array_equal(product(sparse.astype(np.float32))[0], among_dense_rows[:4])


@pytest.mark.parametrize(("channels", "filters", "size"), [(64, 40, 1), (128, 33, 3), (256, 260, 2), (250, 70, 2)])
def test_a_convolution_over_many_sparse_channels(channels, filters, size):
    rng, conv = np.random.default_rng(0), gn.Conv(filters, size, stride=2, padding=size // 2)
    X = rng.normal(size=(3, 5, 6, channels)) * (rng.random((3, 5, 6, channels)) < 0.1)
    arrays = {"X": X, "W": rng.normal(size=(size, size, channels, filters))}

    def products(given):
        Y = conv.forward(given["X"], given["W"])
        return [Y, conv.backward(given["X"], Y, given["W"]), conv.gradients(given["X"], Y, given["W"])["W"]]

    for found, exact in zip(jit(products)(among(np.nan, np.float32, **arrays)), products(arrays), strict=True):
        assert_allclose(found, exact, atol=1e-5 * np.abs(exact).max())


def mixture(x, row, column):
    centred = x - x.mean(axis=-1, keepdims=True)
    spread = x.max(axis=-1, keepdims=True) - x.min(axis=-1, keepdims=True)
    return np.where(x > row, centred**2 / (1 + spread), np.minimum(-np.abs(x), column)) + np.sqrt(row * row + 3)


@both_types
@pytest.mark.parametrize("seed", range(20))
def test_fused_loops(seed, dtype, cut_finely):
    rng = np.random.default_rng(seed)
    m, n = rng.choice(SIZES[1:], 2)
    x, row, column = (rng.normal(size=shape).astype(dtype) for shape in [(m, n), n, (m, 1)])
    state = among(GUARD, dtype, result=x)

    def store(given, state):
        state["result"] = mixture(given["x"], given["row"], given["column"])
        return ()

    cut_finely()
    with gn.threads(int(rng.integers(1, 4))):
        jit(store)(among(np.nan, dtype, x=x, row=row, column=column), state)
    assert_allclose(state["result"], mixture(x.astype(float), row, column), atol=tolerance(dtype) * 10)
    assert is_guarded(state, "result")


@both_types
@pytest.mark.parametrize(
    "function", [np.floor, np.exp, np.log, np.tanh, lambda x: np.maximum(x, 0), lambda x: np.minimum(0, x)]
)
def test_elementary_functions(function, dtype):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 2000), np.linspace(0, 80, 2000), [700, 1e4, np.inf, np.nan]])
    x = np.stack([sizes, -sizes]).astype(dtype)
    (result,) = jit(lambda x: [function(x)])(x)
    with np.errstate(all="ignore"):
        expected = function(x.astype(float)).astype(dtype)
    assert_allclose(result, expected, rtol=4 * np.finfo(dtype).eps, atol=np.finfo(dtype).tiny)


loaded = jit(lambda samples: [samples.X])


@pytest.mark.parametrize("stored", ["uint8", "int16", "float32", "float64", "bool"])
@pytest.mark.parametrize("width", [1, 37, 784])
def test_rows_are_converted_as_they_are_drawn(stored, width, cut_finely):
    rng = np.random.default_rng(0)
    rows, chosen = Rows(rng.integers(256, size=(50, width)).astype(stored), scale=0.25), rng.integers(50, size=33)
    cut_finely()
    assert_array_equal(loaded(Batch(rows, chosen))[0], rows.values[chosen] * 0.25)
    with pytest.raises(IndexError):
        loaded(Batch(rows, chosen + 50))


def test_a_short_range_is_filled_up_with_its_first_row():
    rows = Rows(np.arange(12.0).reshape(6, 2))
    for chosen, expected in ((range(4, 6), [4, 5, 4, 4]), (range(1, 5), [1, 2, 3, 4]), (range(5, 6), [5, 5, 5, 5])):
        assert_array_equal(loaded(Batch(rows, chosen, padded_size=4))[0], rows.values[expected])
    for chosen in (range(5, 7), range(5), range(2, 2), range(-1, 2)):
        with pytest.raises(IndexError):
            loaded(Batch(rows, chosen, padded_size=4))


def test_random_numbers_are_uniform_independent_and_the_same_on_any_threads_and_in_numpy(cut_finely):
    def pair(key):
        return [uniform(key, stream, (300, 333), np.float32) + 0.0 * key for stream in range(2)]

    def draw(threads, key):
        with gn.threads(threads):
            return np.array(jit(pair)(key))

    cut_finely()
    first, second = draw(1, 5), draw(1, 6)
    assert_array_equal(first, draw(3, 5))
    assert_array_equal(first, pair(5))
    assert first.min() >= 0 and first.max() < 1
    assert_allclose(np.histogram(first, 10, (0, 1))[0] / first.size, 0.1, atol=0.003)
    others = [first[0], first[1], second[0], np.roll(first[0], 1, axis=0), np.roll(first[0], 1, axis=1)]
    assert_allclose(np.corrcoef([each.ravel() for each in others]), np.eye(5), atol=0.012)


def test_the_callers_floating_point_mode_is_left_alone():
    jit(lambda x: [x + 1])(np.ones((2, 2), np.float32))
    assert np.float32(1e-38) / np.float32(100) > 0


@pytest.mark.parametrize("seed", range(12))
def test_chunks_that_share_memory_give_the_same_bits(seed, cut_finely, monkeypatch):
    rng = np.random.default_rng(seed)
    n, channels, filters, threads = (int(rng.integers(*each)) for each in [(7, 20), (1, 20), (1, 40), (1, 4)])
    images, W = rng.normal(size=(n, 7, 6, channels)), rng.normal(size=(9 * channels, filters))
    windows = Windows((3, 3), (1, 1), (1, 1))

    def there_and_back(samples):
        between = np.maximum(windows.unfold(samples.X.reshape(images.shape)) @ W, 0)
        return [2 * windows.fold(between @ W.T, images.shape)]

    cut_finely(int(rng.choice([1, 3000])))
    with gn.threads(threads):
        (shared,) = jit(there_and_back)(Batch(Rows(images), range(n)))
        monkeypatch.setattr("glassnet.compute.scheduling.reuse_memory", lambda *_: None)
        assert_array_equal(shared, jit(there_and_back)(Batch(Rows(images), range(n)))[0])


def test_chunks_share_memory_beside_a_numpy_call(cut_finely, monkeypatch):
    """The NumPy call reads a whole buffer. The others still serve one chunk after another."""
    made, original = [], Program.buffer
    monkeypatch.setattr(Program, "buffer", lambda *given: made.append(original(*given)) or made[-1])
    images, W = np.ones((4, 2, 2, 3), np.float32), np.ones((3, 5), np.float32)
    cut_finely(1)
    with gn.threads(1):
        (result,) = jit(lambda x: [np.sin(x @ W @ W.T)])(images)
    (between,) = [buffer for buffer in made if buffer.shape == (4, 2, 2, 5)]
    assert_allclose(result, np.sin(15), rtol=1e-6)
    assert between[0].all() and not between[1:].any()


@pytest.mark.parametrize("name", ["max", "min", "sum", "argmax"])
@pytest.mark.parametrize("width", [2, 16, 37])
def test_a_nan_anywhere_in_a_row_wins_its_reduction(name, width):
    x = np.random.default_rng(0).normal(size=(width + 2, width))
    x[np.arange(width), np.arange(width)], x[-1, 0] = np.nan, np.inf
    (result,) = jit(lambda x: [getattr(x, name)(axis=-1, keepdims=True)])(x)
    assert_allclose(result, getattr(x, name)(axis=-1, keepdims=True))


@pytest.mark.parametrize("depth", [1, 70])
@pytest.mark.parametrize(
    "rule",
    [
        lambda old, sums: old - 0.3 * sums,
        lambda old, sums: 0.9 * old - sums,
        lambda old, sums: old - 0.3 * (sums + old),
        lambda old, sums: sums - old,
        lambda old, sums: old * sums,
        lambda old, sums: sums,
    ],
)
def test_rows_with_no_terms_are_passed_over_only_if_that_changes_nothing(rule, depth):
    rng = np.random.default_rng(0)
    a, b, old = rng.normal(size=(depth, 50)), rng.normal(size=(depth, 40)), rng.normal(size=(50, 40))
    a[:, 5:], a[:-1, 3] = 0, 0
    state = NamedArrays.of({"c": old}, np.float64)
    jit(lambda state, a: state.update({"c": rule(state["c"], a.T @ b)}) or ())(state, a)
    assert_allclose(state["c"], rule(old, a.T @ b))


def test_only_addresses_are_relocated_and_no_number_that_looks_like_one():
    arena, vector = Arena(), zeros((8,), np.float32)
    place = arena.address(vector[3:])
    arena.job([place, int(place), arena.address(zeros((8,), np.float32))])
    ((_, positions),) = arena.detach(vector)
    assert positions.tolist() == [0]


@pytest.mark.parametrize("count", [2, 3])
def test_threads_that_keep_their_columns_apart_give_the_same_step(count, monkeypatch):
    moves, find = [], reuse._column_moves
    monkeypatch.setattr(reuse, "_column_moves", lambda *given: moves.append([*find(*given)]) or moves[-1])
    rng = np.random.default_rng(count)
    X, T = rng.random((40, 700)) * (rng.random((40, 700)) < 0.3), rng.integers(3, size=40)
    layers, found = [gn.Dense(300), gn.ReLU(), gn.Dropout(0.2), gn.Dense(50), gn.Tanh(), gn.Dense(3)], []
    for mode in gn.threads(count), gn.eager():
        network = gn.Network(layers, 700)
        with mode:
            gn.TrainState(network, gn.SGD(lr=1)).step(network.batch(X, T))
        found.append(network.parameters)
    assert sum(map(bool, moves)) >= 3
    for name in found[0]:
        assert_allclose(found[0][name], found[1][name], atol=1e-5)
