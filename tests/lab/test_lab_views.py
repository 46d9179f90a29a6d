import base64
import io
import re
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

import glassnet as gn
from glassnet import interop
from glassnet.analysis.excitement import effective_weights
from glassnet.lab import equations


def numbers(picture):
    return np.frombuffer(base64.b64decode(picture["data"]), "<f4").reshape(picture["shape"])


def encoded(content):
    return base64.b64encode(content).decode()


def strokes(*lines):
    return {"strokes": ".".join(np.rint(points).astype(np.uint8).tobytes().hex() for points in lines)}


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
    assert lab("draw/look", sample=strokes([(40, 40), (40, 150)]))["said"] == "1"
    assert lab("draw/look", sample=lab("draw/photo", photo=png(255 - ink)))["said"] == "1"
    assert lab("draw/look", sample=strokes())["isBlank"] and lab("draw/look", sample=strokes([(9, 9)]))["isBlank"]
    assert "incomplete" in lab.refusal("draw/look", sample={"strokes": "0a0"})
    assert "no digit" in lab.refusal("draw/photo", photo=png(np.full((50, 50), 240, np.uint8)))
    assert "PDF" in lab.refusal("draw/photo", photo=encoded(b"%PDF-1.4"))


def test_units_score_as_a_model_without_them(serve, dense_run, digits):
    found = serve(dense_run)("units/score", off={"W1": list(range(12))})
    model = gn.load(dense_run.folder)
    model.parameters["b1"][:12] = -1e6
    assert found["counts"] == model.evaluate(digits.test).confusion.tolist()
    assert found["score"] < found["trained"] == dense_run.results["test_accuracy"]


