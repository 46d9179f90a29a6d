import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn


def test_the_inputs_are_worked_out_from_the_training_rows_alone(tmp_path):
    train = pd.DataFrame({"size": [1, 3, None, 2], "town": ["b", "a", "a", None]})
    test = pd.DataFrame({"town": ["a", "new"], "size": [None, 1002]})
    data = gn.Dataset.from_arrays(train, [0, 1, 0, 1], test=(test, [0, 1]))
    gn.fit("auto", data, steps=1).save(tmp_path / "model")
    model, deviation = gn.load(tmp_path / "model"), np.sqrt(2 / 3)
    assert model.scaling.input_names == ["size", "town = (empty)", "town = a", "town = b"]
    with pytest.warns(UserWarning, match="town: 'new'"), pytest.warns(UserWarning, match="row 2, size is 1002"):
        assert_allclose(model.rows(test).values, [[0, 0, 1, 0], [1000 / deviation, 0, 0, 0]], rtol=1e-6)
    for row in ({"town": "b", "size": 1}, [{"size": "1", "town": "b", "more": 5}], [1, "b"], train.iloc[0]):
        assert_allclose(model.rows(row).values, [[-1 / deviation, 0, 0, 1]], rtol=1e-6)


def test_columns_on_any_scale_train_well():
    rng = np.random.default_rng(0)
    X = np.c_[1e9 + rng.normal(size=400), 1e-7 * rng.normal(size=400), np.full(400, 0.1), 1e5 * rng.normal(size=400)]
    data = gn.Dataset.from_arrays(X, (X[:, 0] > 1e9) ^ (X[:, 1] > 0))
    model = gn.fit("auto", data)
    assert model.evaluate(data.test).accuracy > 0.9 and model.scaling.deviations[2] == 0
    with pytest.raises(gn.InputError, match="nan at row 0, column 1"):
        model.predict([1, np.nan, 2, 3])


def test_many_categories_are_made_dense_only_a_batch_at_a_time():
    towns = np.arange(6000) % 500
    frame = pd.DataFrame({"town": [f"t{town}" for town in towns], "x": np.arange(6000) % 7, "label": towns % 3})
    data = gn.load_dataset(frame, group="none")
    model = gn.fit("auto", data, hidden=[64], epochs=6)
    rows = model.rows(data.test.inputs)
    assert rows.values.nnz <= 2 * len(rows) and model.evaluate(data.test).accuracy > 0.99
    assert_allclose(
        model.probabilities(data.test.inputs), model.network.probabilities(rows.values.toarray()), atol=1e-6
    )


def test_folds_keep_each_rows_words():
    train, test = pd.DataFrame({"town": list("bcbcbc")}), pd.DataFrame({"town": list("abab")})
    data = gn.Dataset.from_arrays(train, list("bcbcbc"), test=(test, list("cbcb"))).fold(0, 2)
    pairs = [
        pair for each in (data.train, data.test) for pair in zip(each.inputs.column("town"), each.labels, strict=True)
    ]
    assert sorted(map("".join, pairs)) == ["ac"] * 2 + ["bb"] * 5 + ["cc"] * 3


def test_noise_swaps_cells_within_their_column():
    X = np.arange(4000.0).reshape(2000, 2)
    data = gn.Dataset.from_arrays(X, np.arange(2000) % 2, test=(X, np.arange(2000) % 2))
    model = gn.fit("auto", data, steps=5, noise=10, fresh_noise=True)
    noisy = model.stressed(data.test, gn.Noise(25)).inputs
    assert (noisy != X).mean() == pytest.approx(0.25, abs=0.02)
    assert_array_equal(noisy % 2, X % 2)
    lighter = model.stressed(data.test, gn.Noise(10)).inputs
    assert_array_equal(noisy[lighter != X], lighter[lighter != X])
    assert np.histogram(noisy[noisy != X], 4)[0].min() > 200
    with pytest.raises(gn.InputError, match=r"Blur.*needs pixels"):
        model.evaluate(data.test, under=gn.battery.Blur())


def test_training_further_keeps_the_standardising():
    X, y = np.linspace(0, 1, 50)[:, None], np.linspace(5, 9, 50)
    model = gn.fit("auto", gn.Dataset.from_arrays(X, y), steps=200)
    before = model.predict(X)
    further = gn.fit(model, gn.Dataset.from_arrays(X[:20], y[:20]), steps=1, optimizer=gn.SGD(1e-9))
    assert_allclose(further.predict(X), before, rtol=1e-5)
