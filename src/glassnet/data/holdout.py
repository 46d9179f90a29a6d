"""Holds out the test split of data that has none of its own."""

import numpy as np

from glassnet.data.groups import Groups
from glassnet.data.samples import Ids, Request, Samples
from glassnet.data.split import Split
from glassnet.data.text import Text
from glassnet.errors import InputError

TEST_SHARE, TEXT_TEST_SHARE = 0.2, 0.1


def whole_split(samples: Samples, request: Request) -> Split:
    """All the training samples, in their groups. Samples with no dates are in time by their order."""
    split = Split(samples.inputs, samples.labels, samples.groups, ids=samples.ids or Ids.numbered(len(samples.inputs)))
    if split.groups is None and request.options.group not in ("", "none"):
        raise InputError("--group names a table's column, and this data has no columns.")
    if split.groups is None and request.options.split == "time":
        request.notes.append("Every split holds out the last samples, as there are no dates to go by.")
        split.groups = Groups(np.arange(len(split)), in_time=True)
    return split


def train_and_test(whole: Split, has_classes: bool, request: Request) -> tuple[Split, Split]:
    if isinstance(whole, Text):
        request.notes.append("Held out the last tenth for testing.")
        return whole.hold_out(TEXT_TEST_SHARE)
    _check_divisible(whole, has_classes)
    train, test = whole.hold_out(TEST_SHARE, has_classes=has_classes)
    if whole.groups is None:
        share = "a random fifth of each class" if has_classes else "a random fifth"
    elif not whole.groups.in_time:
        share = "a fifth of the rows, in whole groups,"
    elif has_classes and len(unseen := np.setdiff1d(test.classes, train.classes)):
        problem = f"The class {unseen[0].item()!r} comes only in the latest fifth, so it could not be learnt"
        if request.options.split or request.options.group not in ("", "none"):
            raise InputError(f"{problem}. Leave its rows out, or give --split random.")
        request.notes.append(f"{problem}. The splits are random after all, which may flatter the score.")
        return train_and_test(Split(whole.inputs, whole.labels, ids=whole.ids), has_classes, request)
    else:
        share = "the latest fifth"
    request.notes.append(f"Held out {share} for testing.")
    return train, test


def _check_divisible(split: Split, has_classes: bool) -> None:
    if len(split) * TEST_SHARE < 1:
        raise InputError(f"{len(split)} samples are too few to hold any out. Give the same data again as --test.")
    if has_classes and len(split) > 20 and len(split.classes) > 0.9 * len(split):
        example = split.classes[0].item()
        raise InputError(
            f"Nearly every sample has a label of its own, such as {example!r:.40}, so they are not classes. "
            "Check --label, or for numbers give --task regression."
        )
