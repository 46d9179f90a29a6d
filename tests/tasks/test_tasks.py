"""Each task through the shared interfaces. scikit-learn's metrics are the oracle."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import glassnet as gn
from glassnet import interop
from glassnet.cli.commands.evaluate import evaluate
from glassnet.report.sections import RUN_SECTIONS
from glassnet.tasks import TASKS

X = np.random.default_rng(0).normal(size=(300, 4))
QUANTITIES = np.column_stack([1000 * X[:, 0] + 5000, X[:, 1] - X[:, 2], X[:, 3] / 100])
YES_OR_NO = (X[:, :3] > [0, 0.5, -0.5]).astype(int)
LABELS = {"regression": QUANTITIES, "multilabel": YES_OR_NO, "classification": np.where(X[:, 0] > 0, "up", "down")}


@pytest.fixture(scope="module", params=LABELS)
def run(request, tmp_path_factory):
    """The classes are learnt with one output."""
    folder = tmp_path_factory.mktemp(request.param)
    np.savez(folder / "data.npz", x=X, y=LABELS[request.param])
    keys = {"loss": "binary-cross-entropy"} if request.param == "classification" else {}
    return gn.train(folder / "data.npz", gn.Recipe(hidden=(16,)), out=folder / "run", steps=400, lr=0.01, **keys)


@pytest.mark.parametrize(
    ("labels", "asked", "task", "outputs"),
    [
        (QUANTITIES, "", "regression", 3),
        (YES_OR_NO.astype(bool), "", "multilabel", 3),
        (YES_OR_NO, "regression", "regression", 3),
        (np.eye(5)[np.arange(300) % 5], "", "classification", 5),
        (np.eye(5)[np.arange(300) % 5], "multilabel", "multilabel", 5),
    ],
)
def test_rows_of_labels_decide_the_task(labels, asked, task, outputs):
    data = gn.Dataset.from_arrays(X, labels, task=asked)
    assert (data.task, data.fitted_task.output_size, data.fold(0, 3).task) == (task, outputs, task)
    assert data.train.labels.ndim == (1 if task == "classification" else 2) and str(outputs) in data.summary()[0]


@pytest.mark.parametrize(
    ("labels", "keys", "message"),
    [
        (YES_OR_NO, {"task": "classification"}, "not one-hot"),
        (QUANTITIES, {"task": "multilabel"}, "0 or 1"),
        (QUANTITIES, {"test": (X, QUANTITIES[:, :2])}, "as in training, 3, not 2"),
        (np.where(YES_OR_NO, np.nan, 1.5), {}, "labels hold nan at row 0"),
        (YES_OR_NO.astype(str), {}, "rows of numbers"),
    ],
)
def test_labels_that_do_not_suit_are_refused(labels, keys, message):
    with pytest.raises(gn.InputError, match=message):
        gn.Dataset.from_arrays(X, labels, **keys)


def test_test_labels_stay_rows_if_they_happen_to_be_one_hot_and_match_by_name():
    train, test = pd.DataFrame(YES_OR_NO, columns=[*"abc"]), pd.DataFrame(np.eye(3, dtype=int), columns=[*"cab"])
    data = gn.Dataset.from_arrays(X, train, test=(X[:3], test))
    assert data.fitted_task.output_names == [*"abc"]
    assert_array_equal(data.test.labels, test[[*"abc"]])


def test_it_learns_and_its_scores_are_scikit_learns(run):
    model, test = gn.load(run.folder), run.dataset.test
    answers, found = model.predict(test.inputs), model.evaluate(test)
    assert answers.shape == test.labels.shape
    expected = {
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "accuracy": metrics.accuracy_score,
        "label_accuracy": lambda *both: 1 - metrics.hamming_loss(*both),
        "f1": lambda *both: metrics.f1_score(*both, average="macro"),
    }
    assert found.scores == pytest.approx({key: expected[key](test.labels, answers) for key in found.scores}, rel=1e-5)
    assert run.results[f"test_{found.measure}"] == pytest.approx(found.scores[found.measure])
    assert found.scores[found.measure] > 0.9 and run.results["advice"] is None
    assert model.evaluate(test.inputs[0], test.labels[0]).count == 1


def test_the_commands_name_each_output(run, tmp_path):
    np.save(tmp_path / "x.npy", X[:2])
    header = gn.predict_all(run.model, tmp_path / "x.npy").to_csv(probabilities=True).splitlines()[0]
    assert (
        header
        == {
            "regression": "row,value 1,value 2,value 3",
            "multilabel": "row,label 1,label 2,label 3,p(label 1),p(label 2),p(label 3)",
            "classification": "row,label,p(down),p(up)",
        }[run.model.task.name]
    )
    assert run.model.task.output_names[-1] in CliRunner().invoke(evaluate, [str(run.folder)]).stdout
    found = json.loads(CliRunner().invoke(evaluate, [str(run.folder), "--json"]).stdout)
    assert found.get("outputs", found.get("classes"))[-1] == run.model.task.output_names[-1]


def test_the_report_has_the_sections_of_its_task(run):
    page = gn.write_report(run).read_text("utf-8")
    own = {"regression": "predicted_against_true", "multilabel": "label_outcomes", "classification": "confusion"}
    assert [name for name in own.values() if f"figures/{name}.svg" in page] == [own[run.model.task.name]]
    assert "pushed it most that way" in page


def test_every_section_that_a_task_lists_exists():
    assert {name for task in TASKS.values() for name in task.report_sections} <= {each.name for each in RUN_SECTIONS}


def test_a_comparison_scores_it_as_its_run_did(run):
    measure = run.model.task.measure.key
    assert gn.compare([run]).score(0).mean == pytest.approx(run.results[f"test_{measure}"])


def test_a_study_scores_it_by_its_own_measure(run, tmp_path):
    study = gn.Study(
        recipe=run.recipe, set={"steps": 20}, grid={"hidden": [2]}, repeats=1, test={"noise": [10]}, probe=True
    )
    results = gn.run_study(study, data=run.dataset, out=tmp_path, jobs=1)
    (trial,) = (gn.Run(folder) for folder in (tmp_path / "trials").iterdir())
    assert results.score(results.cells[0]).mean == pytest.approx(trial.results[f"test_{results.measure.key}"], abs=1e-6)


def test_plain_weights_go_out_and_come_back(run):
    weights = interop.to_weights(run.model)
    back = interop.from_weights(weights, run.dataset, activation="relu", scale=1)
    assert back.evaluate(run.dataset.test).scores == pytest.approx(
        run.model.evaluate(run.dataset.test).scores, rel=1e-4
    )


def test_other_tools_give_the_same_answers(run, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    interop.export(run.model, tmp_path / "model.onnx")
    exported = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"inputs": X})[-1]
    for answers in (exported, interop.to_sklearn(run.model).predict(X)):
        if run.model.task.has_probabilities:
            assert_array_equal(answers, run.model.predict(X))
        else:
            assert_allclose(answers / QUANTITIES.std(0), run.model.predict(X) / QUANTITIES.std(0), atol=1e-4)


def test_one_output_with_binary_cross_entropy_learns_xor():
    inputs, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    data = gn.Dataset.from_arrays(inputs, labels, test=(inputs, labels))
    model = gn.fit([gn.Dense(8), gn.Tanh(), gn.Dense(1)], data, loss=gn.BinaryCrossEntropy(), steps=300, lr=0.05)
    assert model.predict(inputs).tolist() == labels
    assert_allclose(model.probabilities(inputs), np.eye(2)[labels], atol=0.05)


def test_attacks_are_refused_without_an_output_for_each_class(digits):
    data = gn.Dataset.from_arrays(digits.train.inputs[:50], digits.train.labels[:50] > 4)
    with pytest.raises(gn.InputError, match=r"Adversarial training needs classes .* one output for two classes"):
        gn.fit([gn.Dense()], data, loss=gn.BinaryCrossEntropy(), adversarial=0.1)


@dataclass(frozen=True)
class Lookup(gn.Layer):
    takes = "tokens"

    def initial_parameters(self, shape, rng):
        return {"E": rng.normal(0, 1, (27, 8))}

    def output_shape(self, shape):
        return (*shape, 8)

    def forward(self, X, E):
        return E[X]

    def backward(self, X):
        return np.zeros(X.shape)

    def gradients(self, X, dY, E):
        return {"E": gn.scatter_add(len(E), X, dY)}


@dataclass(frozen=True)
class LastStep(gn.Layer):
    takes = "sequences"

    def output_shape(self, shape):
        return shape[1:]

    def forward(self, X):
        return X[:, -1]

    def backward(self, X, dY):
        return dY[:, None] * (np.arange(X.shape[1]) == X.shape[1] - 1)[:, None]


def test_tokens_reach_the_first_layer_unscaled(tmp_path):
    tokens = np.random.default_rng(0).integers(27, size=(1000, 3))
    data = gn.Dataset.from_arrays(tokens, tokens[:, 0], task="classification")
    gn.fit([Lookup(), gn.Dense()], data, steps=300, lr=0.03).save(tmp_path / "model")
    model = gn.load(tmp_path / "model", [Lookup])
    assert model.evaluate(data.test).accuracy > 0.98
    assert_allclose(model.output(tokens[:5], 0), model.parameters["E1"][tokens[:5]])
    with pytest.raises(gn.InputError, match="takes tokens"):
        model.predict([0.5, 1, 2])


def test_a_sequence_keeps_its_shape_and_is_not_drawn_as_an_image(tmp_path):
    sequences = np.random.default_rng(0).integers(200, size=(100, 6, 8), dtype=np.uint8)
    data = gn.Dataset.from_arrays(sequences, sequences[:, -1, 0] > 100)
    run = gn.train(data, gn.Recipe(layers=(LastStep(), gn.Dense())), out=tmp_path, steps=5, plugins=[LastStep])
    assert_array_equal(run.model.output(sequences, 0), sequences[:, -1])
    page = gn.write_report(run).read_text("utf-8")
    assert "6×8, which the first layer takes unscaled" in page and "attributions.svg" not in page
    assert gn.compare([run]).left_out


def test_a_texts_baseline_is_the_entropy_of_its_tokens():
    tokens = np.array([0, 0, 1, 2])
    assert TASKS["text"](4).metrics(tokens, tokens, 0.0).baseline_scores == pytest.approx(
        {"baseline_accuracy": 0.5, "baseline_loss": 1.5 * np.log(2)}
    )
