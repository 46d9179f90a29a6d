"""Resuming after the user's own code has been edited."""

import json

import pytest

import glassnet as gn
from glassnet.model.registry import classes_in, describe
from glassnet.training.own_code import fingerprint

PLUGIN = """
import glassnet as gn

FACTOR = 2.0

def scaled(X):
    return FACTOR * X

class Scale(gn.Layer):
    def forward(self, X):
        return scaled(X)

    def backward(self, dY):
        return scaled(dY)
"""


def interrupt(run, trainer):
    raise KeyboardInterrupt


def as_in_a_notebook(text):
    exec(text, cells := {"__name__": "__main__"})
    return cells["Scale"]


@pytest.fixture(params=["file", "notebook"])
def plugin(request, tmp_path):
    def as_a_file(text):
        (tmp_path / "parts.py").write_text(text)
        return tmp_path / "parts.py"

    return as_a_file if request.param == "file" else as_in_a_notebook


@pytest.fixture
def train(digits, tmp_path):
    def trained(plugin, out="run", **more):
        return gn.train(digits, out=tmp_path / out, hidden=4, activation="Scale", steps=5, plugins=[plugin], **more)

    return trained


@pytest.mark.parametrize(("old", "new"), [("2.0", "3.00"), ("FACTOR * X", "FACTOR + X + 0"), ("(dY)\n", "(-dY)\n")])
def test_an_edit_is_refused_until_it_is_undone(train, plugin, old, new):
    with pytest.raises(KeyboardInterrupt):
        train(plugin(PLUGIN), watcher=interrupt)
    with pytest.raises(gn.InputError, match="the code of Scale"):
        train(plugin(PLUGIN.replace(old, new)), resume=True)
    resumed, unbroken = train(plugin(PLUGIN), resume=True), train(plugin(PLUGIN), out="unbroken")
    assert resumed.results["test_loss"] == unbroken.results["test_loss"]


def test_a_script_may_be_edited_to_resume(python, idx_folder, tmp_path):
    script = tmp_path / "script.py"
    text = "from dataclasses import dataclass\n" + PLUGIN.replace("class", "@dataclass(frozen=True)\nclass")
    call = f"\nprint(gn.train({str(idx_folder)!a}, out='run', hidden=4, activation=Scale(), steps=5, plugins=[Scale], "
    script.write_text(text + call + "watcher=lambda *_: 1 / 0))", "utf-8")
    assert "ZeroDivisionError" in python(script).stderr
    script.write_text(text.replace("2.0", "3.0") + call + "resume=True))", "utf-8")
    assert "the code of Scale" in python(script).stderr
    script.write_text("# Once more.\n" + text + call + "resume=True).results['steps'])", "utf-8")
    assert python(script).stdout == "5\n"


def test_ones_own_layer_goes_before_a_built_in_one_of_its_name_but_not_in_saved_files(digits, tmp_path):
    own = as_in_a_notebook(PLUGIN)
    layers = [gn.Dense(4), "Residual(Scale)", gn.Scale(), gn.Dense()]
    run = gn.train(digits, out=tmp_path / "run", layers=layers, steps=1, plugins=[own])
    again = gn.Run(run.folder, plugins=[own])
    for found in (run.model.network.layers, again.model.network.layers, again.recipe.layers):
        assert "own.Scale" in describe(found[1]) and type(found[2]) is gn.Scale


def test_a_notebooks_other_variables_may_change(train):
    text = PLUGIN.replace("FACTOR * X", "FACTOR * X.T.T")
    with pytest.raises(KeyboardInterrupt):
        train(as_in_a_notebook(text + "T = 1"), watcher=interrupt)
    assert train(as_in_a_notebook(text + "T = 2"), resume=True).is_finished


def test_a_stopped_run_of_format_2_resumes(train, plugin, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(plugin(PLUGIN), watcher=interrupt)
    path = tmp_path / "run" / "run.json"
    record = {key: json.loads(path.read_text())[key] for key in ("data_checksum", "threads", "data_summary")}
    path.write_text(json.dumps(record | {"format": 2, "own_code": {"Scale": "0123456789abcdef"}}))
    assert train(plugin(PLUGIN), resume=True).is_finished


@pytest.mark.parametrize(
    ("setting", "use"),
    [
        ("S = {}", "S"),
        ("import numpy as np; S = np.full(3, {})", "S[0]"),
        ("import argparse; S = argparse.Namespace(gain={})", "S.gain"),
        ("import functools; S = functools.partial(max, {})", "S(0)"),
        ("S = (lambda gain: lambda: gain)({})", "S()"),
        ("class S:\n    get = staticmethod(lambda gain={}: gain)", "S.get()"),
        ("import threading; S = [threading.Lock(), {}]", "[S[1] for _ in 'a'][0]"),
    ],
)
def test_the_fingerprint_follows_the_values_that_the_code_uses(setting, use):
    texts = [PLUGIN.replace("FACTOR * X", f"{use} * X") + setting.format(gain) for gain in (1, 1, 2)]
    first, same, other = (fingerprint(as_in_a_notebook(text)) for text in texts)
    assert first == same != other


def test_a_study_reuses_trials_only_while_a_global_is_the_same(digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = gn.Study(recipe="mlp", set={"steps": 2, "hidden": 4, "activation": "Scale"}, repeats=1)
    (tmp_path / "parts.py").write_text(PLUGIN)
    (scale,) = classes_in("parts.py")
    places = []
    for factor in (2.0, 2.0, 3.0):
        scale.forward.__globals__["FACTOR"] = factor
        places.append(gn.run_study(study, digits, jobs=1, plugins=[scale]).folder)
    assert places[0] == places[1] != places[2]
