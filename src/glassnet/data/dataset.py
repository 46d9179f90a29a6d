"""A data set: its two splits, its task and its input encoding, and how it is built from samples."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from glassnet import display
from glassnet.compute import Array, Shape
from glassnet.data.encoder import Encoder, Unscaled
from glassnet.data.holdout import train_and_test, whole_split
from glassnet.data.labels import are_text, as_labels, is_named_for_classes, task_for
from glassnet.data.mapped import MappedImages, blocks
from glassnet.data.overlap import shared_samples
from glassnet.data.piecewise import PiecewiseEncoder
from glassnet.data.pixels import FEWEST_PIXELS, are_on_black, shaped, white_of
from glassnet.data.preview import preview
from glassnet.data.reading import NO_TEST, ReadOptions
from glassnet.data.samples import Part, Request, Samples, with_own_labels
from glassnet.data.scaling import Scaling
from glassnet.data.schema import LABEL, PICTURE, Schema
from glassnet.data.split import Split, as_inputs
from glassnet.data.table import Table
from glassnet.data.tabular import TabularEncoder
from glassnet.data.text import Text
from glassnet.data.tokenizers import Characters, Subwords
from glassnet.display import listed
from glassnet.errors import InputError
from glassnet.tasks import TASKS
from glassnet.tasks.multilabel import MultiLabel
from glassnet.tasks.task import Task
from glassnet.tasks.text import NextToken

ENCODERS: dict[str, type[Encoder]] = {
    encoder.name: encoder for encoder in (Scaling, TabularEncoder, PiecewiseEncoder, Unscaled, Characters, Subwords)
}


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training split and a test split. The task and the encoder are fitted to the training split alone."""

    train: Split
    test: Split
    source: str = ""  # What `load_dataset` takes to load it again, if anything,
    reading: ReadOptions = field(default_factory=ReadOptions)  # and with which settings.
    task: str = ""  # One of `TASKS`, such as "regression". By default, the labels decide.
    schema: Schema = field(default_factory=Schema)
    notes: tuple[str, ...] = ()  # What was found and done in reading it.
    encoder_name: str = ""  # One of `ENCODERS`. By default, the inputs decide.
    has_test: bool = True  # Otherwise `test` is the training split again, and must not be reported as a test.
    fitted_task: Task = field(init=False)  # The task as an object, fitted to the training labels.

    def __post_init__(self) -> None:
        if not (isinstance(self.train, Split) and isinstance(self.test, Split)):
            raise InputError("A Dataset is made of two Splits. For arrays, use Dataset.from_arrays(inputs, labels).")
        if self.test.inputs.shape[1:] != self.sample_shape:
            raise InputError(
                f"Training samples have the shape {self.sample_shape}, but test samples {self.test.inputs.shape[1:]}."
            )
        kind = TASKS[ReadOptions(task=self.task).task or task_for(self.train.labels, len(self.sample_shape) > 1)]
        train, test = _labelled_for(kind, self.train), _labelled_for(kind, self.test)
        task = kind.fitted(train.labels, self.schema.labels)
        task.targets(test.labels)  # Refuses test labels that do not match the training ones.
        vars(self).update(task=kind.name, fitted_task=task, train=train, test=test)
        if kind.has_context:
            vars(self).update(encoder_name=Characters.name, schema=replace(self.schema, is_text=True))
        if len(self.sample_shape) > 1:
            is_on_black = are_on_black(self.train.inputs) and are_on_black(self.test.inputs)
            white = self.schema.white or white_of(self.train.inputs)
            vars(self)["schema"] = replace(self.schema, is_on_black=is_on_black, white=white)

    @classmethod
    def from_arrays(cls, inputs: Any, labels: Any = None, test: Any = None, **reading: Any) -> "Dataset":
        """From arrays or data frames. Without a `test` pair of inputs and labels, a fifth of the samples is held out.

        With `test="none"`, none is.
        `labels` has a label for each sample, or a row: one-hot, of several quantities, or of several yes/no labels.
        `reading` is as for `load_dataset`, such as `task="regression"`. With `task="reconstruct"`, labels may be None.
        """
        is_pair = isinstance(test, list | tuple) and len(test) == 2
        if not (is_pair or test is None or (isinstance(test, str) and test == NO_TEST)):
            raise InputError('test is a pair of inputs and labels, or "none". Without it, a fifth is held out.')
        request = Request(ReadOptions.of(reading | {"test": "" if is_pair else test}))
        tests = [partial(_array_samples, *test)] if is_pair else []
        return build_dataset(_array_samples(inputs, labels, request), tests, request)

    def __repr__(self) -> str:
        tested = len(self.test) * self.has_test
        return f"Dataset({self.source or 'arrays'}: {self.train}, {tested:,} to test, {self.fitted_task})"

    def _repr_html_(self) -> str:
        title = f"{self.source or 'Data'}: {len(self.train):,} to train, {len(self.test) * self.has_test:,} to test"
        return display.card(title, *self.summary(), preview(self.train))

    def summary(self, learnt: Array | None = None) -> list[str]:
        """A few sentences on what was found in the data, and what was done with it.

        `learnt` are the labels to count, if a run does not train on the whole training split.
        """
        labels = self.fitted_task.summary(self.train.labels if learnt is None else learnt)
        inputs = self.encoder.summary(self.sample_shape)
        doubts = [f"In the test data: {doubt}" for doubt in self.encoder.unseen(self.test.inputs)]
        return [labels, inputs, *self.notes, *doubts]

    def fold(self, number: int, folds: int) -> "Dataset":
        """All the samples, dealt class by class into `folds` parts, with part `number` (from 0) as the test split."""
        pooled = self.train.followed_by(self.test) if self.has_test else self.train
        is_test = pooled.folds(folds) == number
        return replace(self, train=pooled[~is_test], test=pooled[is_test], has_test=True)

    def require_test(self, what: str) -> None:
        if not self.has_test:
            raise InputError(f"{what} needs test samples, and with --test none there are none.")

    def for_layer(self, takes: str) -> "Dataset":
        """With the encoder for a first layer that declares what it `takes`."""
        needs_unscaled = takes in ("tokens", "sequences") and self.encoder_name not in (Unscaled.name, Characters.name)
        return replace(self, encoder_name=Unscaled.name) if needs_unscaled else self

    def for_task(self, name: str) -> "Dataset":
        """Images can be reconstructed whatever task they were read for. Any other task needs them read again."""
        must_change = name and name != self.task and TASKS[name].labels_are_inputs
        return replace(self, task=name, reading=replace(self.reading, task=name)) if must_change else self

    @cached_property
    def piecewise(self) -> "Dataset":
        """With the piecewise-linear encoding of a table's numbers."""
        if self.encoder_name == PiecewiseEncoder.name:
            return self
        if not self.encoder.has_columns:
            raise InputError(f"piecewise is an encoding for tables, and this data has {self.encoder}.")
        return replace(self, encoder_name=PiecewiseEncoder.name)

    @property
    def sample_shape(self) -> Shape:
        """The shape of one sample, as it is stored."""
        return self.train.inputs.shape[1:]

    @property
    def input_shape(self) -> Shape:
        """The shape of one sample as the network gets it, with an input for each category."""
        return self.encoder.input_shape(self.sample_shape)

    @property
    def classes(self) -> Array:
        """The training labels' different values, sorted. Only classification has any."""
        return self.fitted_task.class_labels

    @property
    def class_counts(self) -> Array:
        """The number of training samples in each class."""
        return np.bincount(self.train.ranks) if self.fitted_task.has_classes else np.zeros(0, np.intp)

    @cached_property
    def encoder(self) -> Encoder:
        if self.encoder_name:
            return ENCODERS[self.encoder_name].fitted(self.train.inputs)
        if isinstance(self.train.inputs, Table):
            return TabularEncoder.fitted(self.train.inputs)
        scaling = Scaling.fitted(self.train.inputs)
        is_table = len(self.sample_shape) == 1 and not (scaling.is_pixels and self.sample_shape[0] >= FEWEST_PIXELS)
        return TabularEncoder.fitted(self.train.inputs) if is_table else scaling

    @cached_property
    def overlap(self) -> int:
        """How many test samples are also training samples."""
        can_overlap = self.has_test and not self.fitted_task.has_context  # Any text repeats its characters.
        return shared_samples(self.train, self.test) if can_overlap else 0

    @cached_property
    def checksum(self) -> str:
        (train, train_names), (test, test_names) = _checksums(self.train), _checksums(self.test)
        return train + test + train_names + test_names


