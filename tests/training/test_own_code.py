"""Resuming after the user's own code has been edited."""

import json

import pytest

import glassnet as gn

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
    call = f"\nprint(gn.train({str(idx_folder)!r}, out='run', hidden=4, activation=Scale(), steps=5, plugins=[Scale], "
    script.write_text(text + call + "watcher=lambda *_: 1 / 0))")
    assert "ZeroDivisionError" in python(script).stderr
    script.write_text(text.replace("2.0", "3.0") + call + "resume=True))")
    assert "the code of Scale" in python(script).stderr
    script.write_text("# Once more.\n" + text + call + "resume=True).results['steps'])")
    assert python(script).stdout == "5\n"


def test_a_notebooks_other_variables_may_change(train):
    text = PLUGIN.replace("FACTOR * X", "FACTOR * X.T.T")
    with pytest.raises(KeyboardInterrupt):
        train(as_in_a_notebook(text + "T = 1"), watcher=interrupt)
    assert train(as_in_a_notebook(text + "T = 2"), resume=True).is_finished


def test_a_run_that_noted_no_code_resumes(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(as_in_a_notebook(PLUGIN), watcher=interrupt)
    path = tmp_path / "run" / "run.json"
    record = json.loads(path.read_text())
    del record["own_code"]
    path.write_text(json.dumps(record))
    assert train(as_in_a_notebook(PLUGIN), resume=True).is_finished
