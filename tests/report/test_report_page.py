import re
import shutil
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pytest

import glassnet as gn
from glassnet.report.style import CSS_VARIABLES

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ALWAYS = {"data_overview", "curves", "confusion", "mistakes", "reliability_diagram", "signals", "layer_maps"}
IMAGES = ALWAYS | {"attributions", "top_images", "class_units"}
SHALLOW, CONVOLUTIONAL = IMAGES | {"weights"}, IMAGES | {"filters", "feature_maps"}


@dataclass(frozen=True)
class Gain(gn.Layer):
    def initial_parameters(self, input_shape, rng):
        return {"g": np.ones(input_shape)}

    def forward(self, X, g):
        return X * g

    def backward(self, dY, g):
        return dY * g

    def gradients(self, X, dY):
        return {"g": (X * dY).sum(axis=0)}


def generated(shape=(6, 6), classes=(0, 1, 2), noise=0.9):
    rng = np.random.default_rng(0)
    numbers = np.arange(max(100, 5 * len(classes))) % len(classes)
    inputs = (1 - noise) * rng.random((len(classes), *shape))[numbers] + noise * rng.random((len(numbers), *shape))
    return gn.Dataset.from_arrays(inputs.astype(np.float32), np.array(classes)[numbers])


def reported(folder, dataset, **keys):
    run = gn.train(dataset, out=folder, **{"recipe": gn.Recipe(hidden=(8,)), "steps": 5, "batch_size": 16} | keys)
    return run, gn.write_report(run).read_text("utf-8")


def figures(run):
    return {path.stem: ElementTree.parse(path) for path in (run.folder / "figures").iterdir()}


@pytest.mark.parametrize(
    ("data", "keys", "expected"),
    [
        pytest.param({}, {"steps": 1, "eval_every": 0}, SHALLOW, id="one step"),
        pytest.param(
            {"classes": (0, 1)},
            {"hidden": []},
            ALWAYS - {"signals"} | {"weights", "attributions", "precision_recall"},
            id="no hidden layer",
        ),
        pytest.param(
            {"shape": (5, 9, 3)},
            {"hidden": [8, 6, 1], "dropout": 0.1, "input_dropout": 0.1, "activation": "tanh"},
            SHALLOW | {"deeper_units", "preferred_inputs"},
            id="deep, on colour",
        ),
        pytest.param(
            {"shape": (7,)},
            {"hidden": [8, 6]},
            ALWAYS | {"class_units", "column_importance", "partial_dependence", "precision_recall"},
            id="flat",
        ),
        pytest.param(
            {}, {"layers": [Gain(), gn.Dense(8), Gain(), gn.Dense()], "plugins": [Gain]}, SHALLOW, id="own layer"
        ),
        pytest.param({"classes": range(130)}, {}, SHALLOW, id="many classes"),
        pytest.param(
            {"shape": (6, 9, 3)},
            {"layers": [gn.Conv(4), gn.BatchNorm(), gn.ReLU(), gn.Conv(4, 1), gn.GlobalAvgPool(), gn.Dense()]},
            CONVOLUTIONAL | {"preferred_inputs"},
            id="pooled maps, on colour",
        ),
        pytest.param({}, {"layers": [gn.Conv(1, padding="same"), gn.Dense()]}, CONVOLUTIONAL, id="flattened maps"),
        pytest.param(
            {},
            {"layers": [gn.Conv(2), gn.MaxPool(), gn.Dense(4), gn.ReLU(), gn.Dense()]},
            CONVOLUTIONAL | {"deeper_units", "preferred_inputs"},
            id="maps, then units",
        ),
        pytest.param(
            {"shape": (5, 5, 6)},
            {"layers": [gn.Conv(2), gn.Dense()]},
            CONVOLUTIONAL - {"attributions", "top_images"},
            id="six channels",
        ),
    ],
)
def test_a_report_has_the_figures_that_make_sense(tmp_path, data, keys, expected):
    run, page = reported(tmp_path, generated(**data), **keys)
    assert set(figures(run)) == set(re.findall(r'<section id="(\w+)"', page)) == expected
    assert f"{np.trace(run.results['confusion']) / np.sum(run.results['confusion']):.2%}" in page


def test_the_page_stands_alone_and_follows_its_theme(tmp_path):
    _, page = reported(tmp_path, generated())
    ids, links = re.findall(r' id="([^"]+)"', page), re.findall(r'(?:href="|src="|url\()([^")]{1,60})', page)
    assert len(ids) == len(set(ids))
    assert all(link.startswith("data:") or link[1:] in ids for link in links)
    assert "fill: var(--ink)" in page
    assert all(f"--{variable}: {colour};" in page for colour, variable in CSS_VARIABLES.items())


def test_class_names_stay_text(tmp_path):
    names = ["<script>", "$x$", r"$\oops$", "=1+1", "100%", "日本語", 'a: #ffffff id="b']
    run, page = reported(tmp_path / "a & 100%", generated(classes=[*names, "bell\a"]))
    for name in ("confusion", "class_units", "layer_maps"):
        assert {*names, "bell "} <= {each.text for each in figures(run)[name].findall(".//{*}text")}
    assert "<script" not in page and "<h1>a &amp; 100%</h1>" in page
    assert all(name in page for name in names[1:])


def test_a_model_with_no_mistakes(tmp_path):
    run, page = reported(tmp_path, generated(noise=0), steps=200, lr=0.02)
    assert run.results["test_accuracy"] == 1
    assert "No mistakes in 20 samples" in page and "taken for" not in page


def test_early_stopping_is_marked(tmp_path):
    run, page = reported(tmp_path, generated(noise=1), steps=300, lr=0.03, validation=0.3, patience=3, eval_every=5)
    assert f"kept: step {run.results['kept_step']}<" in page and "Validation accuracy" in page


def test_advice_is_shown(tmp_path):
    assert "hardly learnt" in reported(tmp_path, generated(), steps=120, lr=1e-9)[1]


def test_without_its_data_a_report_says_what_is_left_out(tmp_path):
    reported(tmp_path, generated())
    with_data = (tmp_path / "figures" / "confusion.svg").read_bytes()
    whole = (tmp_path / "report.html").read_bytes()
    with pytest.warns(UserWarning, match="left as it was.*trained on arrays"):
        assert gn.write_report(tmp_path).read_bytes() == whole
    (tmp_path / "report.html").unlink()
    shutil.rmtree(tmp_path / "figures")
    page = gn.write_report(tmp_path).read_text("utf-8")
    assert re.findall(r'<section id="(\w+)"', page) == ["curves", "confusion", "weights"]
    assert "trained on arrays" in page
    assert (tmp_path / "figures" / "confusion.svg").read_bytes() == with_data


def test_an_unfinished_run_is_refused(tmp_path):
    with gn.Run(tmp_path).writing() as run:
        run.begin(gn.Recipe(), generated(), threads=1)
    with pytest.raises(gn.InputError, match="not finished"):
        gn.write_report(tmp_path)
    assert not (tmp_path / "figures").exists()
