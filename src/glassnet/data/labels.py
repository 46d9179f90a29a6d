"""Labels: their types, their spelling as text, and whether they are classes or a quantity."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import check_finite
from glassnet.compute import Array
from glassnet.data.schema import Schema
from glassnet.errors import InputError

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")
MOST_CLASSES = 10_000
FEW = 20  # Up to this many different whole numbers are classes, or half as many if they do not repeat.


def is_missing(value: object) -> bool:
    return str(value) in ("None", "nan", "<NA>", "NaT")


def tidy(text: str) -> str:
    """Strips blanks and normalises Unicode, so that text which looks the same is equal. macOS splits é in two."""
    return unicodedata.normalize("NFC", text.strip())


def near_twins(words: Iterable[str]) -> tuple[str, str] | None:
    """Two words that differ only in case, width or a full stop. Short ones, such as a and A, are meant to."""
    seen: dict[str, str] = {}
    for word in words:
        twin = seen.setdefault(unicodedata.normalize("NFKC", word).casefold().rstrip("."), word)
        if len(word) > 2 and tidy(twin) != tidy(word):
            return twin, word
    return None


def as_labels(labels: ArrayLike, count: int) -> Array:
    """One label for each sample, from a vector, a column or one-hot rows."""
    array = np.asarray(labels)
    if array.dtype == object:
        values = array.ravel().tolist()
        gaps = [row for row, value in enumerate(values) if not isinstance(value, str) and is_missing(value)]
        if gaps:
            raise InputError(f"Row {gaps[0]} has no label. Fill it in, or drop the row.")
        array = np.array(array.tolist())
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8", "replace")
    if array.ndim == 2 and array.shape[1] > 1 and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all():
        array = array.argmax(axis=1)
    if array.shape not in ((count,), (count, 1)) or array.dtype.kind not in "buifU":
        raise InputError(f"Expected {count} labels, as numbers, text or one-hot rows, not {array.dtype} {array.shape}.")
    if array.dtype.kind == "f":
        check_finite(array, "labels")
        if (array == array.round()).all() and np.abs(array).max() < 2**63:
            array = array.astype(np.int64)
    return array.reshape(count)


def are_text(labels: Array | None) -> bool:
    return labels is not None and labels.dtype.kind in "SU"


def from_words(words: list[str], known: Schema | None) -> Array:
    """Labels from text. They become integers if all are whole numbers that keep their spelling, which 007 does not."""
    are_numbers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word) for word in words)
    if are_numbers and not (known and known.labels_are_text):
        return np.array([int(word) for word in words], np.int64)
    return np.array([tidy(word) for word in words])


def distinct(values: Array) -> Array:
    """The sorted, different values. Labels repeat, so a look-up among the first thousand is quicker than a sort."""
    # Without the counts, np.unique first spends 15 ms importing numpy.ma.
    early = np.unique(values[:1000], return_counts=True)[0]
    is_new = early.take(np.searchsorted(early, values), mode="clip") != values
    return np.unique(np.concatenate([early, values[is_new]]), return_counts=True)[0]


def class_numbers(labels: Array, classes: Array) -> Array:
    """Each label's position among the classes."""
    found = distinct(labels)
    names, known = found.tolist(), classes.tolist()
    if len(known) == 2 and {str(name).lower() for name in known} == {"true", "false"}:
        # Each format spells these in its own way.
        spellings = {str(name).lower(): name for name in known}
        names = [spellings.get(str(name).lower(), name) for name in names]
    positions = {name: number for number, name in enumerate(known)}
    if unseen := [name for name in names if name not in positions]:
        raise InputError(f"The label {unseen[0]!r} is not among the classes that are learnt: {known[:30]}.")
    return np.array([positions[name] for name in names], np.intp)[np.searchsorted(found, labels)]


def task_for(labels: Array, expects_classes: bool) -> str:
    """Numbers are a quantity unless they are whole and few, or number the classes from 0 or 1 in fair proportion."""
    if labels.dtype.kind not in "uif":
        return CLASSIFICATION
    if labels.dtype.kind == "f":
        return REGRESSION
    values, counts = np.unique(labels, return_counts=True)
    repeats = len(labels) / len(values)
    is_numbering = values[0] in (0, 1) and values[-1] <= 1.1 * len(values)
    is_balanced = counts.max() <= 20 * np.sort(counts)[len(counts) // 2]
    is_level = counts[-len(values) // 10 :].mean() >= counts.mean() / 10  # Counts of things tail off. Classes do not.
    are_few = len(values) <= (FEW if repeats > 1.2 else FEW // 2)
    if are_few or (repeats >= 2 and (expects_classes or (is_numbering and is_balanced and is_level))):
        return CLASSIFICATION
    return REGRESSION


@dataclass(frozen=True)
class Quantity:
    """Standardises a regression's targets as (y − mean) / deviation, so that one learning rate suits any unit."""

    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def fitted(cls, values: Array) -> "Quantity":
        return cls(float(values.mean(dtype=float)), float(values.std(dtype=float)) or 1.0)

    def targets(self, values: Array) -> Array:
        check_quantities(values)
        return ((values.astype(float) - self.mean) / self.deviation)[:, None]

    def values(self, outputs: Array) -> Array:
        return outputs[:, 0].astype(float) * self.deviation + self.mean


def check_quantities(labels: Array) -> None:
    if labels.dtype.kind == "U":
        texts = [label for label in labels.tolist() if not label.strip("+-").replace(".", "", 1).isdigit()]
        raise InputError(f"Regression needs a number for each sample, not text such as {(texts or labels)[0]!s:.40}.")
