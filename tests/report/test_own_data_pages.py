import html
import re
import shutil

import numpy as np
import polars as pl
import pytest

import glassnet as gn

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SIZE = "<b>size $x$"


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def texts(figure):
    return [text.get_text() for text in figure.texts]


def pictures(figure):
    return [np.asarray(image.get_array()).astype(int) for image in figure.axes[0].images]


def reported(folder, data, **keys):
    run = gn.train(data, out=folder / "run", **{"hidden": [16], "steps": 300, "lr": 0.02} | keys)
    return run, gn.write_report(run.folder if isinstance(data, str) else run).read_text("utf-8")


def saved_table(folder, label):
    """Only the size matters."""
    rng = np.random.default_rng(0)
    size, path = rng.normal(size=400).round(3), folder / "table.csv"
    columns = {"door": rng.choice(["red", "<i>blue"], 400), SIZE: size, "luck": rng.normal(size=400).round(3)}
    pl.DataFrame(columns | {"target": label(size, rng)}).write_csv(path)
    return str(path)


def test_a_table_of_unbalanced_classes(tmp_path):
    path = saved_table(tmp_path, lambda size, rng: np.where(size + 0.3 * rng.normal(size=400) > 1, "big", "small"))
    run, page = reported(tmp_path, path, class_weights="balanced")
    expected = ["data_overview", "curves", "confusion", "mistakes", "reliability_diagram"]
    expected += ["precision_recall", "column_importance", "partial_dependence", "signals", "class_units", "layer_maps"]
    assert sections(page) == expected and "<b>" not in page and "<i>" not in page
    assert texts(gn.plots.column_importance(run.model, run.dataset.test))[1] == SIZE
    (found, missed), (mistaken, _) = run.results["confusion"]
    precision, recall = found / (found + mistaken), found / (found + missed)
    row = re.findall(r">([^<>\s]+)<", re.search(r"<td>big</td>.*?</tr>", page, re.S)[0])
    f1, weight = 2 / (1 / precision + 1 / recall), 160 / run.dataset.class_counts[0]
    assert row == ["big", f"{precision:.1%}", f"{recall:.1%}", f"{f1:.1%}", str(found + missed), f"{weight:.3g}"]
    assert "Mean test recall" in page and "The most confident mistakes" in page and "Standardised 2 columns" in page


def test_a_regression_on_a_table(tmp_path):
    path = saved_table(tmp_path, lambda size, rng: 1000 + 50 * size + rng.normal(size=400))
    run, page = reported(tmp_path, path)
    assert sections(page) == [
        "data_overview",
        "curves",
        "predicted_against_true",
        "column_importance",
        "partial_dependence",
        "signals",
        "layer_maps",
    ]
    test, predicted = run.dataset.test, run.model.predict(run.dataset.test.inputs)
    rmse = np.sqrt(np.mean((predicted - test.labels) ** 2))
    assert f"<dt>Test RMSE</dt><dd>{rmse:.4g}</dd>" in page and "ccuracy" not in page
    assert f"<dt>Test R²</dt><dd>{1 - rmse**2 / test.labels.var():.3f}</dd>" in page
    row = int(re.search(r'<td class="muted">(\d+)</td>', page)[1])
    assert pl.read_csv(path)[row - 1, -1] == pytest.approx(test.labels[np.abs(predicted - test.labels).argmax()])
    points = gn.plots.predicted_against_true(run.model.evaluate(test)).axes[1].lines[0].get_xydata()
    assert points[points[:, 0].argsort()] == pytest.approx(np.c_[test.labels, predicted][test.labels.argsort()])
    assert html.escape(SIZE) in page

    (tmp_path / "table.csv").unlink()
    (run.folder / "report.html").unlink()
    shutil.rmtree(run.folder / "figures")
    page = gn.write_report(run.folder).read_text("utf-8")
    assert sections(page) == ["curves"] and "Test RMSE" in page and "does not exist" in page