@pytest.mark.parametrize(
    ("query", "under"),
    [
        ({"noise": 40}, gn.Noise(40)),
        ({"corruption": "salt and pepper", "severity": 5}, gn.battery.SaltAndPepper(5)),
        ({"epsilon": 0.05}, gn.FGSM(0.05)),
        ({"epsilon": 0.05, "attack": "pgd"}, gn.PGD(0.05, 10)),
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
    for epsilon in (0.025, 0.3):
        found = lab("stress/score", corruption="rotation", severity=1, noise=5, epsilon=epsilon)
        assert found["scores"] == [model.evaluate(damaged, under=gn.FGSM(epsilon)).accuracy]


def test_imported_weights_are_offered_a_twin_whatever_their_classes_order(serve, dense_run, digits, tmp_path):
    weights = interop.to_weights(dense_run.model)
    weights |= {"W3": weights["W3"][:, ::-1], "b3": weights["b3"][::-1]}
    model = interop.from_weights(weights, digits, activation="relu", scale=255, classes=range(9, -1, -1))
    lab = serve(interop.save_run(model, digits, tmp_path / "guest").folder)
    assert (lab("stress/pair")["twin"], lab("stress/pair")["how"]) == ("offered", {"1": "training unknown"})
    pair = lab.until(lambda found: found["other"], "stress/pair", train=True)
    assert lab("stress/score", other=pair["other"])["scores"][0] == dense_run.results["test_accuracy"]


def test_a_clean_run_gets_the_twin_that_train_gives_and_not_an_unlike_run(serve, dense_run, digits):
    unlike = gn.train(digits, dense_run.recipe, out="unlike", noise=20, hidden=[24], steps=2)
    lab = serve(dense_run, unlike)
    assert lab("stress/pair", chosen="unlike")["twin"] == "offered"
    pair = lab.until(lambda found: found["other"], "stress/pair")
    assert pair["other"] == 3 and pair["differences"] == {"2": ["hidden", "steps"], "3": []}
    clean, noisy = lab("stress/score", other=3, noise=35)["scores"]
    assert (
        clean < noisy == gn.fit(dense_run.recipe, digits, noise=25).evaluate(digits.test, under=gn.Noise(35)).accuracy
    )
    assert lab("stress/pair", run=3)["other"] == 1


def test_stress_says_how_each_run_was_trained(serve, dense_run, digits):
    kinds = {
        "trained on blur of severity 2": {"corruption": "blur:2"},
        "trained on attacks of ε = 0.1": {"adversarial": 0.1, "adversarial_steps": 1},
        "trained on 5% fresh noise and augmented images": {"noise": 5, "fresh_noise": True, "shift": 1},
        "trained clean": {},
        "trained on the worst-case bounds for ε = 0.1 and 20% label noise": {"certified": 0.1, "label_noise": 20},
    }
    runs = [gn.train(digits, dense_run.recipe, steps=1, **keys) for keys in kinds.values()]
    pair = serve(*runs)("stress/pair", run=2)
    assert list(pair["how"].values()) == list(kinds) and pair["other"] == 4
    lab = serve(runs[0], runs[-1])
    assert lab("stress/pair", run=2, chosen=runs[0].folder.name)["twinHow"] == "on 20% label noise"
    assert "attack" in lab.refusal("stress/score", attack="auto", epsilon=0.1)  # It would take minutes.


def test_the_shown_sample_is_damaged_as_it_is_in_the_score(serve, dense_run, table_run, digits):
    model, lab = dense_run.model, serve(dense_run, table_run)
    damaged = model.stressed(model.stressed(digits.test, gn.battery.Occlusion(3)), gn.Noise(10))
    for number in (0, 7, 260):
        found = lab("stress/sample", sample={"test": number}, corruption="occlusion", severity=3, noise=10)
        assert numbers(found["runs"][0]["picture"])[0, ..., 0] == pytest.approx(damaged.inputs[number] / 255)
        assert found["label"] == str(digits.test.labels[number])
    row = table_run.model.stressed(table_run.dataset.test, gn.Noise(80)).inputs[9]
    found = lab("stress/sample", run=2, sample={"test": 9}, noise=80)["runs"][0]
    assert found["chances"]["values"] == pytest.approx(table_run.model.probabilities(row)[0])


def test_a_small_drawing_is_the_same_digit_as_a_large_one(serve, dense_run):
    lab, turn = serve(dense_run), np.linspace(0, 2 * np.pi, 30)
    ring = np.c_[0.7 * np.sin(turn), np.cos(turn)]
    small, large = (lab("draw/look", sample=strokes(128 + radius * ring)) for radius in (15, 100))
    assert small["said"] == large["said"] == "0"
    assert numbers(small["input"]).sum() == pytest.approx(numbers(large["input"]).sum(), rel=0.1)


def test_effective_weights_are_the_last_weights_and_the_slope_of_the_scores(dense_run, digits):
    model, images = dense_run.model, digits.test.inputs[:20]
    W2, b2, W3 = (model.parameters[name].astype(float) for name in ("W2", "b2", "W3"))
    assert effective_weights(model, images, 3) == pytest.approx(W3, abs=1e-6)
    first = model.output(images, 1).astype(float)
    scores = [np.maximum((first + step * np.eye(24)[5]) @ W2 + b2, 0) @ W3 for step in (0, 1e-6)]
    assert effective_weights(model, images, 1)[5] == pytest.approx(
        (scores[1] - scores[0]).mean(axis=0) / 1e-6, abs=1e-4
    )


def test_dead_units_are_counted_over_all_pages_and_ranked_last(serve):
    data = gn.Dataset.from_arrays(np.random.default_rng(0).normal(size=(60, 30)), np.arange(60) % 2)
    model = gn.fit([gn.Dense(110), gn.ReLU(), gn.Dense()], data, steps=1)
    model.parameters["b1"][[3, 105]] = -1e3
    lab = serve(model, data=data)
    assert lab("units/page", layer="W1")["dead"] == [3, 105]
    assert lab("units/page", layer="W1", output=0, page=1)["units"][-2:] == [3, 105]
    assert lab("units/one", layer="W1", unit=0)["weights"]["note"] == "The 24 largest of 30."


def test_numbers_that_nearly_cancel_get_the_digits_to_show_it():
    assert equations.difference(1 - 2.306e-6, 1) == "0.999997694 − 1"
    assert equations.difference(0.25, -1) == "0.25 − (−1)"
    lines = equations.summed(np.array([1.00001234, 1.0]), np.array([3.0, -2.0]), bias=-1.0)
    assert worked_out(lines) == pytest.approx(3.702e-5, rel=1e-2)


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
    projected = gn.Residual(gn.Conv(3, padding="same", bias=False), shortcut=gn.Conv(3, 1))
    maps = [gn.Conv(2, 1), gn.Residual(gn.Conv(2, padding="same")), projected, gn.MaxPool(2, padding=1), gn.Upsample()]
    maps += [gn.AvgPool(3, stride=1), gn.GlobalAvgPool(), gn.Ensemble(2, gn.Dense(2))]
    network = gn.Network([*maps, tied, Sum((tied, gn.Dense(2)))], (7, 7))
    lab = serve(gn.Model(network, data.classes, data.encoder), data=data)
    steps = [lab("follow/step", step=0)]
    names = [each["name"] for each in steps[0]["steps"]]
    steps += [lab("follow/step", step=number, weights="W7") for number in range(1, len(names))]
    assert names[-5:] == ["Residual", "Conv", "Residual", "Conv", "One weight"]
    assert steps[3]["symbols"] == "y = x + f(x)" and steps[2]["inside"] == "Residual"
    assert "other uses" in steps[-1]["lines"][-2]
    for name, found in zip(names, steps, strict=True):
        if name != "Sum" and " won " not in found["lines"][0]:  # Sum gives no equations.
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
    text = re.sub(r"√(\d+|\(.*\))", r"\1**0.5", re.sub(r",(?=\d)", "", text))
    for symbol, python in {"−": "-", "×": "*", "²": "**2", "½": "0.5"}.items():
        text = text.replace(symbol, python)
    if not lines or " if " in text:
        return None
    return eval(text, {"exp": np.exp, "tanh": np.tanh, "max": max})


@pytest.mark.parametrize("keys", [{}, {"norm": gn.RMSNorm, "rotary": True}])
def test_follow_works_out_every_step_of_a_gpt(serve, gpt, keys):
    model, query = gpt(**keys), {"sample": {"prompt": "<b> a"}, "target": 4}
    lab = serve(model)
    names = [each["name"] for each in lab("follow/step", **query)["steps"]]
    steps = [lab("follow/step", step=number, **query) for number in range(len(names))]
    back = len(names) - 1 - names[::-1].index("DotProductAttention")
    places = [24 * 2 + column for column in (1, 7, 10, 13, 22)]  # In a query, a key and a value of the third token.
    picked = [lab("follow/step", step=back, picks={"5×24": place}, **query) for place in places]
    for found in [*steps[1:], *picked]:
        for each in [*found.get("before", []), found]:
            assert len(each["lines"]) > 1 or names[found["step"]] == "LastPosition" or each["lines"] == ["= 0"]
            if len(each["lines"]) > 1:
                assert worked_out(each["lines"][:-1]) == pytest.approx(worked_out(each["lines"][-1:]), rel=0.02), each
    with gn.eager():
        assert steps[-1]["weight"]["loss"] == pytest.approx(-np.log(model.probabilities("<b> a")[0, 4]), rel=1e-4)
    assert steps[-1]["weight"]["finite_difference"] == pytest.approx(steps[-1]["weight"]["backpropagated"], rel=1e-5)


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
        assert not any_lab("draw/look", sample=strokes([(20, 20), (200, 220)]))["isBlank"]
    else:
        assert len(any_lab("mistakes/columns")["picture"]["names"]) == len(seen["columns"])
    for layer in run["hidden"]:
        page = any_lab("units/page", layer=layer["name"])
        assert page["picture"]["shape"][0] == min(100, layer["count"])
        assert "effects" in any_lab("units/one", layer=layer["name"], unit=page["strongest"])
    assert any_lab("units/score", prune=100)["left"] == 0
    overview = any_lab("mistakes/overview")
    assert any_lab("stress/curve", slider="noise")["scores"][0][0] == overview["score"]
    true, predicted = overview.get("commonest", (0, 0))
    assert any_lab("mistakes/cases", true=true, predicted=predicted)["cases"]
    if run["testCount"] < 1000:
        assert len(any_lab("units/map_of", position=run["lastPosition"])["places"]) == run["testCount"]
