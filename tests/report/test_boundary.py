import numpy as np
import pytest
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.analysis.boundary import answer_map, grid, unit_maps
from glassnet.report.sheet import NothingToDraw

X = np.random.default_rng(0).normal(size=(60, 2)) * [1, 1000]


@pytest.fixture(autouse=True)
def _in_numpy():
    with gn.eager():
        yield


def fitted(inputs, labels, **keys):
    data = gn.Dataset.from_arrays(inputs, labels)
    return gn.fit("relu-100", data, **{"hidden": [3], "steps": 2} | keys), data


def test_the_maps_are_the_equations_on_a_grid():
    points = grid([0, 10], [4, 12], 2)
    assert points.tolist() == [[1, 11.5], [3, 11.5], [1, 10.5], [3, 10.5]]
    model, data = fitted(X, X[:, 0] > 0)
    standardised, (W1, b1, W2, b2) = (
        (points - data.train.inputs.mean(0)) / data.train.inputs.std(0),
        model.parameters.values(),
    )
    hidden = np.maximum(0, standardised @ W1 + b1)
    scores = hidden @ W2 + b2
    assert_allclose(np.vstack(unit_maps(model, points)), np.hstack([hidden, scores]).T, atol=1e-5)
    answers, margins = answer_map(model, points)
    assert_array_equal(answers, scores.argmax(axis=1))
    assert_allclose(margins, np.abs(np.tanh((scores[:, 1] - scores[:, 0]) / 2)), atol=1e-5)


def test_the_drawn_line_is_where_the_classes_are_equally_likely():
    model, data = fitted(X, X[:, 0] > X[:, 1] / 2000, hidden=[], steps=30)
    axes = gn.plots.decision_boundary(model, data.train, data.test).axes[1]
    line = next(each for each in axes.findobj(ContourSet) if not each.filled).get_paths()[0].vertices
    assert len(line) > 100
    assert_allclose(model.probabilities(line), 0.5, atol=0.001)


@pytest.mark.parametrize(
    ("labels", "said"), [(X, "first output"), (X > 0, "decision boundary"), (np.arange(60) % 12, "10 commonest")]
)
def test_every_task_on_two_columns_has_one(labels, said):
    model, data = fitted(X, labels)
    assert said in gn.plots.decision_boundary(model, data.train).caption


def test_other_inputs_have_none():
    model, data = fitted(X[:, [0, 1, 1]], X[:, 0] > 0)
    with pytest.raises(NothingToDraw, match="two columns of numbers"):
        gn.plots.decision_boundary(model, data.train)
