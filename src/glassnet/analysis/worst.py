"""The samples on which a model is most wrong."""

from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.tasks.classification import Evaluation
from glassnet.tasks.regression import Residuals


def worst_samples(model: Model, inputs: Any, evaluation: Evaluation | Residuals, count: int) -> Array:
    """Indices among the `inputs` that were evaluated: the most confident mistakes, or the largest errors, first."""
    if isinstance(evaluation, Residuals):
        return np.argsort(-np.abs(evaluation.predicted - evaluation.true), kind="stable")[:count]
    wrong = np.flatnonzero(evaluation.true != evaluation.predicted)
    if not len(wrong):
        return wrong
    confidences = model.probabilities(inputs[wrong]).max(axis=1)
    return wrong[np.argsort(-confidences, kind="stable")[:count]]
