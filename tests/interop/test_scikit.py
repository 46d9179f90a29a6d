import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, neural_network, preprocessing
from sklearn.pipeline import make_pipeline

import glassnet as gn
from glassnet import sklearn as ours
from glassnet.interop import from_sklearn, save_run, to_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = datasets.load_iris(return_X_y=True)
NAMES = np.array(["b", "c", "a"], object)[Y]
SMALL = {"hidden_layer_sizes": (8, 5), "activation": "tanh", "max_iter": 10, "random_state": 0}


@pytest.mark.parametrize("labels", [NAMES, Y == 1], ids=["three", "two"])
def test_a_classifier_in_and_out_again(labels):
    mlp = neural_network.MLPClassifier(**SMALL).fit(X, labels)
    model = from_sklearn(mlp)
    assert_allclose(model.probabilities(X), mlp.predict_proba(X), atol=1e-6)
    back = to_sklearn(model)
    assert type(back) is type(mlp)
    assert_allclose(back.predict_proba(X), mlp.predict_proba(X), atol=1e-6)
    assert_array_equal(back.predict(X), model.predict(X))
    assert len(back.partial_fit(X, labels).loss_curve_) == 1


def test_out_in_stored_units_with_the_classes_sorted(digits):
    model = gn.fit("mlp", digits, steps=20)
    model = gn.Model(model.network, model.classes[::-1], model.encoder)
    images = digits.test.inputs
    assert_array_equal(to_sklearn(model).predict(images.reshape(-1, 784)), model.predict(images))


def test_a_tables_regression_goes_out_with_its_names(frame):
    table = frame[["small", "time", "price"]].dropna()
    model = gn.fit("mlp", gn.load_dataset(table, label="price"), steps=20)
    assert_allclose(to_sklearn(model).predict(table[["small", "time"]]), model.predict(table), rtol=1e-6)


@pytest.mark.parametrize("scaler", ["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"])
def test_a_pipelines_scalers_are_folded_in(scaler):
    table = pd.DataFrame(X * [1, 1000, 0.001, 1], columns=list("abcd"))
    steps = getattr(preprocessing, scaler)(), preprocessing.MinMaxScaler((-2, 3))
    pipeline = make_pipeline(*steps, neural_network.MLPRegressor("poisson", **SMALL)).fit(table, Y)
    assert_allclose(from_sklearn(pipeline).predict(table[list("dcba")]), pipeline.predict(table), rtol=1e-4)


def test_one_of_several_outputs():
    targets = np.column_stack([Y == 0, Y > 0, Y == 2])
    labelling, estimating = ours.MLPClassifier(**SMALL).fit(X, targets), ours.MLPRegressor(**SMALL).fit(X, X)
    assert_allclose(labelling.to_model(output=2).probabilities(X)[:, 1], labelling.predict_proba(X)[:, 2], atol=1e-6)
    assert_allclose(estimating.to_model(output=1).predict(X), estimating.predict(X)[:, 1], atol=1e-5)
    with pytest.raises(gn.InputError, match="output from 0 to 2"):
        labelling.to_model()


def test_what_would_be_a_guess_is_refused():
    table = pd.DataFrame(X, columns=list("abcd"))
    mlp = ours.MLPClassifier(**SMALL).fit(table, Y)
    with pytest.raises(gn.InputError, match="Give scale"):
        mlp.to_model(gn.Dataset.from_arrays(table, Y))
    with pytest.raises(gn.InputError, match="has the columns"):
        mlp.to_model(gn.Dataset.from_arrays(table[list("bacd")], Y), scale=1)
    with pytest.raises(gn.InputError, match="Normalizer"):
        from_sklearn(make_pipeline(preprocessing.Normalizer(), mlp))
    with pytest.raises(gn.InputError, match="fitted"):
        ours.MLPClassifier().to_model()
    with pytest.raises(gn.InputError, match="no GELU"):
        to_sklearn(mlp.set_params(activation="gelu").to_model())


@pytest.mark.parametrize("kind", ["images", "frame of pixels", "frame", "array", "regression"])
def test_an_estimators_run_opens_by_itself(kind, tmp_path):
    if kind in ("images", "frame of pixels"):
        inputs, labels = datasets.load_digits(return_X_y=True, as_frame=kind != "images")
    else:
        inputs = X if kind == "array" else pd.DataFrame(X, columns=["id", "label", "=c", "d"])
        labels = Y if kind == "regression" else np.where(Y == 1, "007", "1")
    mlp = (ours.MLPRegressor if kind == "regression" else ours.MLPClassifier)(early_stopping=True, **SMALL)
    train, test = (inputs[::2], labels[::2]), (inputs[1::2], labels[1::2])
    mlp.fit(*train).save_run(tmp_path / "run", train, test)
    run = gn.Run(tmp_path / "run")
    measure = run.model.history.measure
    assert run.model.evaluate(run.dataset.test).scores[measure] == pytest.approx(mlp.score(*test), abs=1e-5)
    assert_allclose(run.model.history[f"validation_{measure}"][1], mlp.validation_scores_, rtol=1e-6)
    assert run.model.sample_shape == run.dataset.sample_shape == ((8, 8) if inputs.shape[1] == 64 else (4,))


def test_a_run_is_refused_if_it_could_not_read_its_own_data(tmp_path):
    pixels, labels = datasets.load_digits(return_X_y=True)
    model = ours.MLPClassifier(**SMALL).fit(pixels, labels).to_model()
    with pytest.raises(gn.InputError, match="Give the data to"):
        save_run(model, gn.Dataset.from_arrays(pixels, labels), tmp_path)


def test_the_history_has_a_binary_classifiers_accuracy():
    mlp = ours.MLPClassifier(**SMALL).fit(X, Y == 1)
    before = mlp.score(X, Y == 1)
    assert mlp.partial_fit(X, Y == 1).to_model().history["batch_accuracy"][1][-1] == pytest.approx(before)
    assert before < 1
