"""Compiled programs against NumPy in float64, on seeded random shapes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet.compute import Program, RowLoader, Rows, Sharing, Windows

SIZES = [1, 2, 3, 7, 15, 16, 17, 25, 63, 64, 65, 100, 129, 193, 300, 530]
GUARD = 777.0

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def tolerance(dtype):
    return 2e-5 if dtype == np.float32 else 1e-12


def hostile(program, values):
    """The values in a buffer whose surroundings are NaN, so that reading past them would show."""
    buffer = program.buffer((len(values) + 2, values.shape[1]))
    buffer.base.view(program.dtype)[:] = np.nan
    buffer[1:-1] = values
    return program.wrap(buffer[1:-1])


def guarded(program, rows, columns):
    whole = program.buffer((rows + 2, columns + 40))
    whole[:] = GUARD
    return whole, whole[1:-1, 3 : 3 + columns]


@both_types
@pytest.mark.parametrize("seed", range(60))
def test_products(seed, dtype):
    rng = np.random.default_rng(seed)
    m, k, n = rng.choice(SIZES, 3)
    a = rng.normal(size=(m, k)) * (rng.random((m, k)) < rng.choice([0, 0.05, 0.2, 0.5, 1]))
    b, bias, old = rng.normal(size=(k, n)), rng.normal(size=n), rng.normal(size=(m, n))
    program = Program(dtype, Sharing(int(rng.integers(1, 5)), rows_first=rng.random() < 0.3))
    A = hostile(program, a.T).T if seed % 2 else hostile(program, a)
    B = hostile(program, b.T).T if seed % 3 == 0 else hostile(program, b)
    stored = program.array(A @ B + bias)
    whole, updated = guarded(program, m, n)
    updated[:] = old
    program.store([updated], [program.wrap(updated) - 0.25 * (A @ B)])
    column_sums = program.array(hostile(program, b).sum(axis=0))
    program.run()
    program.run()
    close = {"atol": tolerance(dtype) * (k + 10), "rtol": 0}
    assert_allclose(stored, a @ b + bias, **close)
    assert_allclose(updated, old - 0.5 * a @ b, **close)
    assert_allclose(column_sums, b.sum(axis=0), **close)
    assert (whole == GUARD).sum() == whole.size - updated.size


def test_skipping_zeros_changes_no_bit():
    rng = np.random.default_rng(0)
    sparse, b = rng.normal(size=(4, 700)) * (rng.random((4, 700)) < 0.1), rng.normal(size=(700, 120))
    program = Program(np.float32)
    alone = program.array(program.wrap(sparse) @ b)
    among_dense_rows = program.array(program.wrap(np.vstack([sparse, rng.normal(size=(60, 700))])) @ b)
    program.run()
    assert_array_equal(alone, among_dense_rows[:4])


def mixture(x, row, column):
    centred = x - x.mean(axis=-1, keepdims=True)
    spread = x.max(axis=-1, keepdims=True) - x.min(axis=-1, keepdims=True)
    return np.where(x > row, centred**2 / (1 + spread), np.minimum(-np.abs(x), column)) + np.sqrt(row * row + 3)


@both_types
@pytest.mark.parametrize("seed", range(20))
def test_formulas(seed, dtype):
    rng = np.random.default_rng(seed)
    m, n = rng.choice(SIZES[1:], 2)
    x, row, column = (rng.normal(size=shape).astype(dtype) for shape in [(m, n), n, (m, 1)])
    program = Program(dtype, Sharing(int(rng.integers(1, 4))))
    whole, result = guarded(program, m, n)
    program.store([result], [mixture(hostile(program, x), program.wrap(row), program.wrap(column))])
    program.run()
    assert_allclose(
        result, mixture(x.astype(float), row, column), atol=tolerance(np.float32 if dtype == np.float32 else dtype)
    )
    assert (whole == GUARD).sum() == whole.size - result.size


@both_types
@pytest.mark.parametrize(
    "function", [np.floor, np.exp, np.log, np.tanh, lambda x: np.maximum(x, 0), lambda x: np.minimum(0, x)]
)
def test_elementary_functions(function, dtype):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 2000), np.linspace(0, 80, 2000), [700, 1e4, np.inf, np.nan]])
    x = np.stack([sizes, -sizes]).astype(dtype)
    program = Program(dtype)
    result = program.array(function(program.wrap(x)))
    program.run()
    with np.errstate(all="ignore"):
        expected = function(x.astype(float)).astype(dtype)
    assert_allclose(result, expected, rtol=4 * np.finfo(dtype).eps, atol=np.finfo(dtype).tiny)


@pytest.mark.parametrize("stored", ["uint8", "int16", "float32", "float64", "bool"])
@pytest.mark.parametrize("width", [1, 37, 784])
def test_rows_are_converted_as_they_are_drawn(stored, width):
    rng = np.random.default_rng(0)
    rows, chosen = Rows(rng.integers(256, size=(50, width)).astype(stored), scale=0.25), rng.integers(50, size=33)
    program = Program(np.float32, Sharing(2))
    loader = RowLoader(program, 33, (width,), rows.values.dtype)
    loader.choose(rows, chosen)
    program.run()
    assert_array_equal(program.array(loader.value), rows.values[chosen] * 0.25)
    with pytest.raises(IndexError):
        loader.choose(rows, chosen + 50)


def test_random_numbers_are_uniform_independent_and_the_same_on_any_threads():
    def draw(threads, key):
        program = Program(np.float32, Sharing(threads))
        pair = [program.array(program.uniform((300, 333), np.array([key]))) for _ in range(2)]
        program.run()
        return np.array(pair)

    first, second = draw(1, 5), draw(1, 6)
    assert_array_equal(first, draw(3, 5))
    assert first.min() >= 0 and first.max() < 1
    assert_allclose(np.histogram(first, 10, (0, 1))[0] / first.size, 0.1, atol=0.003)
    others = [first[0], first[1], second[0], np.roll(first[0], 1, axis=0), np.roll(first[0], 1, axis=1)]
    assert_allclose(np.corrcoef([each.ravel() for each in others]), np.eye(5), atol=0.012)


def test_the_callers_floating_point_mode_is_left_alone():
    program = Program(np.float32)
    program.array(program.wrap(np.ones((2, 2))) + 1)
    program.run()
    assert np.float32(1e-38) / np.float32(100) > 0


@pytest.mark.parametrize("use", [np.sin, bool, np.asarray, lambda x: x**0.3, lambda x: x[:, ::2], lambda x: x.sum()])
def test_what_cannot_be_compiled_is_refused(use):
    with pytest.raises(TypeError, match="cannot use"):
        use(Program(np.float32).wrap(np.ones((4, 4))))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x.sum(axis=-1, keepdims=True) ** 2).sum(axis=-1, keepdims=True),
        lambda x: x[:, :1].sum(axis=-1, keepdims=True) + x[:, :3].max(axis=-1, keepdims=True) + x,
        lambda x: x * ((x > 0) + (x > -1)),
        lambda x: x.T.sum(axis=-1, keepdims=True) * x.T - x.mean(axis=0)[:, None],
    ],
)
def test_tracing_agrees_with_numpy(function):
    x, program = np.random.default_rng(0).normal(size=(40, 10)), Program(np.float64)
    result = program.array(function(program.wrap(x)))
    program.run()
    assert_allclose(result, function(x))


@pytest.mark.parametrize("function", [lambda x: x + x[:1], lambda x: x - x[::-1], lambda x: x + x.T, lambda x: x @ x])
def test_a_store_reads_its_destination_as_it_was(function):
    x, program = np.random.default_rng(0).normal(size=(40, 40)), Program(np.float64, Sharing(3))
    buffer = program.array(program.wrap(x))
    program.store([buffer], [function(program.wrap(buffer))])
    program.run()
    assert_allclose(buffer, function(x))


def test_a_short_range_is_filled_up_with_its_first_row():
    rows, program = Rows(np.arange(12.0).reshape(6, 2)), Program(np.float64)
    loader = RowLoader(program, 4, (2,), rows.values.dtype)
    for chosen, expected in ((range(4, 6), [4, 5, 4, 4]), (range(1, 5), [1, 2, 3, 4]), (range(5, 6), [5, 5, 5, 5])):
        loader.choose(rows, chosen)
        program.run()
        assert_array_equal(program.array(loader.value), rows.values[expected])
    for chosen in (range(5, 7), range(5), range(2, 2), range(-1, 2)):
        with pytest.raises(IndexError):
            loader.choose(rows, chosen)


@pytest.mark.parametrize("seed", range(12))
def test_chunks_that_share_memory_give_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    n, channels, filters, threads, chunk = (
        int(rng.integers(*each)) for each in [(7, 20), (1, 20), (1, 40), (1, 4), (1, 3)]
    )
    images, weights = rng.normal(size=(n, 7, 6, channels)), rng.normal(size=(9 * channels, filters))
    windows, source = Windows((3, 3), (1, 1), (1, 1)), Rows(images)

    def computed(shares_memory):
        program = Program(np.float32, Sharing(threads, chunk=chunk))
        loader, W = RowLoader(program, n, images.shape[1:], images.dtype), program.wrap(weights)
        between = program.computed(np.maximum(program.computed(windows.unfold(loader.value) @ W), 0))
        answer = program.array(2 * windows.fold(between @ W.T, images.shape))
        if shares_memory:
            program.keep_only([answer])
        loader.choose(source, range(n))
        program.run()
        program.run()
        return answer, program.array(between)

    (shared, between), (apart, all_between) = computed(True), computed(False)
    assert_array_equal(shared, apart)
    if threads == 1:  # More threads would wait for W.T between the two uses.
        assert all_between[-1].any() and not between[-1].any()


@pytest.mark.parametrize("name", ["max", "min", "sum"])
@pytest.mark.parametrize("width", [2, 16, 37])
def test_a_nan_anywhere_in_a_row_wins_its_reduction(name, width):
    x, program = np.random.default_rng(0).normal(size=(width + 2, width)), Program(np.float64)
    x[np.arange(width), np.arange(width)], x[-1, 0] = np.nan, np.inf
    result = program.array(getattr(program.wrap(x), name)(axis=-1, keepdims=True))
    program.run()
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
    program = Program(np.float64)
    updated = program.array(program.wrap(old))
    program.store([updated], [rule(program.wrap(updated), program.wrap(a).T @ b)])
    program.run()
    assert_allclose(updated, rule(old, a.T @ b))


def test_sharing_memory_moves_addresses_and_no_number_that_looks_like_one():
    program = Program(np.float32, Sharing(1, chunk=1))
    between = program.array(program.wrap(np.ones((4, 2, 2, 3))) + 1)
    program.keep_only([program.array(2 * program.wrap(between))])
    place = program.keep(between[3])
    job = program.keep.job([place, int(place)])
    program.run()
    assert job[:2].tolist() == [between[0].ctypes.data, between[3].ctypes.data]
