"""A training split and a test split, with all that is worked out from the first."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from glassnet import display
from glassnet.compute import Array, Shape
from glassnet.data.columns import Columns
from glassnet.data.labels import MOST_CLASSES, REGRESSION, check_quantities, class_numbers, task_for
from glassnet.data.overlap import shared_samples
from glassnet.data.pixels import FEWEST_PIXELS
from glassnet.data.reading import Reading
from glassnet.data.scaling import Scaling
from glassnet.data.schema import Schema
from glassnet.data.split import Split
from glassnet.data.table import Table, stacked
from glassnet.errors import InputError

TEST_SHARE = 0.2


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

    @classmethod
    def from_arrays(cls, inputs: Any, labels: Any, test: tuple[Any, Any] | None = None, **reading: Any) -> "Dataset":
        """From arrays or data frames. Without a `test` pair of inputs and labels, a fifth of the samples is held out.

        `reading` is as for `load_dataset`, such as `task="regression"`.
        """
        from glassnet.data.loading import from_arrays  # It imports this module.

        return from_arrays(inputs, labels, test, Reading(**reading))

    def __repr__(self) -> str:
        answers = "a quantity" if self.is_regression else f"{len(self.classes)} classes"
        return f"Dataset({self.source or 'arrays'}: {self.train}, {len(self.test):,} to test, {answers})"

    def _repr_html_(self) -> str:
        from glassnet.data.preview import preview
        from glassnet.data.summary import summary  # It imports this module.

        title = f"{self.source or 'Data'}: {len(self.train):,} to train, {len(self.test):,} to test"
        return display.card(title, *summary(self), preview(self.train))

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
        """As stored."""
        return self.train.inputs.shape[1:]

    @property
    def input_shape(self) -> Shape:
        """As a network gets it, with an input for each category."""
        return (len(self.scaling.input_names),) if isinstance(self.scaling, Columns) else self.sample_shape

    @property
    def classes(self) -> Array:
        """In order. Regression has none."""
        return self.train.labels[:0] if self.is_regression else self.train.classes

    @property
    def class_counts(self) -> Array:
        """In the training split."""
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
