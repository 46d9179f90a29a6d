"""Random starting weights."""

import math
from numbers import Real

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.errors import InputError

MOST_WEIGHTS = 500_000_000

# Each keeps the signal's variance steady from layer to layer: Xavier's for tanh and sigmoid, and He's for ReLU,
# which discards half of it. n is the number of inputs to a unit. (Xavier's is the variant that counts inputs only.)
# "ibp" keeps an interval's radius steady instead, for training on bounds (Shi and others, 2021).
VARIANCES = {"xavier": lambda n: 1 / n, "he": lambda n: 2 / n, "ibp": lambda n: 2 * math.pi / n**2}


def check_init(init: str | float) -> None:
    is_name = isinstance(init, str) and init in VARIANCES
    is_deviation = isinstance(init, Real) and 0 <= init < math.inf
    if not (is_name or is_deviation):
        raise InputError(f"init must be 'he', 'xavier', 'ibp' or a standard deviation such as 0.1, not {init!r}.")


def initial_weights(shape: Shape, init: str | float, rng: np.random.Generator) -> Array:
    """Normal weights whose last axis is the units. `init` is one of `VARIANCES`, or a standard deviation."""
    if math.prod(shape) > MOST_WEIGHTS:
        raise InputError(f"Weights of shape {shape} are more than a layer's limit of {MOST_WEIGHTS:,}.")
    deviation = math.sqrt(VARIANCES[init](math.prod(shape[:-1]))) if isinstance(init, str) else init
    return deviation * rng.standard_normal(shape, np.float32)
