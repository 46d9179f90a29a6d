import gc
import pickle
import re
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import glassnet as gn
from glassnet.compute.compiler import kernel
from glassnet.nn.train_state import TrainState
from glassnet.sklearn import MLPClassifier, MLPRegressor, networks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = datasets.load_iris(return_X_y=True)


def small(**settings):
    return MLPClassifier(**{"hidden_layer_sizes": 20, "max_iter": 20, "random_state": 0} | settings)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [MLPClassifier(), MLPRegressor()], ids=repr)
def test_check_estimator(estimator):
    assert len(check_estimator(estimator)) > 50


def test_a_search_in_two_processes_is_the_same_as_in_one():
    grid = {"mlpclassifier__alpha": [1e-4, 30], "mlpclassifier__dropout": [0, 0.2]}
    pipeline = make_pipeline(StandardScaler(), small(max_iter=200))
    one, two = (GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs, scoring="neg_log_loss").fit(X, Y) for jobs in (1, 2))
    assert_allclose(one.cv_results_["mean_test_score"], two.cv_results_["mean_test_score"])
    assert two.best_params_["mlpclassifier__alpha"] == 1e-4


def test_threads_fit_at_once():
    def curve(seed):
        return small(random_state=seed).fit(X, Y).loss_curve_

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(curve, range(6))) == list(map(curve, range(6)))


def test_training_goes_on_after_pickling_as_if_unbroken():
    whole = small(dropout=0.3, random_state=np.random.RandomState(0)).partial_fit(X, Y, classes=[0, 1, 2])
    parted = pickle.loads(pickle.dumps(whole))
    assert_array_equal(whole.partial_fit(X, Y).coefs_[0], parted.partial_fit(X, Y).coefs_[0])


def test_new_settings_neither_compile_nor_trace(monkeypatch):
    for solver in ("adam", "sgd"):
        small(solver=solver).fit(X, Y)
    kernels = kernel.cache_info().currsize
    monkeypatch.delattr("glassnet.compute.cache.Executable")
    for value in (0, 0.5, 0.123):
        small(alpha=value, beta_1=value, beta_2=value, epsilon=1, learning_rate_init=0.5).fit(X[:140], Y[:140])
        small(solver="sgd", momentum=value, alpha=2).fit(X, Y)
    assert kernel.cache_info().currsize == kernels


def test_a_large_network_is_traced_once_for_a_stream_and_goes_with_its_estimator(monkeypatch):
    made, network = [], networks.Network

    def watched(*arguments, **options):
        made.append(weakref.ref(new := network(*arguments, **options)))
        return new

    monkeypatch.setattr(networks, "Network", watched)
    large = small(hidden_layer_sizes=5000)
    for _ in range(3):
        large.partial_fit(X, Y, classes=[0, 1, 2])
    assert len(made) == 1 and made[0]() is not None
    del large
    gc.collect()
    assert made[0]() is None


def test_nothing_keeps_the_training_data():
    inputs = X.copy()
    fitted, watched = small().fit(inputs, Y), weakref.ref(inputs)
    del inputs
    gc.collect()
    assert watched() is None and fitted.n_iter_ == 20


