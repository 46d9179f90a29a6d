import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, metrics
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import glassnet as gn


def test_on_mnist_the_default_is_mlp(mnist):
    assert gn.default_recipe(mnist) == gn.load_recipe("mlp")


def test_a_narrow_network_is_not_held_back_by_the_defaults_decay():
    data = gn.Dataset.from_arrays(*datasets.make_circles(300, noise=0.03, random_state=0))
    assert gn.fit("auto", data, hidden=[12]).evaluate(data.test).accuracy > 0.95


def test_regression_is_scored_in_its_own_unit_and_resumes(tmp_path):
    X, y = datasets.make_friedman1(400, noise=0.5, random_state=0)
    data = gn.Dataset.from_arrays(X, 1e6 + 1e4 * y)
    run = gn.train(data, out=tmp_path)
    predicted = gn.load(tmp_path).predict(data.test.inputs)
    assert run.results["test_r2"] == pytest.approx(metrics.r2_score(data.test.labels, predicted))
    assert run.results["test_rmse"] == pytest.approx(metrics.root_mean_squared_error(data.test.labels, predicted))
    assert run.results["test_r2"] > 0.9 and run.results["advice"] is None and "classes" not in run.results
    steps, scores = run.model.history["test_r2"]
    assert scores[steps == run.results["kept_step"]][0] == pytest.approx(run.results["test_r2"])
    assert gn.train(data, out=tmp_path, resume=True).results == run.results
    assert gn.fit("relu-100", data, steps=300, lr=0.02).evaluate(data.test).r2 > 0.7


@pytest.mark.filterwarnings("ignore:The network hardly learnt")
def test_class_weights_move_the_answer_as_on_paper():
    """With nothing to go by, the best probability is the class's share of the weight."""
    X, y = np.zeros((200, 1)), np.repeat(["common", "rare"], [190, 10])
    data = gn.Dataset.from_arrays(X, y, test=(X, y))
    assert gn.default_recipe(data).class_weights == "none"
    for weights, share in (("none", 0.05), ("balanced", 0.5), ({"rare": 57}, 0.75)):
        model = gn.fit([gn.Dense()], data, class_weights=weights, batch_size=200, optimizer=gn.SGD(3), steps=300)
        assert_allclose(model.probabilities([0])[0, 1], share, atol=1e-3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_the_default_matches_scikit_learn(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    ours, theirs, peer = [], [], MLPRegressor if name == "diabetes" else MLPClassifier
    for seed in range(5):
        X1, X2, y1, y2 = train_test_split(
            X, y, test_size=0.2, random_state=seed, stratify=None if name == "diabetes" else y
        )
        result = gn.fit("auto", gn.Dataset.from_arrays(X1, y1, test=(X2, y2))).evaluate(X2, y2)
        ours.append(result.scores[result.measure])
        theirs.append(make_pipeline(StandardScaler(), peer(random_state=seed)).fit(X1, y1).score(X2, y2))
    assert np.mean(ours) >= np.mean(theirs) - 1 / len(y2) / 2  # Within half a test sample.


def test_a_data_frame_is_read_as_the_recipe_says():
    frame = pl.DataFrame({"kind": [0, 1] * 10, "size": np.sin(np.arange(20))})
    with gn.eager():
        model = gn.fit(gn.Recipe().with_keys({"label": "kind"}), frame, steps=1)
    assert model.schema.label == "kind"