def build_dataset(train: Samples, tests: Sequence[Part], request: Request, source: str = "") -> Dataset:
    """The test split is the first of `tests` that has labels, or else is held out from `train`."""
    whole, notes = whole_split(train, request), request.notes
    task = request.options.task or _task_of(whole, train.schema, request)
    whole, has_classes = _labelled_for(TASKS[task], whole), TASKS[task].has_classes
    white = train.schema.white or white_of(whole.inputs)
    schema = replace(train.schema, white=white, has_classes=has_classes, read_version=request.read_version)
    dataset = partial(Dataset, source=source, reading=request.options, task=task, schema=schema)
    if request.options.test == NO_TEST:
        notes.append(
            "Nothing is held out, so there is no test score." + (" Its test part is not used." if tests else "")
        )
        return dataset(whole, whole, notes=tuple(notes), has_test=False)
    for read in tests:
        later = Request(replace(request.options, task=task), schema, whole.inputs.shape[1:])
        test = read(later)
        if test.labels is not None:
            notes += [f"In the test data: {note}" for note in later.notes]
            splits = whole, Split(test.inputs, test.labels, ids=test.ids)
            break
        notes.append("Its test part has no labels, so it can only be given to `glassnet predict`.")
    else:
        splits = train_and_test(whole, has_classes, request)
    return dataset(*splits, notes=tuple(notes))


