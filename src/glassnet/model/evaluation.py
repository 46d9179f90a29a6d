"""How a model did on some labelled samples."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glassnet import display
from glassnet.compute import Array

MOST_MATRIX_CLASSES = 1000  # Above this, a saved confusion matrix lists only the cells that are not 0.


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`true` and `predicted` are positions in `classes`, one for each sample."""

    classes: Array
    true: Array
    predicted: Array
    loss: float

    measure: ClassVar[str] = "accuracy"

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
    def count(self) -> int:
        return len(self.true)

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


@dataclass(frozen=True, eq=False)
class Residuals:
    """A regression's evaluation. `true` and `predicted` are in the data's own unit, and `loss` is as in training."""

    true: Array
    predicted: Array
    loss: float

    measure: ClassVar[str] = "r2"

    def __repr__(self) -> str:
        return f"Residuals(RMSE {self.rmse:.4g}, R² {self.r2:.4f}, {self.count:,} samples)"

    @property
    def count(self) -> int:
        return len(self.true)

    @property
    def rmse(self) -> float:
        """The root of the mean squared error."""
        return float(np.sqrt(np.mean((self.predicted - self.true) ** 2)))

    @property
    def r2(self) -> float:
        """The share of the true values' variance that the model explains: 1 is perfect, and their own mean gets 0."""
        return float(self.sample_scores.mean())

    @property
    def scores(self) -> dict[str, float]:
        return {"rmse": self.rmse, "r2": self.r2}

    @property
    def sample_scores(self) -> Array:
        """1 − error² / variance. Their mean is R², or 0 if the true values are all the same."""
        if self.true.min() == self.true.max():
            return np.zeros(self.count)
        return 1 - (self.predicted - self.true) ** 2 / self.true.var()
