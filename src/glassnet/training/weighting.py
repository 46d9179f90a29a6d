"""Class weights: how much each sample counts in its batch's loss."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array
from glassnet.errors import InputError, unknown
from glassnet.tasks.classification import class_numbers


def check_class_weights(setting: Any) -> None:
    if isinstance(setting, Mapping):
        for weight in setting.values():
            check_number("Each of class_weights", weight)
    elif not (isinstance(setting, str) and setting in ("none", "balanced")):
        raise InputError(f'class_weights is "none", "balanced" or a table such as {{ rare = 5 }}, not {setting!r}.')


def sample_weights(setting: str | Mapping[str, float], classes: Array, labels: Array) -> Array | None:
    """With "balanced", each class weighs the same in all. A class that a table of weights leaves out has 1."""
    if setting == "none":
        return None
    if not len(classes):
        raise InputError("This task has no classes to weigh. Leave out class_weights.")
    true = class_numbers(labels, classes)
    if isinstance(setting, str):
        return len(true) / len(classes) / np.bincount(true)[true]
    names = [str(name) for name in classes.tolist()]
    if strangers := [name for name in setting if name not in names]:
        raise unknown("class in class_weights", strangers[0], names)
    return np.array([setting.get(name, 1.0) for name in names], float)[true]
