"""How a model did on some labelled samples."""

from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`true` and `predicted` are positions in `classes`, one for each sample."""

    classes: Array
    true: Array
    predicted: Array
    loss: float

    def __repr__(self) -> str:
        return f"Evaluation(accuracy {self.accuracy:.2%}, loss {self.loss:.4f}, {self.count:,} samples)"

    @property
    def count(self) -> int:
        return len(self.true)

    @property
    def accuracy(self) -> float:
        return int(np.count_nonzero(self.true == self.predicted)) / self.count

    @property
    def confusion(self) -> Array:
        """Counts, with a row for each true class and a column for each predicted one."""
        size = len(self.classes)
        return np.bincount(self.true * size + self.predicted, minlength=size * size).reshape(size, size)