@pytest.mark.parametrize("settings", [{"early_stopping": True}, {"solver": "lbfgs"}], ids=str)
@pytest.mark.parametrize("density", [0.002, 0.025])
def test_sparse_input_is_never_dense_whole(settings, density):
    inputs = sparse.random_array((10_000, 2000), density=density, format="csr", rng=0)
    labels, estimator = np.arange(10_000) % 3, small(max_iter=1, **settings)
    estimator.fit(inputs, labels)  # Compiles.
    tracemalloc.start()
    estimator.fit(inputs, labels).predict(inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000 * 2000 * 8 / 2


def test_class_weights_are_sample_weights():
    inputs, labels = X[:110], np.array(["a", "b", "c"])[Y[:110]]
    for setting, each in (({"c": 7}, [1, 1, 7]), ("balanced", 110 / 3 / np.array([50, 50, 10]))):
        weighted = small().fit(inputs, labels, np.take(each, Y[:110]))
        assert_allclose(small(class_weight=setting).fit(inputs, labels).loss_curve_, weighted.loss_curve_)
    streamed = small(class_weight={2: 7, 0: 3}).partial_fit(X[:60], Y[:60], classes=[0, 1, 2])
    assert streamed.loss_ == small().partial_fit(X[:60], Y[:60], np.take([3, 1], Y[:60]), classes=[0, 1, 2]).loss_


def test_balancing_counts_the_sample_weights():
    given = np.take([0, 1, 3], Y)  # The classes weigh 0, 50 and 150 in all, and their mean is 200/3.
    balanced, by_hand = small(class_weight="balanced").fit(X, Y, given), small().fit(X, Y, (Y > 0) * 4 / 3)
    assert_allclose(balanced.loss_curve_, by_hand.loss_curve_)


def test_a_batch_that_weighs_nothing():
    fitted = small(batch_size=50, shuffle=False).fit(X, Y, sample_weight=Y > 0)
    assert np.isfinite(fitted.loss_curve_).all() and fitted.loss_curve_[-1] < fitted.loss_curve_[0]


def test_dropout_acts_only_in_training():
    plain, dropping = (small(dropout=rate, max_iter=150, learning_rate_init=0.01).fit(X, Y) for rate in (0, 0.5))
    assert dropping.loss_ > 1.5 * plain.loss_ and dropping.score(X, Y) > 0.9
    assert_array_equal(dropping.predict_proba(X), dropping.predict_proba(X))
    assert clone(dropping).fit(X, Y).loss_curve_ == dropping.loss_curve_


@pytest.mark.parametrize("activation", ["leaky_relu", "elu", "gelu", "silu", "softplus"])
def test_more_activations_predict_as_they_train(activation):
    fitted = small(activation=activation, alpha=0, max_iter=150, learning_rate_init=0.01).fit(X, Y)
    loss = -fitted.predict_log_proba(X)[np.arange(len(Y)), Y].mean()
    assert fitted.score(X, Y) > 0.95
    assert fitted.partial_fit(X, Y).loss_ == pytest.approx(loss)


def test_a_validation_set_of_ones_own():
    weights = np.linspace(0, 1, 75)
    fitted = MLPRegressor(hidden_layer_sizes=20, early_stopping=True, learning_rate_init=0.05, random_state=0)
    fitted.fit(X[::2], Y[::2], X_val=X[1::2], y_val=Y[1::2], sample_weight_val=weights)
    assert fitted.t_ == 75 * fitted.n_iter_ and fitted.n_iter_ < 200
    assert fitted.score(X[1::2], Y[1::2], weights) == pytest.approx(max(fitted.validation_scores_))
    assert fitted.validation_scores_[-1] < fitted.best_validation_score_
    with pytest.raises(ValueError, match="need early_stopping=True"):
        small().fit(X, Y, X_val=X, y_val=Y)
    with pytest.raises(ValueError, match="label 3 is not among"):
        small(early_stopping=True).fit(X, Y, X_val=X, y_val=Y + 1)


def test_one_row_is_checked_as_many_are():
    frame = pd.DataFrame(X, columns=list("abcd"))
    named, plain = small().fit(frame, Y), small().fit(X, Y)
    assert_allclose(named.predict_proba(frame[:1]), plain.predict_proba(X)[:1])
    with pytest.raises(ValueError, match="feature names should match"):
        named.predict(frame[list("bacd")][:1])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        named.predict(X[:1])
    for row, message in (([[1, 2, np.nan, 4]], "NaN"), ([[1, 2]], "2 features"), ([1, 2, 3, 4], "2D array")):
        with pytest.raises(ValueError, match=message):
            plain.predict(row)


@pytest.mark.parametrize(
    "settings",
    [
        {"hidden_layer_sizes": (5, 0)},
        {"activation": "sigmoid"},
        {"solver": "adamw"},
        {"alpha": np.nan},
        {"batch_size": 0.5},
        {"momentum": 1.5},
        {"shuffle": "no"},
        {"dropout": 1},
        {"dropout": 0.1, "solver": "lbfgs"},
        {"class_weight": "even"},
        {"class_weight": {0: -1}},
    ],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(gn.InputError, match=next(iter(settings))):
        small(**settings).fit(X, Y)


def test_divergence():
    wild = MLPRegressor(activation="identity", solver="sgd", learning_rate_init=1, random_state=0)
    with pytest.raises(ValueError, match=r"non-finite.*learning_rate_init"):
        wild.fit(X, Y)
    with pytest.warns(ConvergenceWarning, match="diverged"):
        wild.set_params(early_stopping=True).fit(X, Y)
    assert np.isfinite(wild.predict(X)).all()


def test_an_interrupt_keeps_what_was_learnt(monkeypatch):
    expected, step = small(max_iter=5).fit(X, Y), TrainState.step

    def interrupted(self, batch, lr, **others):
        if self.steps == 5:
            raise KeyboardInterrupt
        return step(self, batch, lr, **others)

    monkeypatch.setattr(TrainState, "step", interrupted)
    with pytest.warns(UserWarning, match="interrupted"):
        assert_array_equal(small().fit(X, Y).coefs_[0], expected.coefs_[0])


def test_a_missing_extra_gives_the_install_command(python):
    done = python("-c", "import sys; sys.modules['sklearn'] = None; import glassnet.sklearn")
    assert "pip install scikit-learn" in done.stderr


EXPECTED_FAILURES = {
    "test_gradient": "calls the private _loss_grad_lbfgs",
    "test_early_stopping_stratified": "gets the right error, but expects it to spell the rare class 1 as 'True'",
}


@pytest.mark.slow
def test_scikit_learns_own_tests(python, tmp_path):
    (tmp_path / "swap.py").write_text(
        "import glassnet.sklearn as ours, sklearn.neural_network as theirs\n"
        "theirs.MLPClassifier, theirs.MLPRegressor = ours.MLPClassifier, ours.MLPRegressor\n"
    )
    done = python("-m", "pytest", "-q", "-p", "swap", "--pyargs", "sklearn.neural_network.tests.test_mlp")
    assert set(re.findall(r"^(?:FAILED|ERROR) \S*::(\w+)", done.stdout, re.MULTILINE)) == set(EXPECTED_FAILURES)
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 50


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_many_rows_get_the_answers_and_the_checks_of_a_few(dtype):
    X = np.random.default_rng(0).integers(3, size=(4000, 300)).astype(dtype)
    mlp = MLPClassifier((256,), max_iter=1, random_state=0).fit(X[:30], np.arange(30) % 3)
    mlp.coefs_[1] *= 2
    many, few = mlp.predict_proba(X), mlp.predict_proba(X[:50])
    assert many.dtype == few.dtype
    np.testing.assert_allclose(many[:50], few, atol=1e-5)
    with pytest.raises(ValueError, match="features"):
        mlp.predict(np.hstack([X, X]))
    with pytest.raises(ValueError, match="NaN"):
        mlp.predict(np.vstack([X, np.full(300, np.nan)]))
