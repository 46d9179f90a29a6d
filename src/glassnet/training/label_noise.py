"""Symmetric label noise: some training labels are changed to another class, chosen at random."""

import numpy as np

from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.seeds import stream
from glassnet.tasks.classification import class_numbers


def with_label_noise(train: Split, classes: Array, percent: float, seed: int) -> Split:
    """Exactly this share of the labels becomes wrong. A higher level keeps a lower one's wrong labels."""
    rng, numbers = stream(seed, "label noise"), class_numbers(train.labels, classes)
    order, shifts = rng.permutation(len(train)), rng.integers(1, len(classes), len(train))
    changed = order[: round(percent * len(train) / 100)]
    numbers[changed] += shifts[changed]
    return Split(train.inputs, np.take(classes, numbers, mode="wrap"), train.groups)
