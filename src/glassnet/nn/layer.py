"""What every layer has in common."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np

from glassnet.compute import Array, Shape


class Layer:
    """A layer is a frozen dataclass of its settings, with its equations written in NumPy:

        forward     Y from X
        backward    dX from dY
        gradients   each parameter's gradient, as a dict by name
        statistics  new values for any running statistics, which have no gradient, as a dict by name

    An equation lists what it needs as its arguments, by these names:

        X, Y, dY    the input, the output, and the loss's gradient for the output
        W, b, ...   the layer's own parameters and statistics
        training    True in a training step, False in a prediction
        random      uniform numbers in [0, 1), shaped like X: new at each step, and the same in every equation
        t           the step's number, from 1 (only for `statistics`)
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]
    gradients: Callable[..., Any]
    statistics: Callable[..., Any]

    # A sample is flattened for a layer that takes rows. Images are (height, width, channels).
    takes: ClassVar[Literal["rows", "images", "either"]] = "either"

    def output_shape(self, input_shape: Shape) -> Shape:
        """The shape of one sample's output."""
        return input_shape

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {}

    def initial_statistics(self, input_shape: Shape) -> dict[str, Array]:
        return {}
