"""Test samples that are also training samples, and so flatter the score."""

from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.data.table import Table, stacked
from glassnet.seeds import stream

_BLOCK = 1 << 20


def shared_samples(train_split: Split, test_split: Split) -> int:
    """How many of the test inputs are equal to some training input.

    A table's names, ids and labels must be equal too, since different people can agree in a few coarse columns.
    """
    train: Any = train_split.inputs
    test: Any = test_split.inputs
    if isinstance(train, Table):  # Each table numbers its words in its own way.
        both = stacked([train, test])
        labels = np.concatenate([train_split.labels, test_split.labels])
        label_numbers = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
        identities = (hashes >> 11 for hashes in both.identities.values())  # Exact as floats.
        train, test = np.split(np.column_stack([both.cells, label_numbers, *identities]), [len(train)])
    dtype = np.result_type(train.dtype, test.dtype)
    known, asked = (np.sort(row_hashes(each.reshape(len(each), -1), dtype)) for each in (train, test))
    return int(np.count_nonzero(known[np.searchsorted(known, asked) % len(known)] == asked))


def row_hashes(rows: Array, dtype: np.dtype) -> Array:
    """A random weighted sum of each row's bytes, four at a time where they can be, in 64 bits."""
    size = rows.shape[1] * dtype.itemsize
    word = np.dtype("u4" if size % 4 == 0 else "u1")
    weights, step = stream(0, "hashes").integers(2**64, size=size // word.itemsize, dtype=np.uint64), 1 + _BLOCK // size
    blocks = (np.ascontiguousarray(rows[start : start + step], dtype) for start in range(0, len(rows), step))
    return np.concatenate([np.einsum("ij,j->i", block.view(word), weights) for block in blocks])
