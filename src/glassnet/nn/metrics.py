"""Whether a network's answers are right, for the running accuracy that training shows."""

from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.nn.losses import Loss, one_hot
from glassnet.nn.more_losses import BinaryCrossEntropy


def accuracy(loss: Loss, Z: Array, targets: Array) -> Any:
    """A column that is 1 for each sample that is answered rightly. A quantity is neither right nor wrong: NaN."""
    if isinstance(loss, BinaryCrossEntropy):
        return np.all((Z > 0) == (one_hot(targets, Z) > 0.5), axis=-1, keepdims=True)
    if not loss.takes_classes:
        return np.float32(np.nan)
    classes = targets[..., None] if targets.ndim < Z.ndim else targets.argmax(axis=-1, keepdims=True)
    return Z.argmax(axis=-1, keepdims=True) == classes
