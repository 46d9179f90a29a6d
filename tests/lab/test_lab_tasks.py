"""Every view answers for each task."""

import base64

import numpy as np
import pytest

import glassnet as gn
from glassnet import interop
from glassnet.lab.views import mistakes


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


def pixels(picture):
    return np.frombuffer(base64.b64decode(picture["data"]), "<f4")


@pytest.mark.parametrize("size", [2, 8])
def test_an_autoencoder_opens_on_its_code(serve, tab, digits, tmp_path, size):
    run = gn.train(digits.for_task("reconstruct"), out=tmp_path / "run", hidden=size, steps=2)
    lab, model = serve(run), run.model
    assert set(lab("runs")["runs"][0]["views"]) - {"playground"} == {"code", "units"}
    assert lab("units/score")["score"] == pytest.approx(run.results["test_r2"])
    assert lab("units/page", layer="W1")["picture"] and lab("units/one", layer="W1", unit=0)["weights"]
    assert lab("units/map_of", position=1)["classes"] == digits.test.labels.tolist()
    image, place = digits.test.inputs[9], lab("code/map_of")["places"][9]
    for query in ({"sample": {"test": 9}}, {"place": place}):
        assert pixels(lab("code/decode", **query)["picture"]) == pytest.approx(
            model.predict(image).ravel() / 255, abs=0.01
        )
    code = model.encode(image)
    code[0, 1] = 3
    moved = lab("code/decode", sample={"test": 9}, moved={"1": 3})
    assert pixels(moved["picture"]) == pytest.approx(model.decode(code).ravel() / 255, abs=1e-5)
    if size == 8:
        page = tab(lab.url)
        page.locator(".here").hover()
        page.mouse.down()
        with page.expect_request(lambda request: "decode" in request.url and '"place":[' in request.post_data):
            page.locator(".map").hover(position={"x": 50, "y": 60})
        page.mouse.up()
        with page.expect_request(lambda request: '"moved":{"3":' in (request.post_data or "")):
            page.get_by_role("slider", name="z3").fill("200")


def test_mistakes_shows_the_audits_doubtful_labels(serve, tab, table_run, monkeypatch):
    from playwright.sync_api import expect

    audit = gn.audit(table_run.dataset, "relu-100", hidden=[4], steps=20, ensemble=2)
    monkeypatch.setattr("glassnet.lab.auditing.audit", lambda dataset, progress: audit)
    page = tab(f"{serve(table_run).url}#mistakes")
    page.get_by_role("button", name="Audit the training labels").click()
    rows = audit.rows(mistakes.DOUBTED)
    expect(page.locator(".doubts td:nth-child(1)")).to_have_text([row["given"] for row in rows])
    expect(page.locator(".doubts td:nth-child(3)")).to_have_text([f"row {row['row']}" for row in rows])


def test_an_imported_network_and_a_head_on_it(serve, tmp_path):
    rng = np.random.default_rng(0)
    data = gn.Dataset.from_arrays(rng.integers(256, size=(20, 36, 36, 3), dtype=np.uint8), np.arange(20) % 2)
    network = gn.Network([gn.Conv(4, 6, stride=6), gn.ReLU(), gn.GlobalAvgPool(), gn.Dense(2)], (36, 36, 3))
    imported = interop.save_run(gn.Model(network, data.classes, data.encoder), None, tmp_path / "imported")
    run = gn.train(data, "head", backbone=str(imported.folder), out=tmp_path / "head", steps=5, precision="float32")
    lab, image = serve(imported, run), data.test.inputs[1]
    views = [[name for name in each["views"] if name != "playground"] for each in lab("runs")["runs"]]
    assert views == [["draw", "follow", "stress"], ["draw", "follow", "units", "stress", "mistakes", "train"]]
    assert "mistakes" in serve(imported, data=data)("runs")["runs"][0]["views"]
    assert lab("stress/pair")["twin"] == "none"
    for number, (model, sample) in enumerate(
        {imported.model: {"values": image.ravel().tolist()}, run.model: {"test": 1}}.items(), 1
    ):
        P, query = model.probabilities(image)[0], {"run": number, "sample": sample}
        assert lab("draw/look", **query)["chances"]["values"] == pytest.approx(P, abs=1e-4)
        assert lab("follow/step", step=99, target=0, **query)["weight"]["loss"] == pytest.approx(
            -np.log(P[0]), abs=1e-4
        )
        assert lab("stress/sample", epsilon=0.1, noise=5, severity=1, **query)["runs"][0]["said"]
    assert lab("units/score", run=2)["score"] == lab("stress/score", run=2)["scores"][0] == run.results["test_accuracy"]
    twin = lab.until(lambda found: found["other"] or found["twin"] == "failed", "stress/pair", run=2)["other"]
    assert twin and len(lab("stress/score", run=2, other=twin, noise=10)["scores"]) == 2
    true, predicted = lab("mistakes/overview", run=2)["commonest"]
    assert lab("mistakes/cases", run=2, true=true, predicted=predicted)["cases"][0]["method"] == "Grad-CAM"
