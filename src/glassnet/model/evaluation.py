"""How a model did on some labelled samples."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from glassnet import display
from glassnet.compute import Array


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`true` and `predicted` are positions in `classes`, one for each sample."""

    classes: Array
    true: Array
    predicted: Array
    loss: float

    measure: ClassVar[str] = "accuracy"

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
        size = len(self.classes)
        return np.bincount(self.true * size + self.predicted, minlength=size * size).reshape(size, size)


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
