"""Applies a corruption to stored samples of any kind, or says why it does not suit them."""

from typing import Any

import numpy as np

from glassnet.compute import Shape
from glassnet.data.scaling import Scaling
from glassnet.data.table import Table
from glassnet.data.tabular import TabularEncoder
from glassnet.errors import InputError
from glassnet.perturb.attacks import Attack
from glassnet.perturb.corruptions import Corruption, Noise


def check_suits(
    stress: Corruption | Attack, scaling: Scaling | TabularEncoder, shape: Shape, is_regression: bool, name: str = ""
) -> None:
    if isinstance(stress, Noise) and isinstance(scaling, TabularEncoder):
        return
    scaling.require_pixels(name or stress)
    if isinstance(stress, Corruption):
        stress.check(shape)
    elif is_regression:
        raise InputError(f"{name or stress} needs classes to confuse, and this is regression.")


def corrupt(
    corruption: Corruption, inputs: Any, scaling: Scaling | TabularEncoder, seed: int, split: str, donors: Any = None
) -> Any:
    """A damaged copy. A table's noise comes from the rows of `donors`, or else from its own."""
    check_suits(corruption, scaling, inputs.shape[1:], is_regression=False)
    if isinstance(scaling, Scaling):
        black, white = scaling.pixel_range
        return corruption(inputs, white, seed, split, black)
    assert isinstance(corruption, Noise)
    cells = corruption.in_cells(np.asarray(inputs), np.asarray(inputs if donors is None else donors), seed, split)
    return inputs.with_cells(cells) if isinstance(inputs, Table) else cells