@pytest.mark.parametrize("hidden", [[], [8, 8]])
def test_a_regression_on_images(tmp_path, digits, hidden):
    images = digits.train.inputs[:200]
    _, page = reported(tmp_path, gn.Dataset.from_arrays(images, images.mean(axis=(1, 2))), hidden=hidden, lr=0.003)
    assert {"predicted_against_true", "attributions", "weights", "layer_maps"} <= set(sections(page))


def test_many_categories_and_no_hidden_layer(tmp_path):
    towns = np.arange(600) % 100
    frame = pl.DataFrame({"town": [f"t{town}" for town in towns], "label": towns % 2})
    run, page = reported(tmp_path, gn.load_dataset(frame, columns={"town": "category"}), hidden=[])
    assert "layer_maps" in sections(page) and "120 of the 120 test samples are also training samples" in page
    liked = [text for text in texts(gn.plots.class_units(run.model)) if text.startswith("town = ")][:4]
    assert [int(text.removeprefix("town = t")) % 2 for text in liked] == [0] * 4


def test_the_least_data_there_can_be(tmp_path):
    data = gn.Dataset.from_arrays([[0.0], [1], [2]], [0.5, 1.5, 2.5], test=([[1.5]], [2.25]))
    _, page = reported(tmp_path, data, steps=3)
    assert "tested on 1 sample." in page and "rough guess" in page and "layer_maps" not in sections(page)


def test_a_diagnosis_is_on_the_page(tmp_path, digits):
    _, page = reported(tmp_path, digits, train_size=50, lr=0.005)
    assert "<strong>Overfitting.</strong> It scores 100%" in page


def test_the_overview_has_each_classs_count_and_mean():
    images = np.array([0, 100, 255, 255, 255], np.uint8)[:, None, None] * np.ones((28, 28), np.uint8)
    split = gn.Split(images, ["a", "a", "b", "b", "b"])
    figure = gn.plots.data_overview(gn.Dataset(split, split))
    assert texts(figure) == ["a", "2", "b", "3"] and pictures(figure)[0][5, [5, 35], 0].tolist() == [50, 255]


def test_top_images_and_attributions_of_a_network_made_by_hand():
    """Unit 0, and with it the class "left", answers to the top left pixel. Unit 1 is dead."""
    network = gn.Network([gn.Dense(2, init=0.0), gn.ReLU(), gn.Dense(2, init=0.0)], (28, 28))
    network.parameters["W1"][0, 0] = network.parameters["W2"][0, 0] = 1
    model, images = gn.Model(network, ["left", "right"]), np.zeros((3, 28, 28), np.float32)
    images[:, 0, 0], images[:, 9, 9] = [0.2, 1, 0], 1
    top = gn.plots.top_images(model, images)
    assert "1 responsive unit" in texts(top)[0] and pictures(top)[0][::30, 0, 3].tolist() == [255, 255, 0, 0]
    assert pictures(top)[0][:60:30, 0, 0].tolist() == [255, 51]
    evidence = pictures(gn.plots.attributions(model, gn.Split(images, ["left"] * 3)))[1]
    assert np.argwhere(evidence[..., 0] > evidence[..., 2] + 50).tolist() == [[0, 0]]


def test_colour_weights_are_in_colour_and_large_pictures_are_thinned():
    network = gn.Network([gn.Dense(2, init=0.0)], (200, 200, 3))
    network.parameters["W1"][:3, 0] = [1, 0, -1]
    picture = pictures(gn.plots.weights(gn.Model(network, [0, 1])))[1]
    assert picture[0, 0].tolist() == [255, 128, 0, 255] and len(picture) < 100


@pytest.mark.parametrize(("name", "figure"), [("run", "layer_maps"), ("study", "stress_curves")])
def test_what_format_1_saved_gets_its_report(root, tmp_path, name, figure):
    folder = shutil.copytree(root / "tests" / "saved" / "format-1" / name, tmp_path / name)
    assert figure in sections(gn.write_report(folder).read_text("utf-8"))
