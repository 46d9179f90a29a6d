"""With the same arguments and random_state, scikit-learn's own MLP is the oracle."""

import inspect

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets, neural_network

from glassnet import sklearn as ours

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, DIGITS = datasets.load_digits(return_X_y=True)
X, DIGITS = X[:450] / 16, DIGITS[:450]
WEIGHTS = np.random.default_rng(0).uniform(0, 3, len(X))
TASKS = {
    "classes": ("MLPClassifier", np.array(list("jihgfedcba"))[DIGITS], {}),
    "binary": ("MLPClassifier", DIGITS > 6, {}),
    "multilabel": ("MLPClassifier", (DIGITS[:, None] % [2, 3, 5] == 0).astype(int), {}),
    "quantity": ("MLPRegressor", DIGITS / 3, {}),
    "quantities": ("MLPRegressor", np.column_stack([DIGITS / 3, X.sum(axis=1) / 20]), {}),
    "counts": ("MLPRegressor", DIGITS, {"loss": "poisson"}),
}
IS_OLD = sklearn.__version__.startswith("1.6.")
needs_newer = pytest.mark.skipif(IS_OLD, reason="scikit-learn 1.6's MLP has no sample weights and no choice of loss.")


def both(task, **settings):
    if IS_OLD and task == "counts":
        pytest.skip("scikit-learn 1.6's MLP has no Poisson loss.")
    kind, y, own = TASKS[task]
    settings = {"hidden_layer_sizes": (20,), "max_iter": 6, "alpha": 0.3, "random_state": 1} | own | settings
    return getattr(ours, kind)(**settings), getattr(neural_network, kind)(**settings), y


def assert_same(mine, theirs, inputs=X, tolerance=1e-8):
    public = [name for name in vars(theirs) if name.endswith("_") and not name.startswith("_")]
    assert sorted(name for name in vars(mine) if name.endswith("_")) == sorted(public)
    for name in public:
        found, expected = getattr(mine, name), getattr(theirs, name)
        if name in ("coefs_", "intercepts_"):
            for a, b in zip(found, expected, strict=True):
                assert a.dtype == b.dtype
                assert_allclose(a, b, atol=tolerance)
        elif np.asarray(expected).dtype.kind == "f":
            assert_allclose(found, expected, rtol=tolerance, err_msg=name)
        else:
            assert_array_equal(found, expected, err_msg=name)
    for method in ("predict", "predict_proba"):
        if hasattr(theirs, method):
            found, expected = getattr(mine, method)(inputs), getattr(theirs, method)(inputs)
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
            if found.dtype.kind == "f":
                assert_allclose(found, expected, atol=tolerance)
            else:
                assert_array_equal(found, expected)


@pytest.mark.parametrize("kind", ["MLPClassifier", pytest.param("MLPRegressor", marks=needs_newer)])
def test_parameters_have_the_same_defaults_and_places(kind):
    mine, theirs = (inspect.signature(getattr(module, kind)).parameters.values() for module in (ours, neural_network))
    assert {each.name: each.default for each in theirs}.items() <= {each.name: each.default for each in mine}.items()
    mine, theirs = ([each.name for each in found if each.kind != each.KEYWORD_ONLY] for found in (mine, theirs))
    assert mine == theirs


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("weights", [(), pytest.param((WEIGHTS,), marks=needs_newer)], ids=["plain", "weighted"])
def test_every_task_and_solver(task, solver, weights):
    mine, theirs, y = both(task, solver=solver)
    assert_same(mine.fit(X, y, *weights), theirs.fit(X, y, *weights))


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "logistic", "hidden_layer_sizes": (9, 1, 7)},
        {"activation": "tanh", "beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3, "batch_size": 37},
        {"activation": "identity", "shuffle": False, "hidden_layer_sizes": 5},
        {"hidden_layer_sizes": (), "alpha": 0},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2, "nesterovs_momentum": False},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.1, "n_iter_no_change": 2, "max_iter": 100},
        {"tol": 0.03, "n_iter_no_change": 3, "max_iter": 100},
    ],
    ids=str,
)
def test_settings(settings):
    mine, theirs, y = both("classes", **settings)
    assert_same(mine.fit(X, y), theirs.fit(X, y))


