"""What each released version saved must always open, with the same answers."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.cli import app

FORMATS = sorted((Path(__file__).parent / "saved").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda path: path.name)
def saved(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "saved")


def answers(saved):
    return json.loads((saved / "answers.json").read_text())


def test_models_give_the_same_probabilities(saved, mnist):
    for name, path in (("model", "model.safetensors"), ("run", "run")):
        assert_allclose(gn.load(saved / path).probabilities(mnist.test.inputs[:3]), answers(saved)[name], atol=1e-5)


def test_a_stopped_run_resumes_to_the_unbroken_result(saved, mnist):
    run = gn.train(out=saved / "stopped-run", resume=True)
    assert run.results["resumed_from_step"] == 20
    assert_allclose(run.model.probabilities(mnist.test.inputs[:3]), answers(saved)["run"], atol=1e-5)


def test_runs_and_studies_are_drawn_again(saved):
    results = gn.Results(saved / "study")
    assert [results.score(cell, ("noise", 10)).mean for cell in results.cells] == pytest.approx(answers(saved)["study"])
    assert results.to_csv() == (saved / "study/results.csv").read_text()
    assert all(len(run.model.history) == run.recipe.steps for cell in results.cells for run in results.runs(cell))
    CliRunner().invoke(app, ["report", str(saved / "run")], catch_exceptions=False)
    assert "29.41%" in (saved / "run/report.html").read_text("utf-8")
    assert "<svg" in gn.write_report(results).read_text("utf-8")


@pytest.mark.parametrize(
    ("record", "open_it"),
    [("run/run.json", lambda path: gn.Run(path).results), ("study/study.json", lambda path: gn.Results(path).record)],
)
def test_a_newer_format_is_refused_by_name(saved, record, open_it):
    (saved / record).write_text(json.dumps({"glassnet": Path(record).stem, "format": 99}))
    with pytest.raises(gn.InputError, match="format 99, from a newer glassnet"):
        open_it((saved / record).parent)


def since(version):
    return pytest.mark.parametrize("saved", FORMATS[version - 1 :], ids=lambda path: path.name)


@since(2)
def test_models_of_tables_give_the_same_answers(saved):
    expected = answers(saved)["tables"]
    assert gn.load(saved / "table.safetensors").probabilities(expected["row"])[0, 1] == pytest.approx(
        expected["table"], 1e-5
    )
    assert gn.load(saved / "regression.safetensors").predict(expected["row"]) == pytest.approx(
        expected["regression"], 1e-5
    )


@since(3)
def test_an_ensemble_reads_dates_text_and_gaps_as_it_did(saved):
    expected = answers(saved)["ensemble"]
    found = gn.load(saved / "ensemble.safetensors").probabilities(expected["rows"])
    assert_allclose(found, expected["probabilities"], atol=1e-5)


@since(3)
def test_a_residual_autoencoder_gives_the_same_image(saved):
    expected = answers(saved)["autoencoder"]
    found = gn.load(saved / "autoencoder.safetensors").predict([expected["image"]])
    assert_allclose(found[0], expected["reconstruction"], atol=0.01)


@since(3)
def test_a_language_model_writes_the_same_text(saved):
    prompt, text = (answers(saved)["language"][key] for key in ("prompt", "text"))
    assert gn.load(saved / "language.safetensors").generate(prompt, len(text) - len(prompt), temperature=0) == text


@pytest.fixture
def newest(tmp_path):
    """One of each kind of thing, as version 0.4 saved it."""
    with gn.eager():
        yield shutil.copytree(FORMATS[2] / "version-0.4", tmp_path / "saved")


@pytest.mark.parametrize("name", ["ensemble", "resnet", "autoencoder", "language", "backbone-run", "stopped-run"])
def test_each_kind_of_model_gives_its_recorded_outputs(newest, mnist, name):
    path = next(newest.glob(f"{name}*"))
    if name == "stopped-run":  # An ensemble with averaged weights. The outputs are an unbroken run's.
        assert gn.train(out=path, resume=True).results["resumed_from_step"] == 14
    model, recorded = gn.load(path), answers(newest)[path.name]
    answer = model.probabilities if model.task.has_probabilities else model.predict
    assert_allclose(answer(recorded["inputs"] or mnist.test.inputs[:2]), recorded["outputs"], rtol=1e-4, atol=1e-5)


def test_a_run_opens_whole_without_the_file_of_its_backbone(newest):
    (newest / "resnet.safetensors").unlink()
    run = gn.Run(newest / "backbone-run")
    assert run.head.encoder.is_pretrained and len(run.model.history) == run.recipe.steps
    assert run.model.evaluate(run.dataset.test).accuracy == pytest.approx(run.results["test_accuracy"], abs=1e-3)


def test_a_study_of_a_table_keeps_its_scores_and_its_runs(newest):
    results = gn.Results(newest / "study")
    assert [results.score(cell, ("noise", 10)).mean for cell in results.cells] == pytest.approx(
        answers(newest)["study"]
    )
    (run,) = results.runs({"hidden": 2})
    assert run.model.evaluate(run.dataset.test).r2 == pytest.approx(results.score({"hidden": 2}).mean, abs=1e-4)
