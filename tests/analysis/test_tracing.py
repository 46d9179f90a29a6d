import numpy as np
import pytest

import glassnet as gn
from glassnet.analysis.tracing import Trace


@pytest.fixture
def model():
    """Small enough for paper: x = (1, 2) gives the hidden units (3, 0), and the scores (3, 0)."""
    network = gn.Network([gn.Dense(2), gn.ReLU(), gn.Dense(2)], 2)
    network.parameters = {"W1": [[1, 1], [1, -1]], "W2": np.eye(2)}
    return gn.Model(network, ["a", "b"])


def test_a_trace_has_the_values_worked_out_on_paper(model):
    trace, p = Trace(model, [1, 2], "b"), 1 / (1 + np.exp(-3))
    first, relu, last = trace.passages
    assert (first.Y.tolist(), relu.Y.tolist()) == ([3, -1], [3, 0])
    assert trace.loss == pytest.approx(-np.log(1 - p))
    assert last.dY == pytest.approx([p, -p])
    assert relu.dX == pytest.approx([p, 0])
    assert first.dX == pytest.approx([p, p])
    check = trace.check("W1", (1, 0))
    assert check.backpropagated == pytest.approx(2 * p)
    assert check.finite_difference == pytest.approx(2 * p, rel=1e-7)


def test_updates_are_tried_and_taken_back(model):
    trace = Trace(model, [1, 2], "b")
    assert trace.loss_with("W1", (1, 0), 0) == pytest.approx(np.log(1 + np.e))
    squares = sum((each**2).sum() for each in trace.gradients.values())
    assert (trace.loss - trace.loss_after_step(1e-6)) / 1e-6 == pytest.approx(squares, rel=1e-4)
    assert trace.network.parameters["W1"].tolist() == model.parameters["W1"].tolist() == [[1, 1], [1, -1]]


def test_a_trace_takes_one_sample(model):
    with pytest.raises(gn.InputError, match="one sample"):
        Trace(model, [[1, 2], [3, 4]], "a")
