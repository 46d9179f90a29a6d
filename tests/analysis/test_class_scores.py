import numpy as np
import pytest

import glassnet as gn
from glassnet.analysis.class_scores import class_scores
from glassnet.analysis.worst import worst_samples
from glassnet.tasks.classification import Evaluation
from glassnet.tasks.regression import Residuals


def test_precision_recall_and_f1_on_paper():
    found = class_scores(Evaluation(np.arange(4), np.array([0, 0, 0, 1, 2]), np.array([0, 0, 1, 1, 1]), 0.0))
    expected = [[3, 1, 1, 0], [1, 1 / 3, np.nan, np.nan], [2 / 3, 1, 0, np.nan], [0.8, 0.5, 0, np.nan]]
    assert np.array(found) == pytest.approx(np.array(expected), nan_ok=True)


def test_the_worst_samples_come_first():
    network = gn.Network([gn.Dense(2)], 1)
    network.parameters["W1"] = [[1, -1]]
    model, inputs = gn.Model(network, ["plus", "minus"]), np.array([[1.0], [5], [-3], [2]])
    evaluation = model.evaluate(inputs, ["minus", "plus", "plus", "minus"])
    assert worst_samples(model, inputs, evaluation, 10).tolist() == [2, 3, 0]
    assert worst_samples(model, inputs, Residuals(np.zeros(4), inputs[:, 0], 0.0), 2).tolist() == [1, 2]
