import base64
import io
import re
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

import glassnet as gn
from glassnet import interop


def numbers(picture):
    return np.frombuffer(base64.b64decode(picture["data"]), "<f4").reshape(picture["shape"])


def encoded(content):
    return base64.b64encode(content).decode()


def png(array):
    Image.fromarray(array).save(file := io.BytesIO(), "PNG")
    return encoded(file.getvalue())


def test_draw_shows_the_models_own_numbers(serve, dense_run, digits):
    found, image = serve(dense_run)("draw/look", sample={"test": 5}), digits.test.inputs[5]
    assert found["chances"]["values"] == pytest.approx(dense_run.model.probabilities(image)[0])
    assert numbers(found["input"])[0, ..., 0] == pytest.approx(image / 255)
    for layer, position in zip(found["layers"], (1, 3), strict=True):
        assert numbers(layer["picture"]).ravel() == pytest.approx(dense_run.model.output(image, position)[0])


def test_ink_and_photos_are_centred_as_in_mnist(serve, dense_run):
    lab, ink = serve(dense_run), np.zeros((140, 140), np.uint8)
    ink[20:80, 20:26] = 255
    assert lab("draw/look", ink=encoded(ink.tobytes()))["said"] == "1"
    assert lab("draw/look", sample=lab("draw/photo", photo=png(255 - ink)))["said"] == "1"
    assert lab("draw/look", ink=encoded(bytes(140 * 140)))["isBlank"]
    assert "no digit" in lab.refusal("draw/photo", photo=png(np.full((50, 50), 240, np.uint8)))
    assert "PDF" in lab.refusal("draw/photo", photo=encoded(b"%PDF-1.4"))


def test_units_score_as_a_model_without_them(serve, dense_run, digits):
    found = serve(dense_run)("units/score", off={"W1": list(range(12))})
    model = gn.load(dense_run.folder)
    model.parameters["b1"][:12] = -1e6
    assert found["counts"] == model.evaluate(digits.test).confusion.tolist()
    assert found["score"] < found["whole"] == dense_run.results["test_accuracy"]


@pytest.mark.parametrize(
    ("query", "under"),
    [
        ({"noise": 40}, gn.Noise(40)),
        ({"corruption": "salt and pepper", "severity": 5}, gn.battery.SaltAndPepper(5)),
        ({"epsilon": 12}, gn.FGSM(12 / 255)),
        ({"epsilon": 12, "attack": "pgd"}, gn.PGD(12 / 255, 10)),
    ],
)
def test_stress_scores_as_evaluate_does(serve, dense_run, digits, query, under):
    expected = dense_run.model.evaluate(digits.test, under=under).accuracy
    assert serve(dense_run)("stress/score", **query)["scores"] == [expected]
    assert expected < dense_run.results["test_accuracy"] - 0.02


@pytest.mark.parametrize("high", [255, 1.0])
def test_stresses_add_up_in_order_for_bytes_and_for_floats(serve, digits, high):
    train, test = digits.train.inputs, digits.test.inputs
    if high == 1:
        train, test = train / np.float32(255), test / np.float32(255)
    data = gn.Dataset.from_arrays(train, digits.train.labels, test=(test, digits.test.labels))
    model = gn.fit("relu-100", data, steps=200)
    damaged = model.stressed(model.stressed(data.test, gn.battery.Rotation(1)), gn.Noise(5))
    lab = serve(model, data=data)
    for epsilon in (6, 80):
        found = lab("stress/score", corruption="rotation", severity=1, noise=5, epsilon=epsilon)
        assert found["scores"] == [model.evaluate(damaged, under=gn.FGSM(epsilon / 255)).accuracy]


def test_imported_weights_are_offered_a_twin_whatever_their_classes_order(serve, dense_run, digits, tmp_path):
    weights = interop.to_weights(dense_run.model)
    weights |= {"W3": weights["W3"][:, ::-1], "b3": weights["b3"][::-1]}
    model = interop.from_weights(weights, digits, activation="relu", scale=255, classes=range(9, -1, -1))
    lab = serve(interop.save_run(model, digits, tmp_path / "guest").folder)
    assert lab("stress/pair") == {"others": [], "other": None, "noisy": [], "unknown": [1], "twin": "offered"}
    pair = lab.until(lambda found: found["other"], "stress/pair", train=True)
    assert lab("stress/score", other=pair["other"])["scores"][0] == dense_run.results["test_accuracy"]


def test_a_clean_run_gets_a_twin_that_stands_noise_better(serve, dense_run):
    lab = serve(dense_run)
    pair = lab.until(lambda found: found["other"], "stress/pair")
    clean, noisy = lab("stress/score", other=pair["other"], noise=35)["scores"]
    assert pair["noisy"] == [pair["other"]] and noisy > clean + 0.05
    assert lab("stress/pair", run=pair["other"])["other"] == 1


def test_mistakes_come_most_confident_first_and_their_maps_add_up(serve, dense_run, digits):
    lab, chances = serve(dense_run), dense_run.model.probabilities(digits.test.inputs)
    true, predicted = lab("mistakes/overview")["commonest"]
    own = np.flatnonzero((digits.test.labels == true) & (chances.argmax(axis=1) == predicted))
    cases = lab("mistakes/cases", true=true, predicted=predicted)["cases"]
    assert [each["number"] for each in cases] == sorted(own, key=lambda number: -chances[number].max())[:6]
    scores = dense_run.model.output([digits.test.inputs[cases[0]["number"]], np.zeros((28, 28))], -1)[:, predicted]
    assert numbers(cases[0]["reasons"][0]["picture"]).sum() == pytest.approx(scores[0] - scores[1], abs=0.03)
    assert np.sum(lab("mistakes/overview", threshold=0.9)["counts"]) == (chances.max(axis=1) >= 0.9).sum()


