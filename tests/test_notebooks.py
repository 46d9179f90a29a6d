import json
import re
from pathlib import Path

import numpy as np
import pytest

import glassnet as gn

COURSE = Path(__file__).parents[1] / "examples" / "course"
NOTEBOOKS = [path.relative_to(COURSE).as_posix() for path in sorted(COURSE.rglob("[!.]*.ipynb"))]


def test_notebooks_are_stored_without_outputs():
    cells = [cell for name in NOTEBOOKS for cell in json.loads((COURSE / name).read_text("utf-8"))["cells"]]
    assert len(NOTEBOOKS) == 7 and not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_names_stay_text_in_what_a_notebook_shows(tmp_path):
    data = gn.Dataset.from_arrays(np.eye(10), ["<script>", "b"] * 5)
    run = gn.train(data, out=tmp_path / "run", steps=2)
    study = gn.Study(variants={"<script>": {"steps": 2}}, repeats=1)
    results = gn.run_study(study, data, out=tmp_path / "study", jobs=1)
    for subject in (data, run, run.model.evaluate(data.test), study, results):
        assert "&lt;script&gt;" in subject._repr_html_() and "<script>" not in subject._repr_html_()
    assert "<td>W1 b1</td>" in run.model._repr_html_()


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_runs(name, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(COURSE / name, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert "image/" in shown
    if name == "practical.ipynb":
        assert shown.count("FAIL") == 3 and "Is it written yet?" in shown
    elif name == "solutions/practical.ipynb":
        assert "FAIL" not in shown and "Accuracy 9" in shown and "<progress" in shown


@pytest.mark.slow
def test_the_manual_builds_with_every_public_name(python, root, tmp_path):
    done = python("-m", "mkdocs", "build", "--strict", "-f", root / "mkdocs.yml", "-d", tmp_path / "site")
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "site" / "api" / "index.html").read_text("utf-8")
    assert [name for name in gn.__all__ if not re.search(rf'id="glassnet[\w.]*\.{name}"', reference)] == []
