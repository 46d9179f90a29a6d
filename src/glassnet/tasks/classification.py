"""Classification: each sample is of one class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from glassnet import display
from glassnet.compute import Array, Samples
from glassnet.errors import InputError, unknown
from glassnet.nn import inference
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.losses import CrossEntropy, Loss
from glassnet.nn.more_losses import BinaryCrossEntropy
from glassnet.tasks.task import ACCURACY, COMMON_SECTIONS, Breakdown, Metrics, Task

MOST_CLASSES = 10_000
MOST_MATRIX_CLASSES = 1000  # Above this, a saved confusion matrix lists only the cells that are not 0.
_YES = ("yes", "y", "true", "t", "positive", "pos", "1")

_SECTIONS = (
    *COMMON_SECTIONS,
    "data_overview",
    "confusion",
    "mistakes",
    "reliability_diagram",
    "precision_recall",
    "decision_boundary",
    "column_importance",
    "partial_dependence",
    "attributions",
    "layer_maps",
)


@dataclass(frozen=True, eq=False)
class Evaluation(Metrics):
    """A classifier's metrics. `true` and `predicted` are positions in `classes`, one for each sample."""

    classes: Array
    true: Array
    predicted: Array
    loss: float

    measure = ACCURACY.key

    @classmethod
    def from_saved(cls, classes: Array, confusion: list[list[Any]], loss: float) -> "Evaluation":
        """From a `saved_confusion`. The samples' order is lost."""
        if len(classes) > MOST_MATRIX_CLASSES:
            position = {name: number for number, name in enumerate(classes.tolist())}
            true, predicted, counts = np.array([(position[a], position[b], count) for a, b, count in confusion]).T
        else:
            matrix = np.array(confusion)
            true, predicted = np.nonzero(matrix)
            counts = matrix[true, predicted]
        return cls(classes, np.repeat(true, counts), np.repeat(predicted, counts), loss)

    def __repr__(self) -> str:
        return f"Evaluation(accuracy {self.accuracy:.2%}, loss {self.loss:.4f}, {self.count:,} samples)"

    def _repr_html_(self) -> str:
        title = f"Accuracy {self.accuracy:.2%} on {self.count:,} samples, with loss {self.loss:.4f}"
        if len(self.classes) > display.MOST_ROWS:
            return display.card(title)
        names = self.classes.tolist()
        rows = [
            [name, *(count or "·" for count in row)] for name, row in zip(names, self.confusion.tolist(), strict=True)
        ]
        return display.card(title, display.table(["true ↓ predicted →", *names], rows))

    @property
    def accuracy(self) -> float:
        return int(np.count_nonzero(self.true == self.predicted)) / self.count

    @property
    def scores(self) -> dict[str, float]:
        return {"accuracy": self.accuracy}

    @property
    def sample_scores(self) -> Array:
        """Whether each answer is right. Their mean is the accuracy."""
        return self.true == self.predicted

    @property
    def baseline(self) -> "Evaluation":
        return replace(self, predicted=np.full(self.count, np.bincount(self.true).argmax()), loss=np.nan)

    @property
    def confusion(self) -> Array:
        """Counts, with a row for each true class and a column for each predicted one."""
        return self.confusion_among(np.arange(len(self.classes)))

    def confusion_among(self, positions: Array) -> Array:
        """The rows and columns of `confusion` for these classes alone."""
        size = len(positions)
        places = np.full(len(self.classes), -1)
        places[positions] = np.arange(size)
        rows, columns = places[self.true], places[self.predicted]
        cells = (rows * size + columns)[(rows >= 0) & (columns >= 0)]
        return np.bincount(cells, minlength=size * size).reshape(size, size)

    @property
    def saved_confusion(self) -> list[list[Any]]:
        """The rows of `confusion`. With over 1,000 classes, [true class, answer, count] for each pair that occurs."""
        size, names = len(self.classes), self.classes.tolist()
        if size <= MOST_MATRIX_CLASSES:
            return self.confusion.tolist()
        cells, counts = np.unique(self.true * size + self.predicted, return_counts=True)
        pairs = zip(cells.tolist(), counts.tolist(), strict=True)
        return [[names[cell // size], names[cell % size], count] for cell, count in pairs]

    @property
    def details(self) -> dict[str, Any]:
        return {"classes": self.classes.tolist(), "confusion": self.saved_confusion}

    @property
    def confusion_rows(self) -> list[list[Any]]:
        names = self.classes.tolist()
        if len(names) > MOST_MATRIX_CLASSES:
            return [["true", "predicted", "count"], *self.saved_confusion]
        rows = [[name, *row] for name, row in zip(names, self.saved_confusion, strict=True)]
        return [["true \\ predicted", *names], *rows]

    @property
    def breakdown(self) -> Breakdown:
        """The recall of each class that has samples."""
        counts = np.bincount(self.true)
        present = np.flatnonzero(counts)
        recall = np.bincount(self.true, self.sample_scores)[present] / counts[present]
        columns = {"recall": [f"{each:.2%}" for each in recall], "of": [f"{each:,}" for each in counts[present]]}
        return Breakdown(self.classes[present].tolist(), columns, recall)

    def worst(self, count: int, confidences: Callable[[Array], Array]) -> Array:
        """The most confident mistakes."""
        wrong = np.flatnonzero(self.true != self.predicted)
        return wrong[np.argsort(-confidences(wrong), kind="stable")[:count]] if len(wrong) else wrong

    def error_signs(self, position: int) -> dict[int, int]:
        return {int(self.predicted[position]): 1, int(self.true[position]): -1}


class BinaryEvaluation(Evaluation):
    def error_signs(self, position: int) -> dict[int, int]:
        return {0: 1 if self.predicted[position] else -1}


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """The network has an output for each of the `classes`, and the targets are positions among them."""

    classes: Array
    positive: int = 1  # Of two classes, the place of the one that is looked for.

    name = "classification"
    baseline_name = "the commonest class"
    measure = ACCURACY
    default_loss: ClassVar[Loss] = CrossEntropy()
    has_classes = True
    has_class_logits = True
    has_probabilities = True
    report_sections: ClassVar[tuple[str, ...]] = (*_SECTIONS, "class_units")
    loss_note = "These are the losses of training, which any label smoothing keeps above zero, before any calibration."

    def __post_init__(self) -> None:
        if self.positive not in (0, 1):
            raise ValueError("The positive class is the first or the second.")

    def __str__(self) -> str:
        return f"{len(self.classes):,} classes"

    @classmethod
    def as_labels(cls, labels: Array) -> Array:
        if labels.ndim == 1:
            return labels
        if not are_one_hot(labels):
            raise InputError(
                "For classification, each sample has one label or a one-hot row, and these rows are not one-hot. "
                "For several labels at once, give --task multilabel or --task regression."
            )
        return labels.argmax(axis=1)

    @classmethod
    def fitted(cls, labels: Array, names: tuple[str, ...] = ()) -> Self:
        classes = distinct(labels)
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise InputError(f"The training labels must name from 2 to {MOST_CLASSES:,} classes, not {len(classes):,}.")
        is_yes_or_no = classes.dtype.kind != "U" or str(classes[-1]).lower() in _YES
        is_first_rarer = len(classes) == 2 and 2 * np.count_nonzero(labels == classes[0]) < len(labels)
        return cls(classes, 0 if is_first_rarer and not is_yes_or_no else 1, names=names)

    def targets(self, labels: Array) -> Array:
        return class_numbers(labels, self.classes)

    @property
    def class_labels(self) -> Array:
        return self.classes

    @property
    def output_names(self) -> list[str]:
        return [str(name) for name in self.classes.tolist()]

    def for_loss(self, loss: Loss) -> Task:
        if isinstance(loss, BinaryCrossEntropy) and len(self.classes) == 2:
            return BinaryClassification(self.classes, self.positive, names=self.names)
        if not loss.takes_classes:
            raise InputError(f"{loss} is no loss for classes. Use cross-entropy, or --task regression.")
        return self

    def for_training_on(self, earlier: Task) -> Task:
        """If the model knows all these classes, each keeps its output, whatever their order."""
        return earlier if set(self.classes.tolist()) <= set(earlier.class_labels.tolist()) else self

    def has_learnt(self, score: float, first_loss: float, last_loss: float) -> bool:
        # A network that has collapsed to always guessing one class can have a lower loss than a random one.
        chance = 1 / len(self.classes)
        return (last_loss < 0.9 * first_loss and score > 1.3 * chance) or score > (1 + chance) / 2

    @staticmethod
    def metrics_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        return inference.losses_and_classes(network, samples)

    def metrics(self, targets: Array, found: Array, loss: float) -> Evaluation:
        return Evaluation(self.classes, targets, found[:, 0], loss)

    def saved_metrics(self, results: Mapping[str, Any]) -> Evaluation:
        return Evaluation.from_saved(self.classes, results["confusion"], results["test_loss"])

    @staticmethod
    def answer_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        """Two numbers for each sample, however many classes there are."""
        (Y,) = inference.probabilities(network, samples)
        return [Y.argmax(axis=-1, keepdims=True), Y.max(axis=-1, keepdims=True)]

    def answers(self, found: Sequence[Array]) -> Array:
        return self.classes.take(found[0].ravel())

    def confidences(self, found: Sequence[Array]) -> Array:
        return found[1].ravel()

    @property
    def probability_names(self) -> list[Any]:
        return self.classes.tolist()

    @property
    def positives(self) -> Sequence[int]:
        return [self.positive] if len(self.classes) == 2 else super().positives

    def answers_at(self, probabilities: Array, threshold: float) -> tuple[Array, Array]:
        if len(self.classes) != 2:
            return super().answers_at(probabilities, threshold)
        places = np.where(probabilities[:, self.positive] >= threshold, self.positive, 1 - self.positive)
        return self.classes[places], probabilities[np.arange(len(places)), places]

    def with_positive(self, name: str) -> Task:
        if len(self.classes) != 2:
            return super().with_positive(name)
        if name not in (names := [str(each) for each in self.probability_names]):
            raise unknown("class for --positive", name, names)
        return replace(self, positive=names.index(name))

    @property
    def aim(self) -> str:
        return f"tell {self} apart"

    def summary(self, labels: Array) -> str:
        counts = np.bincount(class_numbers(labels, self.classes), minlength=len(self.classes))
        sizes = f"{counts.min():,} to {counts.max():,}" if counts.min() < counts.max() else f"{counts[0]:,}"
        doubt = " If these are a quantity, give --task regression." if self.names and labels.dtype.kind in "uif" else ""
        column = f" in {self.names[0]}" if len(self.names) == 1 else ""
        return f"{self}{column}, with {sizes} to train on in each: {display.listed(self.classes, 10)}.{doubt}"


class BinaryClassification(Classification):
    """Two classes and one output, the logit of the second. It is what `BinaryCrossEntropy` makes of two classes."""

    default_loss = BinaryCrossEntropy()
    has_class_logits = False
    report_sections = _SECTIONS
    loss_note = ""

    def targets(self, labels: Array) -> Array:
        return class_numbers(labels, self.classes)[:, None].astype(np.float32)

    @property
    def output_names(self) -> list[str]:
        return [str(self.classes[1])]

    def for_loss(self, loss: Loss) -> Task:
        return Classification(self.classes, self.positive, names=self.names).for_loss(loss)

    @staticmethod
    def metrics_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        return inference.losses_and_logits(network, samples)

    def metrics(self, targets: Array, found: Array, loss: float) -> Evaluation:
        return BinaryEvaluation(self.classes, targets[:, 0].astype(np.intp), (found[:, 0] > 0).astype(np.intp), loss)

    @staticmethod
    def answer_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        return inference.probabilities(network, samples)

    def answers(self, found: Sequence[Array]) -> Array:
        return self.classes.take(found[0].ravel() > 0.5)

    def confidences(self, found: Sequence[Array]) -> Array:
        return self.probabilities(found[0]).max(axis=1)

    def probabilities(self, predictions: Array) -> Array:
        return np.hstack([1 - predictions, predictions])


def are_one_hot(labels: Array) -> bool:
    return labels.ndim == 2 and bool(np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all())


def distinct(values: Array) -> Array:
    """The sorted, different values. Labels repeat, so a look-up among the first thousand is quicker than a sort."""
    # Without the counts, np.unique first spends 15 ms importing numpy.ma.
    early = np.unique(values[:1000], return_counts=True)[0]
    is_new = early.take(np.searchsorted(early, values), mode="clip") != values
    return np.unique(np.concatenate([early, values[is_new]]), return_counts=True)[0]


def class_numbers(labels: Array, classes: Array) -> Array:
    """Each label's position among the classes."""
    labels = Classification.as_labels(labels)
    found = distinct(labels)
    names, known = found.tolist(), classes.tolist()
    if len(known) == 2 and {str(name).lower() for name in known} == {"true", "false"}:
        # Each format spells these in its own way.
        spellings = {str(name).lower(): name for name in known}
        names = [spellings.get(str(name).lower(), name) for name in names]
    positions = {name: number for number, name in enumerate(known)}
    if unseen := [name for name in names if name not in positions]:
        raise InputError(f"The label {unseen[0]!r} is not among the classes that are learnt: {known[:30]}.")
    return np.array([positions[name] for name in names], np.intp)[np.searchsorted(found, labels)]
