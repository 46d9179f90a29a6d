import inspect
import re
import shlex
from pathlib import Path

import pytest

import glassnet as gn
from glassnet.analysis import diagnoses
from glassnet.cli import app
from glassnet.lab.views.train import CURES


def weights(folder):
    return gn.load(folder).parameters.vector.tobytes()


@pytest.mark.parametrize("kind", ["images", "convolutions", "table"])
def test_the_shown_command_and_python_repeat_a_steered_run_bit_for_bit(serve, kind, idx_folder, table_run):
    lab = serve(table_run if kind == "table" else gn.train(idx_folder, "relu-100", out="first", steps=1))
    form = {
        "hidden": [12],
        "filters": [4] * (kind == "convolutions"),
        "steps": 100_000,
        "optimizer": "adam",
        "lr": 0.001,
    }
    found = lab("train/start", **form, stepwise=True, pace=100)
    number = found["id"]
    assert (found["state"], found["step"]) == ("paused", 1)
    for change in ({"lr": 0.01}, {"noise": 30}, {"lr": 0.002, "noise": 0}):
        step = lab("train/steer", training=number, action="resume")["step"]
        lab("train/steer", training=number, **change)
        lab.until(lambda found, step=step: found["step"] > step + 15)
    step = lab("train/steer", training=number, action="pause")["step"]
    assert lab("train/steer", training=number, action="step")["step"] == step + 1
    folder = Path(lab("train/save", training=number)["saved"])
    found = lab("train/watch")
    assert len(found["changes"]) == 3 and gn.Run(folder).results["steps"] == step + 1
    assert folder == Path("runs/lab-1").resolve()
    assert {"recipe.toml", "history.csv", "confusion.csv", "report.html"} <= {path.name for path in folder.iterdir()}

    app([*shlex.split(found["repeat"]["command"])[1:], "--out", "again", "--no-report"], standalone_mode=False)
    exec(found["repeat"]["python"], scope := {})
    from_file = gn.train(recipe=folder / "recipe.toml")
    assert weights(folder) == weights("again") == weights(scope["run"].folder) == weights(from_file.folder)
    assert weights(folder) != weights(gn.train(recipe=folder / "recipe.toml", changes=[]).folder)


def test_with_no_run_a_network_waits_for_a_page_and_then_learns(serve, digits):
    lab = serve(data=digits)
    assert lab("train/watch")["state"] == "ready"
    before = lab("draw/look")["confidence"]
    lab("train/steer", training=1, action="resume")
    found = lab.ended()
    assert found["curves"]["latest_score"] == lab("units/score")["score"] > 0.8
    assert lab("draw/look")["confidence"] > 0.9 > before
    assert found["repeat"]["command"] is None and "dataset" in found["repeat"]["python"]


def test_a_diverging_run_says_so_and_the_lab_goes_on(serve, regression_run):
    lab = serve(regression_run)
    number = lab("train/start", lr=100, optimizer="sgd")["id"]
    found = lab.ended()
    assert found["state"] == "failed" and "Lower the rate, which is 100" in found["fault"]
    assert "nothing to save" in lab.refusal("train/save", training=number)
    assert lab("draw/look", run=number)["said"]
    lab("train/start", steps=20)
    assert lab.ended()["state"] == "finished"


def test_a_second_tab_cannot_replace_a_training_and_steers_only_the_one_that_it_names(serve, table_run):
    lab = serve(table_run)
    first = lab("train/start", stepwise=True)["id"]
    assert "under way" in lab.refusal("train/start")
    lab("train/steer", training=first, action="stop")
    lab("train/start", stepwise=True)
    assert lab("train/steer", training=first, action="stop")["id"] == first
    assert lab("train/watch")["state"] == "paused"
    assert "not trained here" in lab.refusal("train/steer", training=1, action="stop")


def test_every_diagnosis_has_a_cure_in_the_forms_terms():
    names = re.findall(r'Diagnosis\(\s*"([^"]+)"', inspect.getsource(diagnoses))
    assert set(names) == set(CURES) and not re.search("--|=", " ".join(CURES.values()))


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ({"hidden": [10**9]}, "from 1 to 2,048"),
        ({"hidden": [2048] * 3}, "limits are 5,000,000"),
        ({"hidden": [4] * 9}, "at most 8"),
        ({"steps": 10**9}, "to 200,000"),
        ({"lr": 0}, "lr must be"),
        ({"activation": "Dense(1000000)"}, "Unknown activation"),
    ],
)
def test_networks_over_the_limits_are_refused(serve, dense_run, form, said):
    assert said in serve(dense_run).refusal("train/start", **form)
