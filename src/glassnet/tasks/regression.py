"""Regression: each sample has a quantity, or several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from glassnet.compute import Array, Samples
from glassnet.display import figure, listed
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.more_losses import MeanSquaredError
from glassnet.tasks.task import COMMON_SECTIONS, Breakdown, Measure, Metrics, Task, as_columns, column_names

R2 = Measure("r2", "R²", is_share=False, wide_gap=0.2)


@dataclass(frozen=True, eq=False)
class Residuals(Metrics):
    """A regression's metrics. `true` and `predicted` are in the data's own units, and `loss` is as in training.

    With several quantities they have a column for each of `names`, and `rmse` and `r2` are means over those.
    """

    true: Array
    predicted: Array
    loss: float
    names: Sequence[str] = ("value",)

    measure = R2.key

    def __repr__(self) -> str:
        return f"Residuals(RMSE {figure(self.rmse)}, R² {self.r2:.4f}, {self.count:,} samples)"

    @property
    def errors(self) -> Array:
        """Predicted less true, (samples, quantities)."""
        return (self.predicted - self.true).reshape(self.count, -1)

    @property
    def _variances(self) -> Array:
        """Rounding would leave a constant quantity a tiny one."""
        true = self.true.reshape(self.count, -1)
        return np.where(true.min(axis=0) < true.max(axis=0), true.var(axis=0), 0)

    @property
    def _cell_scores(self) -> Array:
        """1 − error² / variance, or 0 for a quantity whose true values are all the same."""
        variances = self._variances
        return np.where(variances > 0, 1 - self.errors**2 / np.where(variances > 0, variances, 1), 0)

    @property
    def rmse_each(self) -> Array:
        return np.sqrt(np.mean(self.errors**2, axis=0))

    @property
    def r2_each(self) -> Array:
        return self._cell_scores.mean(axis=0)

    @property
    def rmse(self) -> float:
        """The root of the mean squared error."""
        return float(self.rmse_each.mean())

    @property
    def r2(self) -> float:
        """The share of the true values' variance that the model explains: 1 is perfect, and their own mean gets 0."""
        return float(self.sample_scores.mean())

    @property
    def scores(self) -> dict[str, float]:
        return {"rmse": self.rmse, "r2": self.r2}

    @property
    def sample_scores(self) -> Array:
        return self._cell_scores.mean(axis=1)

    @property
    def has_measure(self) -> bool:
        return bool(self._variances.any())

    @property
    def baseline(self) -> "Residuals":
        return replace(self, predicted=np.broadcast_to(self.true.mean(axis=0), self.true.shape), loss=np.nan)

    @property
    def details(self) -> dict[str, Any]:
        if self.true.ndim == 1:
            return {}
        return {"outputs": list(self.names), "rmse_each": self.rmse_each.tolist(), "r2_each": self.r2_each.tolist()}

    @property
    def breakdown(self) -> Breakdown | None:
        if self.true.ndim == 1:
            return None
        columns = {"R²": [f"{each:.3f}" for each in self.r2_each], "RMSE": [figure(each) for each in self.rmse_each]}
        return Breakdown(list(self.names), columns, self.r2_each)

    @property
    def _relative_errors(self) -> Array:
        """In standard deviations, so that quantities in different units can be compared."""
        variances = self._variances
        return self.errors / np.sqrt(np.where(variances > 0, variances, 1))

    def worst(self, count: int, confidences: Callable[[Array], Array]) -> Array:
        """The largest errors."""
        return np.argsort(-np.abs(self._relative_errors).max(axis=1), kind="stable")[:count]

    def error_signs(self, position: int) -> dict[int, int]:
        errors = self._relative_errors[position]
        output = int(np.abs(errors).argmax())
        return {output: 1 if errors[output] > 0 else -1}