@dataclass(frozen=True)
class Double(gn.Layer):
    def forward(self, X):
        return 2 * X

    def backward(self, dY):
        return 2 * dY


def colour_model():
    rng = np.random.default_rng(0)
    data = gn.Dataset.from_arrays(rng.integers(256, size=(250, 9, 7, 3), dtype=np.uint8), np.arange(250) % 25)
    layers = [gn.Conv(4, stride=2, padding=1), gn.BatchNorm(), gn.MaxPool(), gn.LeakyReLU(), gn.Dense(6), Double()]
    return gn.fit([*layers, gn.Tanh(), gn.Dense()], data, steps=5), data


@dataclass(frozen=True)
class Sum(gn.Layer):
    branches: tuple

    def forward(self, X, branches):
        return sum(branch.forward(X) for branch in branches)

    def backward(self, dY, branches):
        return sum(branch.backward(dY) for branch in branches)


def test_follow_works_out_every_step_of_a_nested_network(serve):
    rng = np.random.default_rng(0)
    data = gn.Dataset.from_arrays(rng.integers(256, size=(20, 7, 7), dtype=np.uint8), np.arange(20) % 2)
    tied = gn.Shared("tied", gn.Dense(2), gn.Tanh())
    maps = [gn.Conv(2, 1), gn.Residual(gn.Conv(2, padding="same")), gn.AvgPool(2, stride=1), gn.GlobalAvgPool()]
    network = gn.Network([*maps, tied, Sum((tied, gn.Dense(2)))], (7, 7))
    lab = serve(gn.Model(network, data.classes, data.encoder), data=data)
    steps = [lab("follow/step", step=0)]
    names = [each["name"] for each in steps[0]["steps"]]
    steps += [lab("follow/step", step=number, weights="W3") for number in range(1, len(names))]
    assert names[-6:] == ["GlobalAvgPool", "AvgPool", "Conv", "Residual", "Conv", "One weight"]
    assert steps[3]["symbols"] == "y = x + f(x)" and steps[2]["inside"] == "Residual"
    assert "other uses" in steps[-1]["lines"][-2]
    for name, found in zip(names, steps, strict=True):
        if name != "Sum":  # It gives no equations.
            assert worked_out(found["lines"][:-1]) == pytest.approx(worked_out(found["lines"][-1:]), rel=1e-2), name


@pytest.fixture(params=["dense_run", "table_run", "regression_run", "colour", "flat, with no hidden layer", "format 1"])
def any_lab(request, serve, root, digits):
    if request.param == "colour":
        model, data = colour_model()
        return serve(model, data=data)
    if request.param == "flat, with no hidden layer":
        flat = gn.Dataset.from_arrays(digits.train.inputs.reshape(-1, 784), digits.train.labels)
        return serve(gn.fit([gn.Dense()], flat, steps=5), data=flat)
    if request.param == "format 1":
        return serve(root / "tests/saved/format-1/run/model.safetensors")
    return serve(request.getfixturevalue(request.param))


def worked_out(lines):
    """The value of a sum as the page prints it, or None if it has words."""
    text = " ".join(line.split("\t")[0] for line in lines)[1:]
    for symbol, python in {"−": "-", "×": "*", "²": "**2", "½": "0.5"}.items():
        text = text.replace(symbol, python)
    if not lines or " if " in text:
        return None
    return eval(text, {"exp": np.exp, "tanh": np.tanh, "max": max})


def test_every_printed_sum_comes_to_its_result(any_lab):
    steps, checked = any_lab("follow/step")["steps"], 0
    for number in range(len(steps)):
        found = any_lab("follow/step", step=number, target=1, sample={"test": 3})
        if (value := worked_out(found["lines"][:-1])) is not None:
            largest = max(float(each) for each in re.findall(r"\d+\.\d+", " ".join([*found["lines"], "0.0"])))
            assert value == pytest.approx(worked_out(found["lines"][-1:]), rel=5e-3, abs=min(1e-3, 2e-3 * largest))
            checked += 1
    weight = found["weight"]
    assert checked > len(steps) / 2 and weight["backpropagated"] != 0
    assert weight["finite_difference"] == pytest.approx(weight["backpropagated"], rel=1e-5)
    small = any_lab("follow/step", step=number, target=1, sample={"test": 3}, lr=0.0001)["weight"]
    assert small["loss_after_all"] < small["loss_after"] < small["loss"]


def test_every_view_answers_for_every_kind_of_model(any_lab):
    (run,) = any_lab("runs")["runs"]
    seen = any_lab("draw/look")
    assert any_lab("draw/look", sample={"values": seen["values"]})["said"] == seen["said"]
    assert any_lab("stress/sample")["runs"][0]["said"] == seen["said"]
    if run["hasImages"]:
        assert not any_lab("draw/look", ink=encoded(bytes(9800) + bytes([255]) * 9800))["isBlank"]
    else:
        assert len(any_lab("mistakes/columns")["picture"]["names"]) == len(seen["columns"])
    for layer in run["hidden"]:
        page = any_lab("units/page", layer=layer["name"])
        assert page["picture"]["shape"][0] == min(100, layer["count"])
        assert "votes" in any_lab("units/one", layer=layer["name"], unit=page["strongest"])
    assert any_lab("units/score", prune=100)["left"] == 0
    overview = any_lab("mistakes/overview")
    assert any_lab("stress/curve", slider="noise")["scores"][0][0] == overview["score"]
    true, predicted = overview.get("commonest", (0, 0))
    assert any_lab("mistakes/cases", true=true, predicted=predicted)["cases"]
    if run["testCount"] < 1000:
        assert len(any_lab("units/map", position=run["lastPosition"])["places"]) == run["testCount"]
