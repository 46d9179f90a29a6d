"""glassnet.sklearn against scikit-learn's own MLP: the same arguments, the same random_state, and the same losses."""

import importlib
import math
import tempfile
import time
import warnings
from functools import cache

import numpy as np

from harness import Row, medians, seats

MODULES = {"glassnet": "glassnet.sklearn", "sklearn": "sklearn.neural_network"}
ROUNDS = 3


@cache
def data(name, dtype="float64"):
    from scipy import sparse
    from sklearn import datasets

    import glassnet as gn

    if name == "mnist":
        train = gn.load_dataset("mnist").train
        return train.inputs.reshape(len(train), -1).astype(dtype) / 255, train.labels
    if name == "table":
        return datasets.make_classification(100_000, 50, n_informative=20, random_state=0)
    if name == "quantity":
        return datasets.make_friedman1(100_000, 20, random_state=0)
    if name == "words":
        return sparse.random_array((2000, 30_000), density=0.002, format="csr", rng=0), np.arange(2000) % 4
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def fit(module, source, **settings):
    X, y = data(*source)
    kind = module.MLPRegressor if source == ("quantity",) else module.MLPClassifier
    return lambda: kind(random_state=0, **settings).fit(X, y).loss_


def search(module):
    from sklearn.model_selection import GridSearchCV

    grid = {"alpha": [1e-4, 1e-2], "hidden_layer_sizes": [(20,), (30, 10)]}
    return lambda: GridSearchCV(module.MLPClassifier(random_state=0), grid, cv=3).fit(*data("iris")).best_score_


def stream(module):
    X, y = data("mnist", "float32")

    def run():
        mlp = module.MLPClassifier(random_state=0)
        for start in range(0, 20_000, 100):
            mlp.partial_fit(X[start : start + 100], y[start : start + 100], classes=range(10))
        return np.mean(mlp.loss_curve_)

    return run


def one_row(module, source):
    X, y = data(*source)
    mlp = module.MLPClassifier(random_state=0, max_iter=2).fit(X[:1000], y[:1000])
    return lambda: sum(mlp.predict(X[row % 150 :][:1])[0] for row in range(1000))


def many_rows(module, source):
    X, y = data(*source)
    mlp = module.MLPClassifier(random_state=0, max_iter=2).fit(X[:1000], y[:1000])
    return lambda: mlp.predict(X).mean()


CASES = {
    "MNIST, float32, 3 epochs": (fit, [("mnist", "float32")], {"max_iter": 3}),
    "MNIST, float64, 3 epochs": (fit, [("mnist", "float64")], {"max_iter": 3}),
    "100,000 × 50 table, 5 epochs": (fit, [("table",)], {"max_iter": 5}),
    "100,000 × 20 regression, 5 epochs": (fit, [("quantity",)], {"max_iter": 5}),
    "2,000 × 30,000 sparse, 1 epoch": (fit, [("words",)], {"max_iter": 1}),
    "Iris": (fit, [("iris",)], {}),
    "Iris, 1 epoch": (fit, [("iris",)], {"max_iter": 1}),
    "Digits, 15 iterations of L-BFGS": (fit, [("digits",)], {"solver": "lbfgs", "max_iter": 15}),
    "Grid search on iris, 13 fits": (search, [], {}),
    "200 calls of `partial_fit`, MNIST": (stream, [], {}),
    "1,000 calls of `predict`, one row of MNIST": (one_row, [("mnist", "float64")], {}),
    "1,000 calls of `predict`, one row of iris": (one_row, [("iris",)], {}),
    "`predict`, all of MNIST, float32": (many_rows, [("mnist", "float32")], {}),
}


@cache
def job(name, title):
    warnings.simplefilter("ignore")
    make, arguments, settings = CASES[title]
    return make(importlib.import_module(MODULES[name]), *arguments, **settings)


def measure(name, title):
    """Milliseconds, and a result that the contenders must agree on."""
    run = job(name, title)
    began = time.perf_counter()
    result = run()
    return 1000 * (time.perf_counter() - began), result


def load_iris():
    data("iris")


def first_fit(name, **environment):
    with seats([name], environment) as call:
        call(name, load_iris)
        return call(name, measure, name, "Iris")[0]


def rows(wanted):
    with seats(MODULES) as call:
        for case in CASES:
            if wanted(title := f"Estimator: {case}"):
                ours, theirs = (call(name, measure, name, case)[1] for name in MODULES)
                assert math.isclose(ours, theirs, rel_tol=0.01), (case, ours, theirs)
                yield Row(
                    title, "ms", medians(lambda name, case=case: call(name, measure, name, case)[0], MODULES, ROUNDS)
                )
    if wanted(title := "Estimator: Iris, the first fit of a process"):
        yield Row(title, "ms", medians(first_fit, MODULES, ROUNDS))
    if wanted(title := "Estimator: Iris, the first fit ever, with nothing compiled"):
        with tempfile.TemporaryDirectory() as empty:
            yield Row(title, "ms", medians(lambda name: first_fit(name, GLASSNET_CACHE_DIR=empty), MODULES, 1))
