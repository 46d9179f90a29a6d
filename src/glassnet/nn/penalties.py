"""What a step may do beside plain descent. Each is asked for by giving `TrainState.step` its hyperparameter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.compute import Array


def add_l2_penalty(parameters: Mapping[str, Array], gradients: dict[str, Array], l2: float) -> Any:
    """Gives ½ · l2 · ΣW², and adds its gradient, l2 · W, to each dW. Biases are left out."""
    names = [name for name in gradients if parameters[name].ndim > 1]
    gradients.update({name: gradients[name] + l2 * parameters[name] for name in names})
    return 0.5 * l2 * sum((parameters[name] ** 2).sum() for name in names)


def soft_threshold(W: Array, amount: float) -> Array:
    """A step down the penalty Σ|W|: each weight moves this far towards 0, and stops there.

    A weight that the data does not keep pushing on stays at 0, so inputs that are only noise drop out.
    """
    return W - np.clip(W, -amount, amount)


def clip_gradients(gradients: dict[str, Array], longest: float) -> None:
    """Shortens the gradient of all parameters together to at most this length, so that no one batch can wreck them."""
    length = np.sqrt(sum((dW**2).sum() for dW in gradients.values()))
    factor = longest / np.maximum(length, longest)
    gradients.update({name: factor * dW for name, dW in gradients.items()})
