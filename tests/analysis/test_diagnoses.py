import numpy as np
import pytest
from click.testing import CliRunner

import glassnet as gn
from glassnet.analysis.diagnoses import diagnose
from glassnet.analysis.responses import dead_units
from glassnet.cli import app

pytestmark = pytest.mark.filterwarnings("ignore:The network hardly learnt")

NO_BETTER = "No better than the baseline"


def found_in(dataset, name, **keys):
    recipe = gn.load_recipe(name).with_keys(keys)
    model = gn.fit(recipe, dataset)
    return [each.name for each in diagnose(model, dataset.train, dataset.test, recipe.optimizer)]


@pytest.fixture(scope="module")
def plenty(mnist):
    return gn.Dataset(mnist.train[:20_000], mnist.test[5000:7000])


@pytest.mark.parametrize(
    ("name", "keys"),
    [("mlp", {"epochs": 2}), ("relu-100", {"steps": 600}), ("sigmoid-50", {"steps": 1500}), ("cnn", {"steps": 60})],
)
def test_a_healthy_run_has_no_diagnosis(plenty, name, keys):
    assert found_in(plenty, name, **keys) == []


@pytest.mark.parametrize(
    ("expected", "keys"),
    [
        (["Saturated units"], {"activation": "tanh", "init": 3.0}),
        (["Vanishing gradients"], {"activation": "sigmoid", "hidden": [20] * 6}),
        (["Vanishing gradients"], {"init": 0.01, "hidden": [30] * 3}),
        (["Vanishing gradients"], {"activation": "sigmoid", "init": 0.01, "hidden": [50] * 6}),
        (["Vanishing gradients"], {"activation": "sigmoid", "init": 0.01, "hidden": [20] * 30}),
        (["Vanishing gradients"], {"activation": "tanh", "init": 0.01, "hidden": [20] * 6}),
        (["Vanishing gradients"], {"init": 0.01, "hidden": [30] * 6}),
        (["Not learning"], {"lr": 1e-7}),
        (["Rate too high", "Dead units"], {"optimizer": "adam", "lr": 0.3}),
    ],
)
def test_a_run_built_to_have_a_fault_is_told_so(plenty, expected, keys):
    assert found_in(plenty, "relu-100", steps=400, **keys) == expected


def test_the_cure_for_a_very_high_rate_is_a_usual_one(plenty):
    optimizer = gn.Adam(1.0)
    model = gn.fit("relu-100", plenty, optimizer=optimizer, steps=100)
    assert diagnose(model, plenty.train, plenty.test, optimizer)[0].cure == "Try lr=0.001."


def test_being_wrong_on_every_new_sample_is_overfitting():
    inputs = np.eye(10).repeat(5, axis=0)
    train, test = gn.Split(inputs, inputs.argmax(axis=1)), gn.Split(inputs, (inputs.argmax(axis=1) + 1) % 10)
    model = gn.fit([gn.Dense()], gn.Dataset(train, test), steps=200, lr=0.01)
    assert [each.name for each in diagnose(model, train, test)] == [NO_BETTER, "Overfitting"]


def test_learning_by_heart_is_overfitting(mnist):
    assert found_in(gn.Dataset(mnist.train[:200], mnist.test), "relu-100", steps=400) == ["Overfitting"]


@pytest.mark.parametrize(("rows", "expected"), [(150, [NO_BETTER, "Overfitting"]), (5000, [])])
def test_a_regression_overfits_few_noisy_rows_and_not_many(rows, expected):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(rows, 20))
    dataset = gn.Dataset.from_arrays(cells, cells[:, 0] + rng.normal(size=rows))
    assert found_in(dataset, "relu-100", steps=600, optimizer="adam") == expected


@pytest.mark.parametrize("rows", [40, 5000])
def test_one_wild_answer_does_not_excuse_itself(rows):
    rng = np.random.default_rng(0)
    cells, new_cells = rng.normal(size=(300, 3)), rng.normal(size=(rows, 3))
    train = gn.Split(cells, cells[:, 0] + 0.4 * rng.normal(size=300))
    model = gn.fit([gn.Dense()], gn.Dataset.from_arrays(train.inputs, train.labels), steps=300, lr=0.02)
    values = new_cells[:, 0].copy()
    assert diagnose(model, train, gn.Split(new_cells, values)) == []
    new_cells[values.argmin(), 0] = 2 * rows**0.5
    assert model.evaluate(new_cells, values).r2 < -3
    assert [each.name for each in diagnose(model, train, gn.Split(new_cells, values))] == [NO_BETTER, "Overfitting"]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([gn.ReLU()], [False, True, False]),
        ([gn.ReLU(), gn.BatchNorm()], [False, True, False]),
        ([gn.Sigmoid()], [False, False, False]),
        ([gn.LeakyReLU()], [False, False, False]),
    ],
)
def test_a_dead_unit_never_fires_and_a_constant_one_is_not_dead(after, expected):
    network = gn.Network([gn.Dense(3), *after, gn.Dense(2)], 1)
    network.parameters.vector[:] = 0.5
    network.parameters.update({"W1": [[1, -1, 0]], "b1": [0, 0, 1]})
    assert dead_units(gn.Model(network, [0, 1]), [[0.2], [0.9]], len(after)).tolist() == expected


def test_the_terminal_gives_the_findings_without_a_report(idx_folder, tmp_path):
    flags = ["--recipe", "sigmoid-50", "--hidden", "20,20,20,20,20,20", "--steps", "100", "--no-report"]
    said = CliRunner().invoke(app, ["train", str(idx_folder), *flags, "--out", str(tmp_path / "run")]).stderr
    assert "Warning: Vanishing gradients. The first layer's gradient" in said and "Dead" not in said
