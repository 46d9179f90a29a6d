"""The two interfaces that a task's module implements: the task, and the metrics of a model on some samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from glassnet.compute import Array, Samples
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.losses import Loss

# The report's sections that suit any task. `report/sections.py` has the titles and the order of them all.
COMMON_SECTIONS = (
    "curves",
    "signals",
    "weights",
    "filters",
    "feature_maps",
    "top_images",
    "deeper_units",
    "preferred_inputs",
)


@dataclass(frozen=True)
class Measure:
    """The score by which a task's models are compared, and how it is written."""

    key: str  # As in results, histories and files.
    name: str
    is_share: bool  # A share is written in percent, and a change of it in points.
    wide_gap: float  # A train score that exceeds the test score by this much is overfitting.
    is_loss: bool = False  # Then lower is better, and the best is 0. Otherwise the best is 1.

    @property
    def sign(self) -> int:
        """That of a change for the better."""
        return -1 if self.is_loss else 1

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    @property
    def prefix(self) -> str:
        """What goes before a score that would otherwise be a bare number."""
        return "" if self.is_share else f"{self.name} "

    @property
    def unit(self) -> str:
        """What follows the number of a change."""
        return " points" if self.is_share else f" in {self.name}"

    @property
    def unit_of_size(self) -> str:
        """The same, in a sentence that has already named the measure."""
        return " points" if self.is_share else ""

    def number(self, value: float, digits: int = 2, sign: str = "") -> str:
        """With no unit. `digits` are those after the point of a percentage."""
        return f"{100 * value:{sign}z.{digits}f}" if self.is_share else f"{value:{sign}z.{max(3, digits + 1)}f}"

    def text(self, value: float, digits: int = 2) -> str:
        return self.number(value, digits) + ("%" if self.is_share else "")


ACCURACY = Measure("accuracy", "accuracy", is_share=True, wide_gap=0.08)
LOSS = Measure("loss", "loss", is_share=False, wide_gap=0.3, is_loss=True)


class Breakdown(NamedTuple):
    """Scores for each class or output."""

    names: list[Any]
    columns: dict[str, list[str]]  # By their headings, as text.
    main: Array  # The task's measure.


