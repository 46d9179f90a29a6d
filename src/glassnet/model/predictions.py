"""A model's answers for files, with what each sample is called."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from glassnet import files
from glassnet.compute import Array
from glassnet.data.loading import locate, samples_like
from glassnet.data.reading import ReadOptions
from glassnet.data.samples import Ids
from glassnet.errors import InputError
from glassnet.model.model import Model, is_file_or_frame


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """`ids` are file names, a table's own ids, or row numbers from 1. Without probabilities, confidences are None."""

    model: Model
    heading: str
    ids: list[Any]
    labels: Array
    confidences: list[float | None]
    notes: list[str]
    _inputs: list[Any]

    @cached_property
    def probabilities(self) -> Array:
        """A column for each class or yes/no label, and none in regression. They are worked out on first use."""
        return _probabilities(self.model, self._inputs)

    @property
    def _rows(self) -> list[list[Any]]:
        return self.labels.reshape(len(self.ids), -1).tolist()

    def __repr__(self) -> str:
        ids = [str(each) for each in self.ids]
        labels = [
            "  ".join(f"{each:.7g}" if isinstance(each, float) else str(each) for each in row) for row in self._rows
        ]
        first, second = (max(map(len, column)) for column in (ids, labels))
        return "\n".join(
            f"{name:>{first}}  {label:<{second}}  {'' if sure is None else f'{sure:6.1%}'}".rstrip()
            for name, label, sure in zip(ids, labels, self.confidences, strict=True)
        )

    def to_csv(self, probabilities: bool = False) -> str:
        """The ids and the answers, as Kaggle takes them, and with `probabilities` a column for each of those."""
        classes = self.model.task.probability_names if probabilities else []
        chances = self.probabilities.astype(float).round(6).tolist() if classes else [[]] * len(self.ids)
        header = [self.heading, *self._label_headings(), *(f"p({name})" for name in classes)]
        rows = ([name, *answer, *row] for name, answer, row in zip(self.ids, self._rows, chances, strict=True))
        return files.csv_text([header]) + files.csv_text(rows)

    def _label_headings(self) -> list[str]:
        if self.labels.ndim > 1:
            return self.model.task.output_names
        if self.heading == "ImageId":
            return ["Label"]
        schema = self.model.schema
        return [schema.label if schema.has_header and schema.label else "label"]


def predict_all(
    model: Model, inputs: Any, *, threshold: float | None = None, positive: Any = None, **settings: Any
) -> Predictions:
    """What `glassnet predict` does, for a path, a frame or a list of those. `settings` are as for `load_dataset`.

    With a `threshold`, that probability is enough for a yes/no label, or for the `positive` one of two classes.
    """
    if threshold is None and positive is not None:
        raise InputError("--positive names the class for --threshold, so give that too.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold is a probability, from 0 to 1, not {threshold:g}.")
    are_several = isinstance(inputs, list | tuple) and len(inputs) > 0 and all(map(is_file_or_frame, inputs))
    inputs = inputs if are_several else [inputs]
    notes: list[str] = []
    ids: list[Any] = []
    stored: list[Any] = []
    for each in inputs:
        samples = samples_like(each, model.schema, model.sample_shape, ReadOptions.of(settings), notes)
        notes += model.encoder.unseen(samples.inputs)
        stored.append(samples.inputs)
        named = samples.ids or Ids.numbered(len(samples.inputs))
        heading, own = named.heading, named.tolist()
        if heading == "file" and not samples.schema.kinds:  # And so not a table's own column of that name.
            ids += _file_names(own, each, is_one_of_several=len(inputs) > 1)
        else:
            ids += own if len(inputs) == 1 else [f"{each}:{name}" for name in own]
    if threshold is None:
        return Predictions(model, heading, ids, *_answers(model, stored), notes, stored)
    task = model.task if positive is None else model.task.with_positive(str(positive))
    labels, confidences = task.answers_at(_probabilities(model, stored), threshold)
    if task.has_classes:
        name = task.probability_names[task.positives[0]]
        notes.append(f"The answer is {name} wherever its probability is at least {threshold:g}.")
    return Predictions(model, heading, ids, labels, confidences.tolist(), notes, stored)


def _file_names(paths: list[str], given: str | PathLike, is_one_of_several: bool) -> list[str]:
    """A file as the user named it. A folder's files by their names in it, after its own if that tells them apart."""
    root = locate(given)
    if paths == [root]:
        return [str(given)]
    folder = Path(given if is_one_of_several else "")
    return [str(folder / Path(path).relative_to(root)) for path in paths]


def _probabilities(model: Model, stored: list[Any]) -> Array:
    if not model.task.has_probabilities:
        return np.zeros((sum(map(len, stored)), 0))
    return np.concatenate([model.probabilities(each) for each in stored])


def _answers(model: Model, stored: list[Any]) -> tuple[Array, list[float | None]]:
    """Each sample's label and confidence."""
    labels: list[Array] = []
    confidences: list[float | None] = []
    for inputs in stored:
        answers, found = model.predict_with_confidence(inputs)
        labels.append(answers)
        confidences += [None] * len(answers) if found is None else found.tolist()
    return np.concatenate(labels), confidences
