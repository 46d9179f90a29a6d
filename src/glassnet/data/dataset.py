"""A data set: its two splits, its task and its input encoding, and how it is built from samples."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from glassnet import display
from glassnet.compute import Array, Shape
from glassnet.data.columns import Columns
from glassnet.data.labels import (
    CLASSIFICATION,
    MOST_CLASSES,
    REGRESSION,
    are_text,
    as_labels,
    check_quantities,
    class_numbers,
    task_for,
)
from glassnet.data.overlap import shared_samples
from glassnet.data.pixels import FEWEST_PIXELS, are_on_black, shaped, white_of
from glassnet.data.reading import Reading
from glassnet.data.samples import Part, Request, Samples, listed
from glassnet.data.scaling import Scaling
from glassnet.data.schema import Schema
from glassnet.data.split import Split
from glassnet.data.table import Table, stacked
from glassnet.errors import InputError

TEST_SHARE = 0.2
_CLASS_NAMES = ("label", "labels", "class", "digit")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training split and a test split. The classes and the scaling come from the training split alone."""

    train: Split
    test: Split
    source: str = ""  # What `load_dataset` takes to load it again, if anything,
    reading: Reading = field(default_factory=Reading)  # and with which settings.
    task: str = ""  # "classification" or "regression". By default, the labels decide.
    schema: Schema = field(default_factory=Schema)
    notes: tuple[str, ...] = ()  # What was found and done in reading it.
    standardises: bool = True  # Otherwise rows of numbers are divided by one number, as in runs of format 1.

    def __post_init__(self) -> None:
        task = Reading(task=self.task).task or task_for(self.train.labels, len(self.sample_shape) > 1)
        vars(self)["task"] = task
        if self.test.inputs.shape[1:] != self.sample_shape:
            raise InputError(
                f"Training samples have the shape {self.sample_shape}, but test samples {self.test.inputs.shape[1:]}."
            )
        if self.is_regression:
            check_quantities(self.train.labels)
            check_quantities(self.test.labels)
        elif not 2 <= len(self.classes) <= MOST_CLASSES:
            raise InputError(
                f"The training labels must name from 2 to {MOST_CLASSES:,} classes, not {len(self.classes):,}."
            )
        else:
            class_numbers(self.test.classes, self.classes)
        if len(self.sample_shape) > 1:
            is_on_black = are_on_black(self.train.inputs) and are_on_black(self.test.inputs)
            white = self.schema.white or white_of(self.train.inputs)
            vars(self)["schema"] = replace(self.schema, is_on_black=is_on_black, white=white)

    @classmethod
    def from_arrays(cls, inputs: Any, labels: Any, test: tuple[Any, Any] | None = None, **reading: Any) -> "Dataset":
        """From arrays or data frames. Without a `test` pair of inputs and labels, a fifth of the samples is held out.

        `reading` is as for `load_dataset`, such as `task="regression"`.
        """
        request = Request(Reading(**reading))
        tests = [partial(_array_samples, *test)] if test else []
        return build_dataset(_array_samples(inputs, labels, request), tests, request)

    def __repr__(self) -> str:
        answers = "a quantity" if self.is_regression else f"{len(self.classes)} classes"
        return f"Dataset({self.source or 'arrays'}: {self.train}, {len(self.test):,} to test, {answers})"

    def _repr_html_(self) -> str:
        from glassnet.data.preview import preview

        title = f"{self.source or 'Data'}: {len(self.train):,} to train, {len(self.test):,} to test"
        return display.card(title, *self.summary(), preview(self.train))

    def summary(self) -> list[str]:
        """A few sentences on what was found in the data, and what was done with it."""
        inputs = self.scaling.summary(self.sample_shape)
        return [_label_summary(self), inputs, *self.notes, *self.scaling.unseen(self.test.inputs)]

    def fold(self, number: int, folds: int) -> "Dataset":
        """All the samples, dealt class by class into `folds` parts, with part `number` (from 0) as the test split."""
        pooled = Split(stacked([self.train.inputs, self.test.inputs]), stacked([self.train.labels, self.test.labels]))
        if folds > len(pooled):
            raise InputError(f"{len(pooled):,} samples cannot be dealt into {folds:,} folds.")
        is_test = np.zeros(len(pooled), bool)
        is_test[pooled.by_class(0)[number::folds]] = True
        return replace(self, train=pooled[~is_test], test=pooled[is_test])

    @property
    def is_regression(self) -> bool:
        return self.task == REGRESSION

    @property
    def sample_shape(self) -> Shape:
        """The shape of one sample, as it is stored."""
        return self.train.inputs.shape[1:]

    @property
    def input_shape(self) -> Shape:
        """The shape of one sample as the network gets it, with an input for each category."""
        return (len(self.scaling.input_names),) if isinstance(self.scaling, Columns) else self.sample_shape

    @property
    def classes(self) -> Array:
        """The training labels' different values, sorted. Regression has none."""
        return self.train.labels[:0] if self.is_regression else self.train.classes

    @property
    def class_counts(self) -> Array:
        """The number of training samples in each class."""
        return np.zeros(0, np.intp) if self.is_regression else np.bincount(self.train.ranks)

    @cached_property
    def scaling(self) -> Scaling | Columns:
        if isinstance(self.train.inputs, Table):
            return Columns.fitted(self.train.inputs)
        scaling = Scaling.fitted(self.train.inputs)
        is_table = len(self.sample_shape) == 1 and not (scaling.is_pixels and self.sample_shape[0] >= FEWEST_PIXELS)
        return Columns.fitted(self.train.inputs) if is_table and self.standardises else scaling

    @cached_property
    def overlap(self) -> int:
        """How many test samples are also training samples."""
        return shared_samples(self.train.inputs, self.test.inputs)

    @cached_property
    def checksum(self) -> str:
        (train, train_names), (test, test_names) = _checksums(self.train), _checksums(self.test)
        return train + test + train_names + test_names


