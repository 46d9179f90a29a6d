import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.analysis import attribution, importance
from glassnet.analysis.attribution import attribute_each, by_column, integrated_gradients
from glassnet.analysis.importance import column_importance


@pytest.fixture(scope="module")
def houses():
    """The price is 30 × size, plus 20 in town. The other columns say nothing."""
    rng = np.random.default_rng(0)
    place, size = rng.choice(["town", "field", "wood"], 600), rng.normal(size=600)
    columns = {"place": place, "luck": rng.normal(size=600), "size": size, "door": rng.choice(["red", "blue"], 600)}
    dataset = gn.load_dataset(
        pl.DataFrame(columns | {"price": 500 + 30 * size + 20 * (place == "town")}), label="price"
    )
    return gn.fit([gn.Dense(16), gn.Tanh(), gn.Dense()], dataset, steps=600, lr=0.01), dataset


@pytest.mark.parametrize("at_once", [3, 1000])
def test_in_a_linear_model_each_input_gets_itself_times_its_weight(monkeypatch, at_once):
    monkeypatch.setattr(attribution, "FEWEST_AT_ONCE", at_once)
    monkeypatch.setattr(attribution, "slice_size", lambda numbers: 1)
    network = gn.Network([gn.Dense(2)], 3)
    network.parameters = {"W1": [[1, 2], [3, -4], [5, 6]], "b1": [7, 8]}
    found = integrated_gradients(gn.Model(network, ["a", "b"]), [1, 0.5, 0], 1, steps=7)
    assert found.values == pytest.approx([2, -2, 0])
    assert (found.total, found.change) == pytest.approx((0, 0), abs=1e-6)


@pytest.mark.parametrize(
    "layers", [[gn.Dense(20), gn.Sigmoid()], [gn.Conv(4), gn.BatchNorm(), gn.ReLU(), gn.MaxPool(2), gn.Dropout()]]
)
def test_the_shares_add_up_to_the_change_in_the_logit(digits, layers):
    model, image = gn.fit([*layers, gn.Dense()], digits, steps=40, lr=0.01), digits.test.inputs[0]
    found = integrated_gradients(model, image, 7)
    black, seven = model.output(np.stack([0 * image, image]), -1)[:, 7]
    assert found.values.shape == (28, 28) and not found.values[image == 0].any()
    assert found.change == pytest.approx(seven - black, rel=1e-4)
    assert found.total == pytest.approx(found.change, rel=0.02)


def test_samples_that_share_passes_are_explained_as_they_are_alone(digits):
    model, images = gn.fit([gn.Dense(20), gn.Tanh(), gn.Dense()], digits, steps=40), digits.test.inputs[:3]
    for found, image, target in zip(
        attribute_each(model, images, np.array([7, 0, 7]), 20), images, [7, 0, 7], strict=True
    ):
        alone = integrated_gradients(model, image, target, 20)
        assert found.values == pytest.approx(alone.values, abs=1e-6)
        assert found.change == pytest.approx(alone.change, abs=1e-5)


def test_a_regression_is_explained_by_column_in_its_own_unit(houses):
    model, dataset = houses
    row = dataset.test.inputs[int(dataset.test.inputs.column("size").argmax())]
    shares = dict(zip(row.names, by_column(model.scaling, integrated_gradients(model, row).values), strict=True))
    assert shares["size"] == pytest.approx(30 * row.column("size")[0], rel=0.15)
    assert abs(shares["luck"]) < 3


@pytest.mark.parametrize(("rows", "target", "message"), [(2, 0, "one sample"), (1, 1, "from 0 to 0")])
def test_bad_questions_are_refused(houses, rows, target, message):
    with pytest.raises(gn.InputError, match=message):
        integrated_gradients(houses[0], houses[1].test.inputs[:rows], target)


def test_shuffling_a_column_costs_twice_the_variance_that_it_explains(houses):
    model, dataset = houses
    before = dataset.test.inputs.cells.copy()
    found = column_importance(model, dataset.test)
    assert found.names[:2] == ["size", "place"]
    assert found.drops == pytest.approx([2 * 900 / 989, 2 * 89 / 989, 0, 0], rel=0.25, abs=0.01)
    assert found.spreads[0] > found.spreads[-1] and (dataset.test.inputs.cells == before).all()


def test_a_wide_long_table_is_sampled_and_its_telling_column_found(monkeypatch):
    monkeypatch.setattr(importance, "WORK", 1)
    cells = np.random.default_rng(0).normal(size=(2000, 100))
    dataset = gn.Dataset.from_arrays(cells, cells[:, 90] > 0)
    found = column_importance(gn.fit([gn.Dense()], dataset, steps=200, lr=0.03), dataset.test)
    assert (found.names[0], len(found.names), found.rows) == ("column 91", 60, 100)


def test_the_path_may_start_from_another_sample():
    network = gn.Network([gn.Dense(2)], 2)
    network.parameters["W1"] = [[1, 2], [3, -4]]
    found = integrated_gradients(gn.Model(network, ["a", "b"]), [1, 1], 0, baseline=[0.5, 1])
    assert (*found.values, found.change) == pytest.approx((0.5, 0, 0.5))