def _labelled_for(task: type[Task], split: Split) -> Split:
    return Text(task.as_labels(split.labels)) if task.has_context else split.for_task(task)


def _task_of(whole: Split, schema: Schema, request: Request) -> str:
    if schema.is_text:
        return NextToken.name
    if len(schema.named(LABEL)) > 1 and np.isin(whole.labels, (0, 1)).all():
        return MultiLabel.name  # Even if no row has two, the answers are to go by the columns' names.
    if schema.named(PICTURE) and request.read_version > 2:  # Such as ages, which pixels cannot tell from classes.
        return task_for(whole.labels, is_named_for_classes(schema.label), np.zeros((len(whole), 1)))
    expects_classes = len(whole.inputs.shape) > 2 or is_named_for_classes(schema.label)
    return task_for(whole.labels, expects_classes, whole.inputs if request.read_version > 2 else None)


def _array_samples(inputs: Any, labels: Any, request: Request) -> Samples:
    if labels is None and not request.reconstructs:
        raise InputError("Give a label for each sample, or for an autoencoder, --task reconstruct.")
    if labels is None:
        return with_own_labels(shaped(Samples(as_inputs(inputs)), request))
    if hasattr(labels, "columns"):
        return _with_label_columns(inputs, labels, request)
    if hasattr(inputs, "columns") or (request.schema and request.schema.kinds):
        from glassnet.data.tables.frames import read_frame

        return read_frame(inputs, request, as_labels(labels, len(inputs)))
    split = Split(inputs, labels)
    samples = Samples(split.inputs, split.labels, Schema(labels_are_text=are_text(split.labels)))
    return shaped(samples, request) if request.options.size else samples


def _with_label_columns(inputs: Any, frame: Any, request: Request) -> Samples:
    """A data frame of labels gives them their names, by which a test frame's columns are matched."""
    columns = [name for name in frame.columns if isinstance(name, str)]
    names = request.schema.label_names if request.schema and request.schema.label_names else tuple(columns)
    if columns and set(names) != set(columns):
        raise InputError(f"The training labels are {listed(names)}, but the test labels {listed(columns)}.")
    samples = _array_samples(inputs, np.asarray(frame[list(names)] if columns else frame), request)
    return samples._replace(schema=replace(samples.schema, label_names=names))


def is_test_split(split: Split, checksum: str) -> bool:
    """Whether this is the test split of the data set with that checksum."""
    return _checksums(split) == (checksum[16:32], checksum[40:])


def _checksums(split: Split) -> tuple[str, str]:
    """16 digits for the inputs and the labels, and for a table 8 more for its names and words."""
    inputs = split.inputs
    names = _crc(np.array(repr((inputs.names, inputs.words)))) if isinstance(inputs, Table) else ""
    return _crc(inputs) + _crc(split.labels), names


def _crc(array: Array) -> str:
    crc = 0
    for block in blocks(array) if isinstance(array, MappedImages) else [np.ascontiguousarray(array)]:
        crc = zlib.crc32(block.view(np.uint8).data, crc)
    return f"{crc:08x}"