@pytest.mark.parametrize("task", TASKS)
@needs_newer
def test_early_stopping(task):
    mine, theirs, y = both(task, early_stopping=True, max_iter=60, n_iter_no_change=3, learning_rate_init=0.03)
    assert_same(mine.fit(X, y, WEIGHTS), theirs.fit(X, y, WEIGHTS))


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_float32_stays_as_it_does_there(solver):
    mine, theirs, y = both("quantity", solver=solver, activation="tanh")
    inputs = X.astype(np.float32)
    assert_same(mine.fit(inputs, y), theirs.fit(inputs, y), inputs, tolerance=1e-3)


@pytest.mark.parametrize("task", ["classes", "binary"])
def test_saturated_probabilities_give_the_same_loss(task):
    mine, theirs, y = both(task, max_iter=2)
    assert_allclose(mine.fit(X * 1e5, y).loss_curve_, theirs.fit(X * 1e5, y).loss_curve_, rtol=1e-3)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_sparse_input(solver):
    mine, theirs, y = both("classes", solver=solver)
    inputs = sparse.csc_array(X)
    assert_same(mine.fit(inputs, y), theirs.fit(inputs, y), inputs)


@pytest.mark.parametrize("settings", [{}, {"solver": "lbfgs"}, {"early_stopping": True}, {"hidden_layer_sizes": ()}])
@pytest.mark.parametrize("task", ["classes", "binary"])
@needs_newer
def test_very_sparse_input(task, settings):
    mine, theirs, y = both(task, **settings)
    inputs = sparse.random_array((len(y), 900), density=0.01, format="csr", rng=0)
    assert_same(mine.fit(inputs, y, WEIGHTS), theirs.fit(inputs, y, WEIGHTS), inputs)


def test_sparse_multilabel_targets():
    mine, theirs, y = both("multilabel", max_iter=30)
    found, expected = (each.fit(X, sparse.csr_matrix(y)).predict(X) for each in (mine, theirs))
    assert_array_equal(found.toarray(), expected.toarray())


@needs_newer
def test_lbfgs_adds_up_its_chunks():
    mine, theirs, y = both("classes", solver="lbfgs", hidden_layer_sizes=900, max_iter=3)
    assert_same(mine.fit(X[:449], y[:449], WEIGHTS[:449]), theirs.fit(X[:449], y[:449], WEIGHTS[:449]))


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_partial_fit_follows_edits_and_other_estimators_leave_it_alone(solver):
    mine, theirs, y = both("classes", solver=solver, learning_rate="invscaling")
    bystander = both("classes", solver=solver, momentum=0.3, beta_1=0.2)[0]
    for start, stop in [(0, 3), (3, 50), (50, 400), (400, 401), (401, 450)]:
        for each in (mine, bystander, theirs):
            each.partial_fit(X[start:stop], y[start:stop], classes=np.unique(y))
            each.coefs_[0].ravel()[::3] = 0
            each.intercepts_[1] = each.intercepts_[1] + 0.1
        assert_same(mine, theirs)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_warm_start_in_another_type(solver):
    mine, theirs, y = both("quantity", solver=solver, warm_start=True)
    for each in (mine, theirs):
        each.fit(X, y).set_params(alpha=0.01, learning_rate_init=0.003).fit(X.astype(np.float32), y)
    assert_same(mine, theirs)


def test_verbose_lines(capsys):
    mine, theirs, y = both("binary", verbose=True, early_stopping=True, n_iter_no_change=1, tol=0.5)
    mine.fit(X, y)
    said = capsys.readouterr().out
    theirs.fit(X, y)
    assert said == capsys.readouterr().out != ""