class Metrics(ABC):
    """How a model did on some labelled samples. `true` and `predicted` have an entry or a row for each sample."""

    true: Array
    predicted: Array
    loss: float

    measure: ClassVar[str]  # The key of its task's `Measure`, in `scores`.

    @property
    def count(self) -> int:
        return len(self.true)

    @property
    @abstractmethod
    def scores(self) -> dict[str, float]: ...

    @property
    @abstractmethod
    def sample_scores(self) -> Array:
        """A number for each sample. Their mean is the measure."""

    @property
    def has_measure(self) -> bool:
        """Whether the measure is defined on these samples."""
        return True

    @property
    def baseline(self) -> "Metrics | None":
        """The metrics of giving these samples all the same answer, which `Task.baseline_name` names."""
        return None

    @property
    def details(self) -> dict[str, Any]:
        """What a run's results, and `evaluate --json`, hold beside the scores."""
        return {}

    @property
    def baseline_scores(self) -> dict[str, float]:
        baseline = self.baseline
        return {f"baseline_{name}": score for name, score in baseline.scores.items()} if baseline else {}

    @property
    def confusion_rows(self) -> list[list[Any]]:
        """Those of a run's confusion.csv, with the header. Without any, there is no such file."""
        return []

    @property
    def breakdown(self) -> Breakdown | None:
        return None

    @abstractmethod
    def worst(self, count: int, confidences: Callable[[Array], Array]) -> Array:
        """The positions of the worst answers, the worst first. `confidences` gives the model's, for some positions."""

    @abstractmethod
    def error_signs(self, position: int) -> dict[int, int]:
        """The outputs to blame for one sample's error: 1 for each that was too high, and −1 for each too low."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Task(ABC):
    """A frozen dataclass, whose fields are fitted to the training labels and saved with the model.

    Labels and answers are in the data's own terms. Targets are what the loss holds against the network's outputs.
    """

    names: tuple[str, ...] = ()  # Of the label columns, if the data names them.

    name: ClassVar[str]  # As --task takes it.
    measure: ClassVar[Measure]
    is_ranked_by_loss: ClassVar[bool] = False  # Studies and comparisons then go by the loss, and not by `measure`.
    default_loss: ClassVar[Loss]
    has_classes: ClassVar[bool] = False  # Each sample is of one class, so splits are stratified and classes weighted.
    has_class_logits: ClassVar[bool] = False  # Each class has an output of its own, as attacks need.
    has_probabilities: ClassVar[bool] = False
    has_context: ClassVar[bool] = False  # The samples are one text's characters, which a network takes in windows.
    excerpt_size: ClassVar[int] = 0  # If set, training scores so many samples of a split, but for its last test score.
    labels_are_inputs: ClassVar[bool] = False  # A sample's label is its own clean image, so the data needs no labels.
    report_sections: ClassVar[tuple[str, ...]] = COMMON_SECTIONS
    baseline_name: ClassVar[str] = ""  # As in "always answering …".
    loss_note: ClassVar[str] = ""  # How to read its loss curve.

    # From the data.

    @classmethod
    def as_labels(cls, labels: Array) -> Array:
        """A split's labels as this task keeps them. It refuses any that do not suit it."""
        return labels

    @classmethod
    @abstractmethod
    def fitted(cls, labels: Array, names: tuple[str, ...] = ()) -> Self: ...

    @classmethod
    def unscaled(cls, outputs: int, names: tuple[str, ...] = ()) -> Self:
        """For a network that was trained elsewhere, on targets that were the labels as they are."""
        raise InputError(f"A {cls.name} model cannot be made from weights alone.")

    @abstractmethod
    def targets(self, labels: Array) -> Array:
        """Class numbers, (n,), or a row for each sample."""

    @property
    def class_labels(self) -> Array:
        """Empty, unless it `has_classes`."""
        return np.zeros(0)

    # For training.

    @property
    @abstractmethod
    def output_names(self) -> list[str]: ...

    @property
    def output_size(self) -> int:
        return len(self.output_names)

    @property
    def output_scales(self) -> Array:
        """What a step of 1 in each output comes to, in the unit of the answers."""
        return np.ones(self.output_size)

    @property
    def output_offsets(self) -> Array:
        """What an output of 0 comes to."""
        return np.zeros(self.output_size)

    def for_loss(self, loss: Loss) -> "Task":
        """The task as it is learnt under this loss. It refuses one that does not suit it."""
        if loss.takes_classes != self.default_loss.takes_classes:
            raise InputError(f"{loss} is no loss for {self}. Use {self.default_loss}, or another --task.")
        return self

    def for_training_on(self, earlier: "Task") -> "Task":
        """The task with which to go on training a model that has learnt `earlier`."""
        return self

    @abstractmethod
    def has_learnt(self, score: float, first_loss: float, last_loss: float) -> bool:
        """Whether training ended clearly better than guessing. `score` is the measure on training samples."""

    # Metrics. A query is plain NumPy, which is compiled together with the network.

    @property
    def ranking_measure(self) -> Measure:
        return LOSS if self.is_ranked_by_loss else self.measure

    @staticmethod
    def metrics_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        """Each sample's loss, and what `metrics` needs of its outputs."""
        return inference.losses_and_logits(network, samples)

    @abstractmethod
    def metrics(self, targets: Array, found: Array, loss: float) -> Metrics: ...

    def saved_metrics(self, results: Mapping[str, Any]) -> Metrics | None:
        """Those of the test split, if a run's results hold enough to restore them."""
        return None

    # Answers.

    @staticmethod
    def answer_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        """What `answers` and `confidences` need. The last array must show any NaN or infinity in the outputs."""
        return inference.probabilities(network, samples)

    @abstractmethod
    def answers(self, found: Sequence[Array]) -> Array:
        """An entry or a row for each sample, like the labels."""

    def confidences(self, found: Sequence[Array]) -> Array | None:
        """The probability of each sample's answer."""
        return None

    @property
    def probability_names(self) -> list[Any]:
        """What each column of a model's probabilities is of. Empty, if it gives none."""
        return []

    @property
    def positives(self) -> Sequence[int]:
        """The places among `probability_names` of the cases that are looked for."""
        return range(len(self.probability_names))

    def answers_at(self, probabilities: Array, threshold: float) -> tuple[Array, Array]:
        """The answers and their confidences, if a probability of `threshold` is enough for a yes."""
        raise InputError(f"--threshold needs two classes or yes/no labels, and this model is of {self}.")

    def with_positive(self, name: str) -> "Task":
        raise InputError(f"--positive needs two classes, and this model is of {self}.")

    def probabilities(self, predictions: Array) -> Array:
        """From what the loss makes of the outputs."""
        return predictions

    # In words. `str(task)` is what is learnt, such as "10 classes".

    @property
    def sample_noun(self) -> str:
        return "sample"

    @property
    def aim(self) -> str:
        """As in "trained to …"."""
        return f"predict {self}"

    @abstractmethod
    def summary(self, labels: Array) -> str:
        """A sentence or two on the training labels."""

    @property
    def score_name(self) -> str:
        """What goes before `score_text`."""
        return self.measure.name

    def score_text(self, scores: Mapping[str, Any], prefix: str = "") -> str:
        """From `Metrics.scores`, or with a prefix such as "test_" from a run's results."""
        return self.measure.text(scores[prefix + self.measure.key])

    def baseline_text(self, scores: Mapping[str, Any]) -> str:
        """A sentence on the scores that begin with "baseline_", if there are any."""
        if f"baseline_{self.measure.key}" not in scores:
            return ""
        return f"Always answering {self.baseline_name} would score {self.score_text(scores, 'baseline_')}."

    def other_scores(self, scores: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
        """Those that a report shows beside the measure, by their names."""
        return {}

    def answer_text(self, answer: Any, digits: int = 4) -> str:
        """One sample's label or answer."""
        return str(answer)


def column_names(names: tuple[str, ...], count: int, noun: str) -> list[str]:
    """The data's own, or else the noun with a number from 1."""
    if len(names) == count:
        return list(names)
    return [noun] if count == 1 else [f"{noun} {number}" for number in range(1, count + 1)]


def as_columns(labels: Array, count: int) -> Array:
    """(n, count)"""
    rows = labels.reshape(len(labels), -1)
    if rows.shape[1] != count:
        raise InputError(f"Each sample must have as many labels as in training, {count:,}, not {rows.shape[1]:,}.")
    return rows
