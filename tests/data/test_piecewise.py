import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.compute import LazyRows
from glassnet.data import tabular
from glassnet.data.cycles import cycles_of, phase
from glassnet.data.ngrams import commonest_hashes, hashed_ngrams
from glassnet.data.piecewise import PiecewiseEncoder
from glassnet.data.table import Table
from glassnet.interop.exporting import export


def inputs_of(encoder, table):
    return encoder.rows(table).take(range(len(table)), np.dtype(np.float32))


def test_a_number_is_encoded_as_on_paper():
    encoder = PiecewiseEncoder.fitted(Table(("x",), np.array([[0.0], [1], [1], [5], [np.nan]])))
    assert encoder.input_names == ["x", "x is empty", "x, bin 1", "x, bin 2"]
    z = 2 / ((2 - 0.75) / 1.35)
    expected = [
        [z / np.sqrt(1 + z**2 / 9), 0, 0.8 * (1 - 0.75), 0.8 * (0.5 - 0.25)],
        [0, 1, 0.8 * (1 - 0.75), 0.8 * -0.25],
        [3, 0, 0.8 * (1 - 0.75), 0.8 * (1 - 0.25)],
    ]
    assert_allclose(inputs_of(encoder, Table(("x",), np.array([[3], [np.nan], [1e300]]))), expected, rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_odd_columns_give_small_inputs_whether_stored_or_made_for_each_batch(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 2000)
    wild = rng.standard_cauchy(count) ** 9
    mostly_zero = np.where(rng.random(count) < 0.9, 0, rng.exponential(size=count))
    columns = [
        wild,
        mostly_zero,
        1e12 + rng.random(count),
        np.full(count, np.nan),
        np.ones(count),
        np.arange(count) % 3,
    ]
    table = Table(tuple("abcdef"), np.column_stack(columns), {"f": ("p", "q", "r")})
    encoder = PiecewiseEncoder.fitted(table)
    stored = inputs_of(encoder, table)
    assert np.abs(stored).max() <= 3.001 and encoder.by_column(np.ones(stored.shape[1]))[3:5].tolist() == [2, 1]
    monkeypatch.setattr(tabular, "_MOST_STORED", 0)
    assert isinstance(encoder.rows(table), LazyRows)
    assert_array_equal(inputs_of(encoder, table), stored)


def test_the_cycles_agree_with_the_calendar():
    moments = pd.date_range("1965-03-01", periods=500, freq="1237h")
    days = np.asarray((moments - pd.Timestamp("1970")) / pd.Timedelta("1D"))
    assert_allclose(phase(days, "time of day") * 24, moments.hour, atol=1e-9)
    assert_allclose(phase(days, "weekday") * 7, moments.day_of_week, atol=1e-9)
    assert np.cos(2 * np.pi * (phase(days, "time of year") - (moments.day_of_year - 1) / 365)).min() > 0.999
    assert cycles_of(np.arange(100.0)) == ("weekday",) and cycles_of(np.arange(0.0, 700, 7)) == ("time of year",)


def test_ngrams_pass_over_case_and_width_and_rare_ones_get_no_input():
    rows = hashed_ngrams(["Good day", "ＧＯＯＤ  day", "day good", ""])
    assert (rows[[0]] != rows[[1]]).nnz == 0 and (rows[[0]] != rows[[2]]).nnz == 2 and rows[[3]].nnz == 0
    assert commonest_hashes(["good a", "good b", "good c"], 100) == tuple(hashed_ngrams(["good"]).indices)


def test_a_model_learns_from_words_and_keeps_them(tmp_path):
    rng = np.random.default_rng(0)
    is_good = rng.random(200) < 0.5
    texts = [f"item {rng.integers(999)} was {'great' if good else 'awful'} today" for good in is_good]
    data = gn.load_dataset(pd.DataFrame({"review": texts, "label": is_good}), columns={"review": "text"})
    gn.fit("auto", data, hidden=[8], ensemble=2, epochs=30).save(tmp_path / "model")
    model = gn.load(tmp_path / "model")
    assert model.predict([{"review": "Simply GREAT"}, {"review": "an awful thing"}]).tolist() == [True, False]
    with pytest.raises(gn.InputError, match="'review' holds text"):
        export(model, tmp_path / "model.onnx")
