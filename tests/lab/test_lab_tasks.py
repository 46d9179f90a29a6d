"""Every view answers for each task."""

import pytest

import glassnet as gn


def test_every_view_answers(serve, outputs_run):
    lab, model = serve(outputs_run), outputs_run.model
    test, measure = outputs_run.dataset.test, model.task.measure.key
    assert lab("runs")["runs"][0]["outputs"] == model.task.output_names
    assert lab("draw/look")["said"] == model.task.answer_text(model.predict(test.inputs[0])[0], digits=5)
    steps = [lab("follow/step", step=number) for number in range(len(lab("follow/step")["steps"]))]
    loss = next(step for step in steps if step.get("unknown") == ["L", ""])
    assert float(loss["lines"][-1][2:]) == pytest.approx(model.evaluate(test[:1]).loss, rel=0.01)
    for path in ("units/score", "mistakes/overview"):
        assert lab(path)["score"] == pytest.approx(outputs_run.results[f"test_{measure}"])
    assert lab("units/one", layer="W1", unit=0)["effects"]["names"] == model.task.output_names
    assert len(lab("units/map_of", position=2)["places"]) == len(test)
    true, predicted = lab("mistakes/overview").get("commonest", (0, 0))
    case = lab("mistakes/cases", true=true, predicted=predicted)["cases"][0]
    assert case["reasons"][0]["name"] in model.task.output_names
    assert len(lab("mistakes/columns")["picture"]["names"]) == 4
    assert lab("stress/sample", noise=50)["runs"][0]["said"]
    lab("train/start", steps=5)
    assert lab.ended()["state"] == "finished"


def test_an_autoencoder_opens_on_its_units(serve, digits, tmp_path):
    run = gn.train(digits.for_task("reconstruct"), out=tmp_path / "run", hidden=8, steps=2)
    lab = serve(run)
    assert lab("runs")["runs"][0]["views"] == ["units"]
    assert lab("units/score")["score"] == pytest.approx(run.results["test_r2"])
    assert lab("units/page", layer="W1")["picture"] and lab("units/one", layer="W1", unit=0)["weights"]
    assert len(lab("units/map_of", position=1)["places"]) == len(digits.test)
