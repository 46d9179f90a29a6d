"""A model's answers for files, with what each sample is called."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet import files
from glassnet.compute import Array
from glassnet.data.loading import samples_like
from glassnet.data.reading import Reading
from glassnet.data.summary import unseen
from glassnet.model.model import Model, is_file_or_frame


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """`ids` are file names, a table's own ids, or row numbers from 1. Regression has no columns of `probabilities`."""

    model: Model
    heading: str
    ids: list[Any]
    labels: Array
    probabilities: Array
    notes: list[str]

    @property
    def confidences(self) -> list[float | None]:
        return [None] * len(self.ids) if self.model.is_regression else self.probabilities.max(axis=1).tolist()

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
        chances = self.probabilities[:, : len(classes)].astype(float).round(6).tolist()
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
    inputs, reading = inputs if are_several else [inputs], Reading(**settings)
    notes: list[str] = []
    ids: list[Any] = []
    answers: list[Array] = []
    for each in inputs:
        samples = samples_like(each, model.schema, model.sample_shape, reading, notes)
        notes += unseen(model.scaling, samples.inputs)
        answers.append((model.predict if model.is_regression else model.probabilities)(samples.inputs))
        heading, own = samples.ids or ("row", list(range(1, len(samples.inputs) + 1)))
        ids += own if len(inputs) == 1 or heading == "file" else [f"{each}:{name}" for name in own]
    found = np.concatenate(answers)
    if model.is_regression:
        return Predictions(model, heading, ids, found, np.zeros((len(found), 0)), notes)
    return Predictions(model, heading, ids, model.classes[found.argmax(axis=1)], found, notes)