def build_dataset(train: Samples, tests: Sequence[Part], request: Request, source: str = "") -> Dataset:
    """The test split is the first of `tests` that has labels, or else is held out from `train`."""
    whole, notes = Split(train.inputs, train.labels), request.notes  # type: ignore[arg-type]
    expects_classes = len(whole.inputs.shape) > 2 or train.schema.label.lower() in _CLASS_NAMES
    are_one_hot = np.shape(train.labels)[1:] not in ((), (1,))  # type: ignore[arg-type]
    task = request.reading.task or (CLASSIFICATION if are_one_hot else task_for(whole.labels, expects_classes))
    schema = replace(train.schema, white=train.schema.white or white_of(whole.inputs), has_classes=task != REGRESSION)
    for read in tests:
        later = Request(
            replace(request.reading, task=task), schema, whole.inputs.shape[1:], keeps_depth=request.keeps_depth
        )
        test = read(later)
        if test.labels is not None:
            notes += [f"In the test data: {note}" for note in later.notes]
            splits = whole, Split(test.inputs, test.labels)
            break
        notes.append("Its test part has no labels, so it can only be given to `glassnet predict`.")
    else:
        _check_divisible(whole, task)
        splits = whole.hold_out(TEST_SHARE, has_classes=task != REGRESSION)
        share = "a random fifth" if task == REGRESSION else "a random fifth of each class"
        notes.append(f"Held out {share} for testing.")
    return Dataset(*splits, source=source, reading=request.reading, task=task, schema=schema, notes=tuple(notes))


def _check_divisible(split: Split, task: str) -> None:
    if len(split) * TEST_SHARE < 1:
        raise InputError(f"{len(split)} samples are too few to hold any out. Give the same data again as --test.")
    if task != REGRESSION and len(split) > 20 and len(split.classes) > 0.9 * len(split):
        example = split.classes[0].item()
        raise InputError(
            f"Nearly every sample has a label of its own, such as {example!r:.40}, so they are not classes. "
            "Check --label, or for numbers give --task regression."
        )


def _array_samples(inputs: Any, labels: Any, request: Request) -> Samples:
    if hasattr(inputs, "columns") or (request.schema and request.schema.kinds):
        from glassnet.data.tables.frames import read_frame

        return read_frame(inputs, request, as_labels(labels, len(inputs)))
    split = Split(inputs, labels)
    samples = Samples(split.inputs, np.asarray(labels), Schema(labels_are_text=are_text(split.labels)))
    return shaped(samples, request) if request.reading.size else samples


def _label_summary(dataset: Dataset) -> str:
    label, values, counts = dataset.schema.label, dataset.train.labels, dataset.class_counts
    if dataset.is_regression:
        doubt = "" if values.dtype.kind == "f" else " If these are classes, give --task classification."
        task = f"Regression on {label}" if label else "Regression"
        return f"{task}, from {values.min():.6g} to {values.max():.6g}.{doubt}"
    sizes = f"{counts.min():,} to {counts.max():,}" if counts.min() < counts.max() else f"{counts[0]:,}"
    classes = f"classes in {label}" if label else "classes"
    return f"{len(counts):,} {classes}, with {sizes} to train on in each: {listed(dataset.classes, 10)}."


def is_test_split(split: Split, checksum: str) -> bool:
    """Whether this is the test split of the data set with that checksum."""
    return _checksums(split) == (checksum[16:32], checksum[40:])


def _checksums(split: Split) -> tuple[str, str]:
    """16 digits for the inputs and the labels, and for a table 8 more for its names and words."""
    inputs = split.inputs
    names = _crc(np.array(repr((inputs.names, inputs.words)))) if isinstance(inputs, Table) else ""
    return _crc(inputs) + _crc(split.labels), names


def _crc(array: Array) -> str:
    return f"{zlib.crc32(np.ascontiguousarray(array).view(np.uint8).data):08x}"
