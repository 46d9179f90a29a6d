"""An ensemble: several networks that learn apart and answer together."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.nn.containers import Sequential
from glassnet.nn.intervals import Interval
from glassnet.nn.layer import Layer

MOST_MEMBERS = 100


@dataclass(frozen=True, init=False)
class Ensemble(Layer):
    """Copies of some layers, each with its own weights, as in `Ensemble(6, Dense(50), ReLU(), Dense(10))`.

    A prediction is the mean of the members' outputs, in which their separate errors partly cancel. In training, the
    batch is cut into a part for each member, so that each learns to answer alone.
    """

    size: int
    layers: tuple[Layer, ...]
    members: tuple[Sequential, ...] = field(init=False, repr=False)

    kind = "container"
    equations = "y = mean_{k} f_{k}(x)", "dx = mean_{k} of the dx of f_{k}"  # In prediction.

    def __init__(self, size: int, *given: Any, layers: Any = ()) -> None:
        check_count("An ensemble's size", size)
        if size > MOST_MEMBERS:
            raise InputError(f"An ensemble has at most {MOST_MEMBERS} members, not {size}.")
        member = Sequential(*given, layers=layers)
        vars(self).update(size=size, layers=member.layers, members=(member,) * size)

    def parts(self, A: Array) -> list[Array]:
        return np.array_split(A, min(len(A), self.size))

    def forward(self, X: Array, members: Any, training: bool) -> Array:
        if training:
            return np.concatenate([members[k].forward(part) for k, part in enumerate(self.parts(X))])
        return reduce(np.add, [member.forward(X) for member in members]) / self.size

    def bounds(self, X: Interval, members: Any) -> Interval:
        return reduce(Interval.__add__, [member.forward(X) for member in members]).map(lambda end: end / self.size)

    def backward(self, dY: Array, members: Any, training: bool) -> Array:
        if training:
            return np.concatenate([members[k].backward(part) for k, part in enumerate(self.parts(dY))])
        return reduce(np.add, [member.backward(dY / self.size) for member in members])
