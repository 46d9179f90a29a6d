"""A finished run's results, as `glassnet train --json` prints them."""

from collections.abc import Mapping
from typing import Any

from glassnet.analysis import diagnoses
from glassnet.data.dataset import Dataset
from glassnet.model.model import Model
from glassnet.nn.optimizers import Optimizer
from glassnet.tasks import Metrics


def results_of(
    evaluations: Mapping[str, Metrics],
    dataset: Dataset | None,
    *,
    steps: int,
    kept_step: int,
    advice: str | None,
    seconds: float = 0.0,
    resumed_from: int = 0,
    temperature: float | None = None,
) -> dict[str, Any]:
    """`evaluations` are by split. With none for "test", there are no test results."""
    results: dict[str, Any] = {}
    for split, evaluation in evaluations.items():
        results |= {f"{split}_{name}": score for name, score in evaluation.scores.items()}
    test = evaluations.get("test")
    if test is not None:
        results |= test.baseline_scores | test.details | {"test_loss": test.loss}
    return results | {
        "steps": steps,
        "kept_step": kept_step,
        "train_seconds": round(seconds, 3),
        "resumed_from_step": resumed_from,
        "test_count": 0 if test is None else test.count,
        "overlap": None if test is None or dataset is None else dataset.overlap,
        "temperature": temperature,
        "advice": advice,
    }


def advice_after_training(optimizer: Optimizer, model: Model) -> str | None:
    """The one diagnosis that needs no data, as the text that a run's results hold."""
    found = diagnoses.not_learning(model, optimizer)
    return f"{found.evidence} {found.cure}" if found else None
