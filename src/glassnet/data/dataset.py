"""Samples with their labels."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import as_numbers, check_finite
from glassnet.compute import Array, Shape
from glassnet.data.scaling import Scaling
from glassnet.errors import InputError
from glassnet.seeds import stream

MOST_CLASSES = 10_000


def as_labels(labels: ArrayLike, count: int) -> Array:
    """One label for each sample, from a vector, a column or one-hot rows."""
    array = np.asarray(labels)
    if array.dtype == object:
        array = np.array(array.tolist())
    if array.ndim == 2 and array.shape[1] > 1 and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all():
        array = array.argmax(axis=1)
    if array.shape not in ((count,), (count, 1)) or array.dtype.kind not in "buifU":
        raise InputError(f"Expected {count} labels, as numbers, text or one-hot rows, not {array.dtype} {array.shape}.")
    if array.dtype.kind == "f":
        check_finite(array, "labels")
        array = array.astype(np.int64) if (array == array.round()).all() else array
    return array.reshape(count)


def class_numbers(labels: Array, classes: Array) -> Array:
    """Each label's position among the classes."""
    positions = {label: number for number, label in enumerate(classes.tolist())}
    found, inverse = np.unique(labels, return_inverse=True)
    unseen = [label for label in found.tolist() if label not in positions]
    if unseen:
        raise InputError(f"The label {unseen[0]!r} is not among the classes that are learnt: {classes.tolist()[:30]}.")
    return np.array([positions[label] for label in found.tolist()], np.intp)[inverse]


class Split:
    """Some samples, in their stored type and range, and a label for each."""

    def __init__(self, inputs: ArrayLike, labels: ArrayLike) -> None:
        self.inputs = as_numbers(inputs, "inputs")
        if self.inputs.ndim < 2 or not self.inputs.size:
            raise InputError(
                f"Expected a row or an image for each sample, but the inputs' shape is {self.inputs.shape}."
            )
        check_finite(self.inputs, "inputs")
        self.labels = as_labels(labels, len(self.inputs))

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, chosen: slice | Array) -> "Split":
        return Split(self.inputs[chosen], self.labels[chosen])

    def __repr__(self) -> str:
        return f"Split({len(self):,} samples of {'×'.join(map(str, self.inputs.shape[1:]))} {self.inputs.dtype})"

    def by_class(self, seed: int) -> Array:
        """The samples' numbers, class by class, in random order within each."""
        shuffled = stream(seed, "hold out").permutation(len(self))
        return shuffled[np.argsort(self.labels[shuffled], kind="stable")]

    def some(self, count: int, seed: int = 0) -> "Split":
        """`count` random samples, with the classes in proportion."""
        if count >= len(self):
            return self
        return self[np.sort(self.by_class(seed)[(2 * np.arange(count) + 1) * len(self) // (2 * count)])]

    def hold_out(self, share: float, seed: int = 0) -> tuple["Split", "Split"]:
        """The rest, and a random `share` of each class. Every class keeps at least one sample in the rest."""
        by_class = self.by_class(seed)
        _, firsts = np.unique(self.labels[by_class], return_index=True)
        held = np.diff(np.floor(np.arange(len(self) + 1) * share + 1e-9)) > 0
        for first in firsts[held[firsts]]:
            held[first] = False
            if first + 1 < len(self) and first + 1 not in firsts:
                held[first + 1] = True
        if not held.any():
            raise InputError(f"{len(self)} samples are too few to hold out {share:.0%} of them.")
        return self[np.sort(by_class[~held])], self[np.sort(by_class[held])]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training split and a test split. The classes and the scaling come from the training split alone."""

    train: Split
    test: Split
    source: str = field(default="")  # What `load_dataset` takes to load it again, if anything.

    def __post_init__(self) -> None:
        if self.test.inputs.shape[1:] != self.sample_shape:
            raise InputError(
                f"Training samples have the shape {self.sample_shape}, but test samples {self.test.inputs.shape[1:]}."
            )
        if not 2 <= len(self.classes) <= MOST_CLASSES:
            raise InputError(
                f"The training labels must name from 2 to {MOST_CLASSES:,} classes, not {len(self.classes):,}."
            )
        class_numbers(self.test.labels, self.classes)

    @classmethod
    def from_arrays(cls, inputs: ArrayLike, labels: ArrayLike, test: tuple[Any, Any] | None = None) -> "Dataset":
        """Without a `test` pair of inputs and labels, a fifth of each class is held out as the test split."""
        given = Split(inputs, labels)
        return cls(*given.hold_out(0.2)) if test is None else cls(given, Split(*test))

    def __repr__(self) -> str:
        return (
            f"Dataset({self.source or 'arrays'}: {self.train}, {len(self.test):,} to test, {len(self.classes)} classes)"
        )

    def fold(self, number: int, folds: int) -> "Dataset":
        """All the samples, dealt class by class into `folds` parts, with part `number` (from 0) as the test split."""
        pooled = Split(
            *(
                np.concatenate([getattr(each, part) for each in (self.train, self.test)])
                for part in ("inputs", "labels")
            )
        )
        if folds > len(pooled):
            raise InputError(f"{len(pooled):,} samples cannot be dealt into {folds:,} folds.")
        is_test = np.zeros(len(pooled), bool)
        is_test[pooled.by_class(0)[number::folds]] = True
        return Dataset(pooled[~is_test], pooled[is_test], self.source)

    @property
    def sample_shape(self) -> Shape:
        return self.train.inputs.shape[1:]

    @cached_property
    def classes(self) -> Array:
        return np.unique(self.train.labels, return_counts=True)[
            0
        ]  # Plain np.unique first spends 20 ms importing numpy.ma.

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.fitted(self.train.inputs)

    @cached_property
    def checksum(self) -> str:
        arrays = (array for split in (self.train, self.test) for array in (split.inputs, split.labels))
        return "".join(f"{zlib.crc32(np.ascontiguousarray(array).view(np.uint8).data):08x}" for array in arrays)
