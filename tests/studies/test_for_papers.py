"""Baselines, losses, double descent, comparisons' numbers, LaTeX, and figures for a column."""

import csv
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.text import Text

import glassnet as gn
from glassnet.model import tensors
from glassnet.report.figures.grids import double_descent, grid_curves
from glassnet.studies.comparison_findings import comparison_findings
from glassnet.studies.double_descent import highest_peak
from glassnet.studies.findings import findings
from glassnet.training.splits import prepared

AWKWARD = r"[a]*_50% & $x^2$ \bye {#} ~<é猫>"


@pytest.fixture(scope="module")
def data(mnist):
    return gn.Dataset(mnist.train[:200], mnist.test[:100])


@pytest.fixture(scope="module")
def results(data, tmp_path_factory):
    keys = {"steps": 20, "hidden": 8, "eval_every": 0}
    variants = {"plain": {}, AWKWARD: {"calibrate": True, "validation": 0.3}}
    study = gn.Study({"label_noise": [0, 30]}, "relu-100", keys, variants, baseline={"label_noise": 30}, repeats=1)
    return gn.run_study(study, data, jobs=1, out=tmp_path_factory.mktemp("study"))


def test_each_trial_has_its_losses_and_calibration_error(results):
    for cell, row in zip(results.cells, results.rows(), strict=True):
        (run,) = results.runs(cell)
        for split, samples in prepared(run.recipe, run.dataset).items():
            if split != "validation":
                chances = run.model.probabilities(samples.inputs)[np.arange(len(samples)), samples.labels]
                assert row[f"{split}_loss"] == pytest.approx(-np.log(chances).mean(), 1e-4)
        answers, sure = run.model.predict_with_confidence(run.dataset.test.inputs)
        gaps = np.bincount((15 * sure).astype(int), sure - (answers == run.dataset.test.labels))
        assert row["ece"] == pytest.approx(np.abs(gaps).sum() / len(sure), 1e-4)


def test_findings_are_against_the_named_baseline(results):
    assert results.baseline == {"variant": "plain", "label_noise": 30}
    assert sum("against plain, label_noise 30%" in line for line in findings(results)) == 3
    for baseline, message in (({"lr": 3}, "must be one of"), ({"rl": 1}, "axis for the baseline")):
        with pytest.raises(gn.InputError, match=message):
            gn.Study({"lr": [1, 2]}, baseline=baseline).baseline_cell()
    assert gn.Study({"lr": [1, 2], "hidden": [[5], [9]]}, baseline={"lr": 2, "hidden": [9]}).baseline_cell() == 3


def test_a_study_goes_on_from_trials_that_lack_the_losses(data, tmp_path):
    study = gn.Study(set={"steps": 20, "hidden": 8, "eval_every": 0}, repeats=1)
    gn.run_study(study, data, jobs=1, out=tmp_path)
    (path,) = tmp_path.glob("trials/*/scores.safetensors")
    arrays, description = tensors.read(path, "trial")
    path.write_bytes(tensors.encode("trial", arrays, description | {"measures": {"train_accuracy": 0.5}}))
    old, new = gn.run_study(study.changed(repeats=2), data, jobs=1, out=tmp_path).rows()
    assert old["train_accuracy"] == 0.5 and old["test_loss"] is None and new["test_loss"] > 0


def test_latex_keeps_names_as_text(results):
    table = (results.folder / "results.tex").read_text("utf-8")
    assert r"{[}a]{*}\_50\% \& \$x\textasciicircum{}2\$ \textbackslash{}bye \{\#\}" in table
    assert f"${100 * results.score(results.baseline).mean:.1f}$" in table and "(baseline)" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs a TeX engine.")
def test_latex_compiles(results, tmp_path):
    body = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{results.to_latex()}\end{{document}}"
    (tmp_path / "paper.tex").write_text(body, "utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_a_grid_is_drawn_as_curves_and_again_for_a_column(results):
    sheet = grid_curves(results)
    assert list(sheet.axes[1].lines[0].get_ydata()) == [results.score(cell).mean for cell in results.cells[:2]]
    narrow = sheet.at_width("85mm")
    assert narrow.get_figwidth() == pytest.approx(85 / 25.4)
    assert min(text.get_fontsize() for text in narrow.findobj(Text) if text.get_text()) >= 6
    with pytest.raises(gn.InputError, match="with its unit"):
        sheet.at_width("85")


@pytest.mark.parametrize(
    ("means", "top"), [([0.5, 0.2, 0.4, 0.3, 0.1], 2), ([0.5, 0.4, 0.3, 0.2, 0.1], None), ([0.3] * 12, None)]
)
def test_only_a_real_peak_is_clear(means, top):
    rng = np.random.default_rng(0)
    peaks = [highest_peak([1.0 * (rng.random((5, 500)) < mean) for mean in means]) for _ in range(20)]
    assert {peak.top if peak and peak.is_clear else None for peak in peaks} == {top}


def test_double_descent_can_find_nothing(data, tmp_path):
    study = gn.load_study("double-descent").changed({"steps": 20}, grid={"hidden": [1, 8]}, repeats=1)
    results = gn.run_study(study, data, jobs=1, out=tmp_path)
    said = " ".join(findings(results))
    assert "No peak in test error was seen" in said and "No width fits every training label" in said
    assert "dashed" not in double_descent(results).caption


def test_a_comparison_writes_its_numbers(results, data, tmp_path):
    first, second = (results.runs(cell)[0] for cell in results.cells[:2])
    comparison = gn.compare([first, second, first])
    assert np.diag(comparison.similarities[0, 2]) == pytest.approx([1, 1], 1e-4)
    assert comparison.similarities[0, 1][-1, -1] < 0.999
    assert "are nearly the same (CKA 1.00)" in comparison_findings(comparison)[3]
    gn.write_report(comparison, out=tmp_path)
    scores = next(csv.DictReader((tmp_path / "results.csv").read_text("utf-8").splitlines()))
    assert float(scores["accuracy"]) == first.results["test_accuracy"]
    assert len((tmp_path / "similarity.csv").read_text("utf-8").splitlines()) == 1 + 3 * 4
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(gn.InputError, match=r"already has results\.csv"):
        gn.write_report(comparison, out=tmp_path)


def test_text_is_ranked_by_its_loss(tmp_path):
    (tmp_path / "text.txt").write_text("the cat sat on the mat, and the dog on the log. " * 30)
    layers = ["Embedding(width=8)", "Residual(Linear(8))", "Unembedding"]
    keys = {"layers": layers, "steps": 20, "batch_size": 4, "context": 8, "eval_every": 0}
    study = gn.Study({"lr": [0.001, 0.05, 0.0001]}, "gpt-tiny", keys | {"warmup": 0}, repeats=1)
    with gn.eager():
        results = gn.run_study(study, tmp_path / "text.txt", jobs=1, out=tmp_path / "study")
        runs = [results.runs(cell)[0] for cell in results.cells]
        comparison = gn.compare(runs)
        assert "better on this test set" in comparison_findings(comparison)[0]
    losses = pytest.approx([run.results["test_loss"] for run in runs], 1e-5)
    assert [row["loss"] for row in results.rows()] == losses == [comparison.score(run).mean for run in range(3)]
    assert re.search(r"The lowest loss .* for lr 0\.05\.", findings(results)[1])
    assert comparison.layer_names[0] == ["block 1", "output"]
