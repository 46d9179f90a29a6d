"""The fully connected layer: one product forward, and two back."""

import warnings
from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_count
from glassnet.compute import Array, Shape
from glassnet.errors import InputError
from glassnet.nn.images import rows
from glassnet.nn.initialisation import check_init, initial_weights
from glassnet.nn.intervals import Interval
from glassnet.nn.layer import Layer


@dataclass(frozen=True)
class Dense(Layer):
    """Each unit is a weighted sum of all the inputs, plus a bias.

    Shapes: X (n, inputs), W (inputs, units), b (units,), Y (n, units).
    """

    units: int = 0  # In a recipe, the last layer may leave this out: it then gets a unit for each class.
    init: str | float = "he"

    takes = "rows"
    kind = "dense"
    equations = "y_{j} = Σ_{i} x_{i} W_{ij} + b_{j}", "dx_{i} = Σ_{j} dy_{j} W_{ij}"

    def __post_init__(self) -> None:
        check_count("A dense layer's units", self.units, least=0)
        check_init(self.init)
        if isinstance(self.init, int) and self.init >= 10:  # As in PyTorch's Linear(784, 10).
            message = f"init={self.init} is the weights' standard deviation. For {self.init} units, give only that"
            warnings.warn(f"{message}: a layer counts its inputs itself.", stacklevel=3)

    def output_shape(self, input_shape: Shape) -> Shape:
        if not self.units:
            raise InputError("Give its number of units. Only the last layer of a recipe takes that from the data.")
        return (*input_shape[:-1], self.units)

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"W": initial_weights((input_shape[-1], self.units), self.init, rng), "b": np.zeros(self.units)}

    def forward(self, X: Array, W: Array, b: Array) -> Array:
        return X @ W + b

    def bounds(self, X: Interval, W: Array, b: Array) -> Interval:
        """The centre goes through as usual. At worst, every input strays in the direction of its weight's sign."""
        return Interval.around(self.forward(X.centre, W, b), X.radius @ np.abs(W))

    def backward(self, dY: Array, W: Array) -> Array:
        """The gradient flows back through the same weights."""
        return dY @ W.T

    def gradients(self, X: Array, dY: Array) -> dict[str, Array]:
        return {"W": X.T @ dY, "b": dY.sum(axis=0)}


class Linear(Dense):
    """The same dense layer at each position of a sequence: X is (n, length, inputs), and Y (n, length, units)."""

    takes = "either"  # type: ignore[assignment]

    def gradients(self, X: Array, dY: Array) -> dict[str, Array]:
        return super().gradients(rows(X), rows(dY))  # Each position counts as a sample.
