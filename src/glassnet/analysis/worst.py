"""The samples on which a model is most wrong."""

from typing import Any

from glassnet.analysis.responses import confidences
from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.tasks import Metrics


def worst_samples(model: Model, inputs: Any, evaluation: Metrics, count: int) -> Array:
    """Indices among the `inputs` that were evaluated: the most confident mistakes, or the largest errors, first."""
    return evaluation.worst(count, lambda positions: confidences(model, inputs[positions]))
