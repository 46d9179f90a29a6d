"""Multi-label classification: each sample has a yes or a no for each of several labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from glassnet.compute import Array, Samples
from glassnet.display import counted, listed
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.backpropagation import apply
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.more_losses import BinaryCrossEntropy
from glassnet.tasks.task import ACCURACY, COMMON_SECTIONS, Breakdown, Metrics, Task, as_columns, column_names

THRESHOLD = 0.5  # Above this probability, the answer is yes.


@dataclass(frozen=True, eq=False)
class LabelMetrics(Metrics):
    """`true`, `predicted` and `probabilities` have a column for each of `names`. A share of nothing counts as 0."""

    names: Sequence[str]
    true: Array
    predicted: Array
    probabilities: Array
    loss: float

    measure = ACCURACY.key

    def __repr__(self) -> str:
        return f"LabelMetrics(accuracy {self.accuracy:.2%}, F1 {self.f1:.4f}, {self.count:,} samples)"

    @property
    def sample_scores(self) -> Array:
        return (self.true == self.predicted).all(axis=1)

    @property
    def accuracy(self) -> float:
        """Subset accuracy: the share of samples whose labels are all right."""
        return float(self.sample_scores.mean())

    @property
    def accuracy_each(self) -> Array:
        return (self.true == self.predicted).mean(axis=0)

    @property
    def precision_each(self) -> Array:
        return self._hits / np.maximum(self.predicted.sum(axis=0), 1)

    @property
    def recall_each(self) -> Array:
        return self._hits / np.maximum(self.true.sum(axis=0), 1)

    @property
    def f1_each(self) -> Array:
        return 2 * self._hits / np.maximum(self.true.sum(axis=0) + self.predicted.sum(axis=0), 1)

    @property
    def _hits(self) -> Array:
        return (self.true & self.predicted).sum(axis=0)

    @property
    def f1(self) -> float:
        """Macro F1: the mean over the labels."""
        return float(self.f1_each.mean())

    @property
    def scores(self) -> dict[str, float]:
        return {"accuracy": self.accuracy, "label_accuracy": float(self.accuracy_each.mean()), "f1": self.f1}

    @property
    def baseline(self) -> "LabelMetrics":
        rows, counts = np.unique(self.true, axis=0, return_counts=True)
        commonest = np.broadcast_to(rows[counts.argmax()], self.true.shape)
        return replace(self, predicted=commonest, probabilities=commonest, loss=np.nan)

    @property
    def details(self) -> dict[str, Any]:
        each = {"accuracy_each": self.accuracy_each.tolist(), "f1_each": self.f1_each.tolist()}
        return {"outputs": list(self.names)} | each

    @property
    def breakdown(self) -> Breakdown:
        shares = {
            "accuracy": self.accuracy_each,
            "precision": self.precision_each,
            "recall": self.recall_each,
            "F1": self.f1_each,
        }
        columns = {heading: [f"{share:.1%}" for share in values] for heading, values in shares.items()}
        counts = [f"{count:,}" for count in self.true.sum(axis=0)]
        return Breakdown(list(self.names), columns | {"positives": counts}, self.accuracy_each)

    def worst(self, count: int, confidences: Callable[[Array], Array]) -> Array:
        """The samples with the most confident wrong labels."""
        wrong = np.flatnonzero(~self.sample_scores)
        errors = np.abs(self.probabilities[wrong] - self.true[wrong]).max(axis=1)
        return wrong[np.argsort(-errors, kind="stable")[:count]]

    def error_signs(self, position: int) -> dict[int, int]:
        errors = self.probabilities[position] - self.true[position]
        output = int(np.abs(errors).argmax())
        return {output: 1 if errors[output] > 0 else -1}


@dataclass(frozen=True, eq=False)
class MultiLabel(Task):
    """The network has an output for each of `count` labels: the logit of a yes. Labels and answers are 0 or 1."""

    count: int

    name = "multilabel"
    baseline_name = "the commonest set of labels"
    measure = ACCURACY
    default_loss = BinaryCrossEntropy()
    has_probabilities = True
    report_sections = (
        *COMMON_SECTIONS,
        "data_overview",
        "label_outcomes",
        "precision_recall",
        "decision_boundary",
        "column_importance",
        "partial_dependence",
        "attributions",
    )
    loss_note = "The loss is the sum over the labels, and a sample counts as right only if all its labels are."

    def __str__(self) -> str:
        return counted(self.count, "yes/no label")

    @classmethod
    def as_labels(cls, labels: Array) -> Array:
        if labels.ndim > 2 or labels.dtype.kind == "U" or not np.isin(labels, (0, 1)).all():
            raise InputError("For yes/no labels, each sample needs a row in which every label is 0 or 1.")
        return labels.astype(np.uint8, copy=False)

    @classmethod
    def fitted(cls, labels: Array, names: tuple[str, ...] = ()) -> Self:
        return cls(labels[0].size, names=names)

    @classmethod
    def unscaled(cls, outputs: int, names: tuple[str, ...] = ()) -> Self:
        return cls(outputs, names=names)

    def targets(self, labels: Array) -> Array:
        return as_columns(self.as_labels(labels), self.count).astype(np.float32)

    @property
    def output_names(self) -> list[str]:
        return column_names(self.names, self.count, "label")

    def has_learnt(self, score: float, first_loss: float, last_loss: float) -> bool:
        """With many labels, even a good network seldom has them all right. So the loss decides."""
        return last_loss < 0.8 * first_loss or score > 0.75

    @staticmethod
    def metrics_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        forward = inference.Pass(network, samples)
        return [forward.losses(), apply(network.loss_function, "prediction", {"Z": forward.Z}, forward.Z.shape)]

    def metrics(self, targets: Array, found: Array, loss: float) -> LabelMetrics:
        return LabelMetrics(self.output_names, targets.astype(np.int64), self.answers([found]), found, loss)

    def answers(self, found: Sequence[Array]) -> Array:
        return (found[0] > THRESHOLD).astype(np.int64)

    def confidences(self, found: Sequence[Array]) -> Array:
        """That of the least certain label."""
        return np.maximum(found[0], 1 - found[0]).min(axis=1)

    def answers_at(self, probabilities: Array, threshold: float) -> tuple[Array, Array]:
        is_yes = probabilities >= threshold
        return is_yes.astype(np.int64), np.where(is_yes, probabilities, 1 - probabilities).min(axis=1)

    @property
    def probability_names(self) -> list[Any]:
        return self.output_names

    def summary(self, labels: Array) -> str:
        counts = zip(self.output_names, as_columns(labels, self.count).sum(axis=0), strict=True)
        positives = listed((f"{name} ({count:,})" for name, count in counts), 10)
        return f"{self}, each with the number of training samples that have it: {positives}."

    def other_scores(self, scores: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
        return {
            "accuracy per label": f"{scores[f'{prefix}label_accuracy']:.2%}",
            "macro F1": f"{scores[f'{prefix}f1']:.1%}",
        }

    def answer_text(self, answer: Any, digits: int = 4) -> str:
        return ", ".join(name for name, yes in zip(self.output_names, np.ravel(answer), strict=True) if yes) or "none"
