import json
import re

import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.studies.compatibility import adapted
from glassnet.studies.findings import findings
from glassnet.studies.study import with_scarce_data

QUICK = {"steps": 150, "lr": 0.02}


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    """A table whose label is in the middle, so it cannot be opened without `label`."""
    rng = np.random.default_rng(0)
    size, place = rng.normal(size=300), rng.choice(["town", "field"], 300)
    price = 30 * size + 20 * (place == "town") + rng.normal(size=300)
    path = tmp_path_factory.mktemp("data") / "houses.csv"
    pl.DataFrame({"size": size, "cost": price, "place": place, "luck": rng.normal(size=300)}).write_csv(path)
    return path


def r2_under_noise(run, percent):
    test = run.dataset.test
    draws = [run.model.stressed(test, gn.Noise(percent), seed).inputs for seed in range(20)]
    return 1 - np.mean([(run.model.predict(rows) - test.labels) ** 2 for rows in draws]) / test.labels.var()


def page_of(subject, **options):
    page = gn.write_report(subject, **options).read_text("utf-8")
    return page, re.findall(r'<section id="(\w+)"', page)


def test_the_default_recipe_is_relu_100_only_on_mnist(mnist, digits):
    for name in ("noise", "width", "robustness"):
        study = gn.load_study(name)
        assert adapted(study, mnist)[0].base() == gn.load_recipe("relu-100").with_keys(study.set)
        assert adapted(study, digits)[0].base() == gn.default_recipe(digits).with_keys(study.set)
    assert adapted(gn.Study(recipe="auto"), mnist)[0].base() == gn.default_recipe(mnist)


def test_scarce_data_is_trained_for_as_many_steps(digits):
    study = adapted(with_scarce_data(gn.Study(), 120), digits)[0]
    assert study.grid["train_size"] == [10, 12, 120]
    assert {trial.recipe.steps for trial in study.trials()} == {
        gn.Trainer(gn.default_recipe(digits), digits).total_steps
    }


def test_the_robustness_study_of_a_regression_on_a_table(python, houses, tmp_path):
    flags = ["--label", "cost", "--set", "steps=150", "--repeats", 2, "--jobs", 1, "--out", "s", "--no-report"]
    done = python("-m", "glassnet", "study", "robustness", houses, *flags, "--json")
    assert done.returncode == 0, done.stderr
    found, results = json.loads(done.stdout), gn.Results(tmp_path / "s")
    assert [cell["variant"] for cell in found["cells"]] == [
        "clean",
        "fixed-noise-15",
        "fresh-noise-15",
        "fresh-noise-30",
    ]
    left_out = next(line for line in found["findings"] if line.startswith("Left out"))
    assert "blur" in left_out and "fgsm" in left_out and "the variant pgd" in left_out and "a table" in left_out

    runs = results.runs({"variant": "clean"})  # They find the data again by themselves.
    by_hand = [r2_under_noise(run, 50) for run in runs]
    assert found["tests"][-1] == ["noise", 50] and found["r2"][0][-1] == pytest.approx(np.mean(by_hand), abs=1e-5)
    assert [row["r2"] for row in results.rows() if row["level"] == 50][:2] == pytest.approx(by_hand, abs=1e-5)
    page, sections = page_of(results)
    assert sections == ["stress_curves", "noise_map"] and "% of cells" in page and "ccuracy" not in page


def test_the_width_study_of_a_regression_with_probes_and_folds(houses, tmp_path):
    study = gn.load_study("width").changed(QUICK | {"label": "cost", "eval_every": 50}, grid={"hidden": [2, 16]})
    results = gn.run_study(study.changed(repeats=1, folds=2), houses, out=tmp_path, jobs=1)
    assert results.outcomes({"hidden": 2}).shape == (1, 300)
    assert results.measures({"hidden": 2}, "linear_on_inputs") > 0.99  # The price is linear, but for its noise.
    page, sections = page_of(tmp_path)
    assert sections == ["width_curves", "width_accuracy", "width_probes"] and "linear regression scores 0.9" in page


def test_classes_in_a_table_and_values_of_the_grid_that_do_not_suit(houses, tmp_path):
    grid, tests = {"corruption": ["none", "blur:1"], "shift": [0, 2], "noise": [0, 20]}, {"noise": [20]}
    study = gn.Study(grid, set=QUICK | {"label": "place"}, test=tests, repeats=1, figures="noise")
    results = gn.run_study(study, houses, out=tmp_path, jobs=1)
    assert results.axes == {"corruption": ["none"], "shift": [0], "noise": [0, 20]}
    said = " ".join(findings(results))
    assert "Left out: corruption blur:1" in said and "Left out: shift 2" in said and "rows with 20% noise" in said
    assert results.score(results.cells[0]).mean == pytest.approx(
        results.runs(results.cells[0])[0].results["test_accuracy"]
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"set": {"adversarial": 0.1}}, "needs pixels"),
        ({"variants": {"blurred": {"corruption": "blur"}}}, "Nothing is left to train"),
        ({"set": {"label": "size"}}, "give it to load_dataset"),
    ],
)
def test_what_cannot_be_run_is_refused_before_any_training(houses, tmp_path, fields, message):
    with pytest.raises(gn.InputError, match=message):
        gn.run_study(gn.Study(**fields), gn.load_dataset(houses, label="cost"), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_regressions_are_compared_by_r2(houses, tmp_path):
    runs = [gn.train(houses, out=tmp_path / str(noise), label="cost", noise=noise, **QUICK) for noise in (0, 20)]
    found = gn.compare([run.folder for run in runs], robustness=True)
    assert found.score(1, ("noise", 20)).mean == pytest.approx(r2_under_noise(runs[1], 20))
    page, sections = page_of(found, out=tmp_path / "both")
    assert sections[:2] == ["compared_curves", "stress_curves"]
    assert "Left out: pixel-noise" in page and "ccuracy" not in page


def test_a_regression_is_not_compared_with_a_classifier(digits, tmp_path):
    tasks = ("classification", "regression")
    runs = [gn.train(gn.Dataset(digits.train, digits.test, task=task), out=tmp_path / task, steps=1) for task in tasks]
    with pytest.raises(gn.InputError, match=r"for classification and .* for regression"):
        gn.compare(runs)
