"""What happened at each step of training."""

import csv
import io
from array import array
from pathlib import Path

import numpy as np

from glassnet.compute import Array
from glassnet.errors import InputError, unknown

BATCH_COLUMNS = ("epoch", "lr", "batch_loss", "batch_accuracy")
SCORE_COLUMNS = tuple(f"{split}_{score}" for split in ("train", "validation", "test") for score in ("loss", "accuracy"))


class History:
    """`history["test_accuracy"]` gives two arrays: the steps at which that was measured, and its values.

    A step's batch figures are from before its update, and its scores from after. Step 0 has only scores.
    Another `measure`, such as "r2", takes the place of "accuracy" in each column's name.
    """

    def __init__(self, measure: str = "accuracy") -> None:
        self.measure = measure
        self.columns = tuple(name.replace("accuracy", measure) for name in (*BATCH_COLUMNS, *SCORE_COLUMNS))
        self.samples: dict[int, str] = {}  # What a language model wrote, by step.
        self._batches = array("d")
        self._scores: dict[int, dict[str, float]] = {}

    def __len__(self) -> int:
        return len(self._batches) // len(BATCH_COLUMNS)

    def __repr__(self) -> str:
        return f"History({len(self):,} steps, scored {len(self._scores):,} times)"

    def __getitem__(self, column: str) -> tuple[Array, Array]:
        if column not in self.columns:
            raise unknown("column", column, self.columns)
        values = self.table()[:, self.columns.index(column)]
        steps = np.flatnonzero(~np.isnan(values))
        return steps, values[steps]

    @property
    def first_loss(self) -> float:
        return self._batches[BATCH_COLUMNS.index("batch_loss")]

    def add_batch(self, epoch: float, lr: float, loss: float, accuracy: float) -> None:
        self._batches.extend((epoch, lr, loss, accuracy))

    def add_scores(self, step: int, scores: dict[str, float]) -> None:
        self._scores.setdefault(step, {}).update(scores)

    def table(self) -> Array:
        """A row for each step from 0, with the batch columns and then the score columns. NaN marks a gap."""
        table = np.full((len(self) + 1, len(BATCH_COLUMNS) + len(SCORE_COLUMNS)), np.nan)
        table[0, 0] = 0
        table[1:, : len(BATCH_COLUMNS)] = np.reshape(self._batches, (-1, len(BATCH_COLUMNS)))
        score_columns = self.columns[len(BATCH_COLUMNS) :]
        for step, scores in self._scores.items():
            table[step, len(BATCH_COLUMNS) :] = [scores.get(column, np.nan) for column in score_columns]
        return table

    @classmethod
    def from_table(cls, table: Array, measure: str) -> "History":
        history = cls(measure)
        batches, scores = np.hsplit(table, [len(BATCH_COLUMNS)])
        history._batches.frombytes(batches[1:].tobytes())
        for step, column in np.argwhere(~np.isnan(scores)).tolist():
            history.add_scores(step, {history.columns[len(BATCH_COLUMNS) + column]: float(scores[step, column])})
        return history

    def to_csv(self) -> str:
        line = "%d" + ",%.7g" * (len(BATCH_COLUMNS) + len(SCORE_COLUMNS)) + "\n"
        lines = "".join(line % (step, *row) for step, row in enumerate(self.table().tolist()))
        return ",".join(("step", *self.columns)) + "\n" + lines.replace("nan", "")

    @classmethod
    def from_csv(cls, path: Path, measure: str) -> "History":
        try:
            rows = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
            table = [[float(row[column] or "nan") for column in cls(measure).columns] for row in rows]
            return cls.from_table(np.array(table), measure)
        except (KeyError, ValueError) as error:
            raise InputError(f"{path} is no longer as training wrote it: cannot read {error}.") from error
