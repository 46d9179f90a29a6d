"""Applies a corruption to stored samples of any kind, or says why it or an attack is not compatible with them."""

from typing import Any

import numpy as np

from glassnet.compute import Shape
from glassnet.data.encoder import Encoder
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.perturb.attacks import Attack
from glassnet.perturb.corruptions import Corruption, Noise
from glassnet.tasks import Task


def check_compatible(stress: Corruption | Attack, encoder: Encoder, shape: Shape, task: Task, name: str = "") -> None:
    if isinstance(stress, Corruption):
        _check_corruption(stress, encoder, shape, name)
        return
    encoder.require_pixels(name or stress)
    if not task.has_class_logits:
        found = "one output for two classes" if task.has_classes else f"the task {task.name!r}"
        raise InputError(f"{name or stress} needs classes to confuse, each with its own output, and this is {found}.")


def _check_corruption(corruption: Corruption, encoder: Encoder, shape: Shape, name: str = "") -> None:
    if not (isinstance(corruption, Noise) and encoder.has_columns):
        encoder.require_pixels(name or corruption)
        corruption.check(shape)


def corrupt(corruption: Corruption, inputs: Any, encoder: Encoder, seed: int, split: str, donors: Any = None) -> Any:
    """A damaged copy. A table's noise comes from the rows of `donors`, or else from its own."""
    _check_corruption(corruption, encoder, inputs.shape[1:])
    if not encoder.has_columns:
        black, white = encoder.pixel_range
        return corruption(inputs, white, seed, split, black)
    assert isinstance(corruption, Noise)
    cells = corruption.in_cells(np.asarray(inputs), np.asarray(inputs if donors is None else donors), seed, split)
    return inputs.with_cells(cells) if isinstance(inputs, Table) else cells
