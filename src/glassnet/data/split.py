"""Some samples with their labels, and ways to choose among them."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import as_numbers, check_finite
from glassnet.compute import Array
from glassnet.data.groups import Groups
from glassnet.data.labels import as_labels
from glassnet.data.mapped import MappedImages
from glassnet.data.pixels import Perturbed
from glassnet.data.samples import Ids
from glassnet.data.table import Table, stacked
from glassnet.display import dimensions
from glassnet.errors import InputError
from glassnet.seeds import stream
from glassnet.tasks.classification import distinct
from glassnet.tasks.task import Task


def as_inputs(inputs: Any) -> Any:
    """As an array of numbers, unless they are of a kind that must be kept. Memory-mapped images stay in their file."""
    if isinstance(inputs, Table | Perturbed | MappedImages):
        return inputs
    array = as_numbers(inputs, "inputs")
    return MappedImages([inputs]) if isinstance(inputs, np.memmap) and array.ndim > 2 else array


def _selected(samples: Any, chosen: slice | Array) -> Any:
    return samples.select(chosen) if isinstance(samples, MappedImages) else samples[chosen]


def _joined(first: Any, later: Any) -> Any:
    are_mapped = isinstance(first, MappedImages) and isinstance(later, MappedImages)
    return first.followed_by(later) if are_mapped else stacked([first, later])


class Split:
    """Some samples, in their stored type and range, and a label or a row of labels for each.

    `inputs` is an array, a `Table` or `MappedImages`. To be reconstructed, images are their own `labels`, and any
    labels that they came with are kept as `tags`, which only figures use. `ids` say where each is in the user's data.
    """

    def __init__(
        self,
        inputs: ArrayLike | Table,
        labels: Any,
        groups: Groups | None = None,
        tags: Array | None = None,
        ids: Ids | None = None,
    ) -> None:
        self.groups, self.tags, self.ids = groups, tags, ids
        self.inputs: Any = as_inputs(inputs)
        if len(self.inputs.shape) < 2 or 0 in self.inputs.shape:
            raise InputError(
                f"Expected a row or an image for each sample, but the inputs' shape is {self.inputs.shape}."
            )
        if not isinstance(inputs, Table):
            check_finite(self.inputs, "inputs")
        self.labels: Any = self.inputs if labels is inputs else labels
        if labels is not inputs and not isinstance(labels, MappedImages):
            self.labels = as_labels(labels, len(self.inputs))

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, chosen: slice | Array) -> "Split":
        inputs = _selected(self.inputs, chosen)
        labels = inputs if self.labels is self.inputs else _selected(self.labels, chosen)
        tags = None if self.tags is None else self.tags[chosen]
        return Split(inputs, labels, self.groups and self.groups[chosen], tags, self.ids and self.ids[chosen])

    def __repr__(self) -> str:
        kind = "columns" if isinstance(self.inputs, Table) else self.inputs.dtype
        return f"Split({len(self):,} samples of {dimensions(self.inputs.shape[1:])} {kind})"

    def followed_by(self, later: "Split") -> "Split":
        groups = self.groups and self.groups.followed_by(later.groups, len(later))
        tags = None if self.tags is None or later.tags is None else stacked([self.tags, later.tags])
        return Split(_joined(self.inputs, later.inputs), _joined(self.labels, later.labels), groups, tags)

    def for_task(self, task: Task | type[Task]) -> "Split":
        """With its labels as the task keeps them."""
        if task.labels_are_inputs and math.prod(self.labels.shape[1:]) != math.prod(self.inputs.shape[1:]):
            return Split(self.inputs, self.inputs, self.groups, tags=self.labels, ids=self.ids)
        labels = task.as_labels(self.labels)
        return self if labels is self.labels else Split(self.inputs, labels, self.groups, ids=self.ids)

    def by_class(self, seed: int) -> Array:
        """The samples' numbers, class by class, in random order within each."""
        shuffled = stream(seed, "hold out").permutation(len(self))
        return shuffled[np.argsort(self.ranks[shuffled], kind="stable")]

    @cached_property
    def classes(self) -> Array:
        """Its different labels, in order."""
        return distinct(self.labels)

    @cached_property
    def ranks(self) -> Array:
        """Each label's place among `classes`. Small whole numbers are far quicker to sort than text."""
        if self.labels.ndim > 1:  # Rows of labels have no order, so all count as one class.
            return np.zeros(len(self), np.uint8)
        return np.searchsorted(self.classes, self.labels).astype(np.min_scalar_type(len(self.classes)))

    def some(self, count: int, seed: int = 0) -> "Split":
        """`count` random samples, with the classes in proportion."""
        if count >= len(self):
            return self
        return self[np.sort(self.by_class(seed)[(2 * np.arange(count) + 1) * len(self) // (2 * count)])]

    def hold_out(self, share: float, seed: int = 0, has_classes: bool = True) -> tuple["Split", "Split"]:
        """The rest, and a random `share` of each class. Every class keeps at least one sample in the rest.

        Groups stay whole. Of samples in time, the latest are held out.
        """
        if self.groups:
            classes = self.ranks.astype(np.intp) if has_classes else np.zeros(len(self), np.intp)
            is_held = self.groups.held_out(share, classes, stream(seed, "hold out"))
            if not is_held.any():
                raise self._too_few_groups("hold any out")
        else:
            is_held = self._random_share(share, seed, has_classes)
        return self[np.flatnonzero(~is_held)], self[np.flatnonzero(is_held)]

    def folds(self, count: int, seed: int = 0) -> Array:
        """Each sample's fold, from 0. Samples, or whole groups, are dealt class by class."""
        if count > len(self):
            raise InputError(f"{len(self):,} samples cannot be dealt into {count:,} folds.")
        if not self.groups:
            return np.argsort(self.by_class(seed)) % count
        folds = self.groups.folds(count, self.ranks, stream(seed, "hold out"))
        if folds.max() + 1 < count:
            raise self._too_few_groups(f"fill {count:,} folds")
        return folds

    def _too_few_groups(self, purpose: str) -> InputError:
        if self.groups and self.groups.in_time:
            return InputError(f"The rows are of too few different times to {purpose}. Give --split random.")
        return InputError(f"The rows are in too few groups to {purpose}. Choose another --group, or --group none.")

    def _random_share(self, share: float, seed: int, has_classes: bool) -> Array:
        order = self.by_class(seed) if has_classes else stream(seed, "hold out").permutation(len(self))
        firsts = np.unique(self.ranks[order], return_index=True)[1] if has_classes else np.zeros(1, int)
        held = np.diff(np.floor(np.arange(len(self) + 1) * share + 1e-9)) > 0
        for first in firsts[held[firsts]]:
            held[first] = False
            if first + 1 < len(self) and first + 1 not in firsts:
                held[first + 1] = True
        if not held.any():
            reason = ""
            if has_classes and len(self) * share >= 1:
                reason = ": no class has several. If the labels are a quantity, give --task regression"
            raise InputError(f"{len(self):,} samples are too few to hold out {share:.0%} of them{reason}.")
        is_held = np.zeros(len(self), bool)
        is_held[order[held]] = True
        return is_held
