"""Labels: their types, their spelling as text, and the task that they suggest."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from glassnet.checks import check_finite
from glassnet.compute import Array
from glassnet.data.schema import Schema
from glassnet.errors import InputError
from glassnet.tasks.classification import Classification, are_one_hot
from glassnet.tasks.multilabel import MultiLabel
from glassnet.tasks.regression import Regression

CLASSIFICATION, REGRESSION = Classification.name, Regression.name
FEW = 20  # Up to this many different whole numbers are classes, or half as many if they do not repeat.
_MOST_COMPARED = 100  # Columns, to see whether labels are in an order.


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
    """A label, or a row of numbers, for each sample. The task decides what such a row means."""
    array = np.asarray(labels)
    if array.dtype == object:
        values = array.ravel().tolist()
        gaps = [at for at, value in enumerate(values) if not isinstance(value, str) and is_missing(value)]
        if gaps:
            raise InputError(f"Row {gaps[0] * len(array) // len(values)} has no label. Fill it in, or drop the row.")
        array = np.array(array.tolist())
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8", "replace")
    if array.ndim > 1 and len(array) == count and array.size > count and array.dtype.kind in "buif":
        check_finite(array, "labels")
        return array
    if array.shape not in ((count,), (count, 1)) or array.dtype.kind not in "buifU":
        raise InputError(
            f"Expected {count} labels, as numbers, text or rows of numbers, not {array.dtype} {array.shape}."
        )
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


def is_named_for_classes(label: str) -> bool:
    return label.lower() in ("label", "labels", "class", "digit")


def task_for(labels: Array, expects_classes: bool, inputs: ArrayLike | None = None) -> str:
    """Numbers are a quantity unless they are whole and few, or number the classes from 0 or 1 in fair proportion.

    Scores and counts can do that too. The `inputs`, as rows of numbers, tell them apart.
    Rows of labels are classes if they are one-hot, yes/no labels if they hold only 0 and 1, and otherwise quantities.
    """
    if labels.ndim > 1:
        if are_one_hot(labels):
            return CLASSIFICATION
        return MultiLabel.name if np.isin(labels, (0, 1)).all() else REGRESSION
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
    if are_few or (repeats >= 2 and expects_classes):
        return CLASSIFICATION
    may_be_classes = repeats >= 2 and is_numbering and is_balanced and is_level
    if may_be_classes and not (inputs is not None and _neighbours_are_alike(labels, counts, np.asarray(inputs))):
        return CLASSIFICATION
    return REGRESSION


def _neighbours_are_alike(labels: Array, counts: Array, rows: Array) -> bool:
    """Whether each label is more like the next than chance allows, in its frequency or in the mean of an input.

    Of k classes in no order, the correlation with the next is about 0 ± 1/√k.
    """
    order, starts = np.argsort(labels, kind="stable"), np.cumsum(counts) - counts
    columns = np.nan_to_num(rows[:, :: 1 + rows.shape[1] // _MOST_COMPARED][order].astype(float))
    means = np.add.reduceat(columns, starts) / counts[:, None]
    telling = np.argsort(-means.var(axis=0) / (columns.var(axis=0) + 1e-300))[:5]
    is_uneven = np.ptp(counts) > 1  # Classes that are dealt in turn differ by one, and the first have more.
    series = np.column_stack([counts * is_uneven, means[:, telling]])
    series = series[:, series.std(axis=0) > 1e-9 * np.abs(series).max(axis=0)]
    series = series - series.mean(axis=0)
    correlations = (series[1:] * series[:-1]).sum(axis=0) / (series**2).sum(axis=0)
    return bool((correlations > 3 / np.sqrt(len(counts))).any())
