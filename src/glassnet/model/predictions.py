"""A model's answers for files, with what each sample is called."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from glassnet import files
from glassnet.compute import Array
from glassnet.data.loading import samples_like
from glassnet.data.reading import Reading
from glassnet.model.model import Model, is_file_or_frame

MOST_PROBABILITIES = 4_000_000  # Held at a time, unless all are asked for.


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """`ids` are file names, a table's own ids, or row numbers from 1. In regression, each confidence is None."""

    model: Model
    heading: str
    ids: list[Any]
    labels: Array
    confidences: list[float | None]
    notes: list[str]
    _inputs: list[Any]

    @cached_property
    def probabilities(self) -> Array:
        """A column for each class, and none in regression. They are worked out on first use."""
        if self.model.is_regression:
            return np.zeros((len(self.ids), 0))
        return np.concatenate([self.model.probabilities(each) for each in self._inputs])

    def __repr__(self) -> str:
        ids = [str(each) for each in self.ids]
        labels = [f"{each:.7g}" if self.model.is_regression else str(each) for each in self.labels.tolist()]
        first, second = (max(map(len, column)) for column in (ids, labels))
        return "\n".join(
            f"{name:>{first}}  {label:<{second}}  {'' if sure is None else f'{sure:6.1%}'}".rstrip()
            for name, label, sure in zip(ids, labels, self.confidences, strict=True)
        )

    def to_csv(self, probabilities: bool = False) -> str:
        """Two columns, as Kaggle takes them, and with `probabilities` one more for each class."""
        classes = self.model.classes.tolist() if probabilities else []
        chances = self.probabilities.astype(float).round(6).tolist() if classes else [[]] * len(self.ids)
        header = [self.heading, self._label_heading(), *(f"p({name})" for name in classes)]
        rows = ([name, answer, *row] for name, answer, row in zip(self.ids, self.labels.tolist(), chances, strict=True))
        return files.csv_text([header]) + files.csv_text(rows)

    def _label_heading(self) -> str:
        if self.heading == "ImageId":
            return "Label"
        schema = self.model.schema
        return schema.label if schema.has_header and schema.label else "label"


def predict_all(model: Model, inputs: Any, **settings: Any) -> Predictions:
    """What `glassnet predict` does, for a path, a frame or a list of those. `settings` are as for `load_dataset`."""
    are_several = isinstance(inputs, list | tuple) and len(inputs) > 0 and all(map(is_file_or_frame, inputs))
    inputs = inputs if are_several else [inputs]
    notes: list[str] = []
    ids: list[Any] = []
    stored: list[Any] = []
    for each in inputs:
        samples = samples_like(each, model.schema, model.sample_shape, Reading(**settings), notes)
        notes += model.scaling.unseen(samples.inputs)
        stored.append(samples.inputs)
        heading, own = samples.ids or ("row", list(range(1, len(samples.inputs) + 1)))
        ids += own if len(inputs) == 1 or heading == "file" else [f"{each}:{name}" for name in own]
    return Predictions(model, heading, ids, *_answers(model, stored), notes, stored)


def _answers(model: Model, stored: list[Any]) -> tuple[Array, list[float | None]]:
    """Each sample's label and confidence."""
    if model.is_regression:
        values = np.concatenate([model.predict(each) for each in stored])
        return values, [None] * len(values)
    best, confidences = [], []
    for inputs in stored:
        parts = math.ceil(len(inputs) * len(model.classes) / MOST_PROBABILITIES) or 1
        for start, stop in pairwise(len(inputs) * part // parts for part in range(parts + 1)):
            probabilities = model.probabilities(inputs[start:stop])
            best.append(probabilities.argmax(axis=1))
            confidences += probabilities.max(axis=1).tolist()
    return model.classes[np.concatenate(best)], confidences
