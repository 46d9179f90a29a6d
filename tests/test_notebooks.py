import json
import re
from pathlib import Path

import numpy as np
import pytest

import glassnet as gn

COURSE = Path(__file__).parents[1] / "examples" / "course"
NOTEBOOKS = [path.stem for path in sorted(COURSE.glob("[!.]*.ipynb"))]

# For each exercise of a notebook, the mistakes that a student might make: a piece of the solution, and its replacement.
MISTAKES = {
    "01-from-bytes-to-arrays": [[("argmin", "argmax"), ("((X - mean) ** 2)", "abs(X - mean)")]],
    "02-xor": [[("[1, -2]", "[1, -1]")]],
    "03-losses-and-mini-batches": [[(".mean()", ".sum()"), ("Z - Z.max(axis=1, keepdims=True)", "Z")]],
    "04-gradients": [[("dZ.sum", "dZ.mean"), ("dA.sum", "dH.sum")]],
    "05-write-backpropagation": [
        [("dY * (X > 0)", "dY")],
        [("dY.sum", "dY.mean"), ("W.T", "W")],
        [("(dY - (dY * Y).sum(axis=1, keepdims=True))", "(1 - Y) * dY")],
    ],
    "06-what-the-units-learnt": [[("np.abs(W)", "W"), ("sizes, share", "sizes, 1 - share")]],
    "07-overfitting": [[("return best", "return losses.index(min(losses))"), (">= patience", "> patience")]],
    "08-optimizers": [[("m_hat / (np.sqrt(v_hat)", "m / (np.sqrt(v)"), ("), m, v", "), m_hat, v_hat")]],
    "09-initialisation": [[("np.sqrt", ""), ("slope**2", "slope")]],
    "10-convolutions": [[("* weights", "* weights[::-1, ::-1]"), ("size + 1", "size")]],
    "11-residuals": [[("dY + ", ""), ("body.backward(self.scale * dY)", "self.scale * body.backward(dY)")]],
    "12-autoencoders": [[(" / 255", ""), ("differences**2", "abs(differences)")]],
    "13-noise-and-robustness": [[("replace=False", "replace=True"), ("] = rng", "] += rng")]],
    "14-attacks": [[("X + epsilon", "X - epsilon"), ("np.sign", ""), (", 0, 1)", ", None, None)")]],
    "15-attention": [[("-1e9", "0"), (" / np.sqrt(Q.shape[1])", "")]],
    "16-transfer-learning": [[('"b2"]', '"b2", "W3", "b3"]'), ('"b1", ', ""), ("return names", "return []")]],
}


def cells_of(name):
    return json.loads((COURSE / f"{name}.ipynb").read_text("utf-8"))["cells"]


def tags(cell):
    return cell["metadata"].get("tags", [])


def solutions_of(name):
    sections = (COURSE / "solutions.md").read_text("utf-8").split("\n## ")
    (section,) = (each for each in sections if f"({name}.ipynb)" in each)
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)


def with_attempts(name):
    """The notebook's code, each cell with whether it should fail.

    An exercise and its check come once blank, once for each mistake, and last with the solution.
    """
    cells = (cell for cell in cells_of(name) if cell["cell_type"] == "code")
    answers = zip(solutions_of(name), MISTAKES[name], strict=True)
    for cell in cells:
        source = "".join(cell["source"])
        if "exercise" not in tags(cell):
            yield source, False
            continue
        check, (solution, mistakes) = "".join(next(cells)["source"]), next(answers)
        for attempt in (source, *(solution.replace(*mistake) for mistake in mistakes)):
            yield from ((attempt, False), (check, True))
        yield from ((solution, False), (check, False))


def test_the_index_lists_every_notebook_in_order():
    assert re.findall(r"\]\((\S+)\.ipynb\)", (COURSE / "README.md").read_text("utf-8")) == NOTEBOOKS == list(MISTAKES)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_is_stored_without_outputs_and_has_its_checks_and_solutions(name):
    cells = cells_of(name)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    assert cells[0]["source"][0].startswith(f"# {NOTEBOOKS.index(name) + 1}. ")
    assert [tag for cell in cells for tag in tags(cell)] == ["exercise", "check"] * len(solutions_of(name))
    assert not any(re.search(r"(from|import) glassnet\.|\._[a-z]", source) for source, _ in with_attempts(name))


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
def test_it_runs_and_only_the_solution_passes_each_check(name, tmp_path):
    import nbclient
    import nbformat

    attempts = list(with_attempts(name))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source, _ in attempts])
    nbclient.execute(notebook, cwd=tmp_path, allow_errors=True)
    nbformat.write(notebook, tmp_path / "executed.ipynb")  # To look at after a failure.
    for cell, (source, should_fail) in zip(notebook.cells, attempts, strict=True):
        errors = [output for output in cell.outputs if output.output_type == "error"]
        assert [error.ename for error in errors] == ["AssertionError"] * should_fail, (source, errors)
    shown = json.dumps([cell.outputs for cell in notebook.cells])
    assert "image/" in shown
    assert shown.count('"text": "Correct.') == len(solutions_of(name))
    if name == "05-write-backpropagation":
        assert "Is it written yet?" in shown and "Accuracy 9" in shown and "<progress" in shown


@pytest.mark.slow
def test_the_manual_builds_with_every_public_name(python, root, tmp_path):
    done = python("-m", "mkdocs", "build", "--strict", "-f", root / "mkdocs.yml", "-d", tmp_path / "site")
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "site" / "api" / "index.html").read_text("utf-8")
    assert [name for name in gn.__all__ if not re.search(rf'id="glassnet[\w.]*\.{name}"', reference)] == []