@dataclass(frozen=True, eq=False)
class Regression(Task):
    """The targets are scaled as (y − mean) / deviation, so that one learning rate suits any unit."""

    means: tuple[float, ...] = (0.0,)
    deviations: tuple[float, ...] = (1.0,)

    name = "regression"
    baseline_name = "the mean"
    measure = R2
    default_loss = MeanSquaredError()
    report_sections = (
        *COMMON_SECTIONS,
        "data_overview",
        "predicted_against_true",
        "decision_boundary",
        "column_importance",
        "partial_dependence",
        "attributions",
        "layer_maps",
    )
    loss_note = (
        "The loss is on standardised values, where always guessing the mean has a loss of 0.5 for each quantity, "
        "and an R² of 0."
    )

    def __post_init__(self) -> None:
        if not 0 < len(self.means) == len(self.deviations):
            raise ValueError("Each quantity needs a mean and a deviation.")

    def __str__(self) -> str:
        if self.output_size > 1:
            return f"{self.output_size:,} quantities"
        return self.names[0] if self.names else "a quantity"

    @classmethod
    def as_labels(cls, labels: Array) -> Array:
        if labels.dtype.kind == "U":
            texts = [label for label in labels.tolist() if not label.strip("+-").replace(".", "", 1).isdigit()]
            example = (texts or labels)[0]
            raise InputError(f"Regression needs a number for each sample, not text such as {example!s:.40}.")
        if labels.ndim > 2:
            raise InputError(f"Regression needs a number or a row of them for each sample, not {labels.shape[1:]}.")
        return labels

    @classmethod
    def fitted(cls, labels: Array, names: tuple[str, ...] = ()) -> Self:
        columns = labels.reshape(len(labels), -1).T
        means = tuple(float(column.mean(dtype=float)) for column in columns)
        deviations = tuple(float(column.std(dtype=float)) if column.min() < column.max() else 1.0 for column in columns)
        return cls(means, deviations, names=names)

    @classmethod
    def unscaled(cls, outputs: int, names: tuple[str, ...] = ()) -> Self:
        return cls((0.0,) * outputs, (1.0,) * outputs, names=names)

    def targets(self, labels: Array) -> Array:
        return (as_columns(self.as_labels(labels), self.output_size).astype(float) - self.means) / self.deviations

    def _unscaled(self, outputs: Array) -> Array:
        """In the data's own units. A single quantity is a vector, and not a column."""
        values = outputs.astype(float) * self.deviations + self.means
        return values if len(self.means) > 1 else values[:, 0]

    @property
    def output_names(self) -> list[str]:
        return column_names(self.names, len(self.means), "value")

    @property
    def output_scales(self) -> Array:
        return np.array(self.deviations)

    @property
    def output_offsets(self) -> Array:
        return np.array(self.means)

    def for_training_on(self, earlier: Task) -> Task:
        """The weights have learnt the earlier scaling."""
        return earlier if isinstance(earlier, Regression) and earlier.output_size == self.output_size else self

    def has_learnt(self, score: float, first_loss: float, last_loss: float) -> bool:
        return score > 0.06  # Always guessing the mean has an R² of 0.

    def metrics(self, targets: Array, found: Array, loss: float) -> Residuals:
        return Residuals(self._unscaled(targets), self._unscaled(found), loss, self.output_names)

    @staticmethod
    def answer_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        return [inference.Pass(network, samples).Z]

    def answers(self, found: Sequence[Array]) -> Array:
        return self._unscaled(found[0])

    def summary(self, labels: Array) -> str:
        if labels.ndim > 1:
            columns = zip(self.output_names, labels.T, strict=True)
            ranges = listed(f"{name} ({figure(each.min(), 6)} to {figure(each.max(), 6)})" for name, each in columns)
            return f"Regression on {self}: {ranges}."
        doubt = " If these are classes, give --task classification."
        task = f"Regression on {self}" if self.names else "Regression"
        return f"{task}, from {figure(labels.min(), 6)} to {figure(labels.max(), 6)}.{doubt}"

    @property
    def score_name(self) -> str:
        """Quantities in different units have no RMSE in common."""
        return "RMSE" if self.output_size == 1 else "mean R²"

    def score_text(self, scores: Mapping[str, Any], prefix: str = "") -> str:
        r2 = f"{scores[f'{prefix}r2']:z.3f}"
        return f"{figure(scores[f'{prefix}rmse'])}, R² {r2}" if self.output_size == 1 else r2

    def other_scores(self, scores: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
        return {"RMSE": figure(scores[f"{prefix}rmse"])} if self.output_size == 1 else {}

    def answer_text(self, answer: Any, digits: int = 4) -> str:
        return "; ".join(figure(value, digits) for value in np.ravel(answer).tolist())
