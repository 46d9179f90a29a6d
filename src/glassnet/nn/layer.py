"""What every layer has in common, and a layer in its place in a network."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Literal

import numpy as np

from glassnet.checks import check_count, check_part
from glassnet.compute import Array, Shape

Kind = Literal[
    "dense",
    "convolution",
    "activation",
    "pooling",
    "normalisation",
    "dropout",
    "embedding",
    "attention",
    "reshape",
    "container",
    "group",
    "other",
]


class Layer:
    """A layer is a frozen dataclass of its settings, with its equations written in NumPy:

        forward     Y from X
        backward    dX from dY
        gradients   each parameter's gradient, as a dict by name
        statistics  new values for any running statistics, which have no gradient, as a dict by name
        bounds      optional: the `Interval` that Y lies in, when X is an `Interval`

    An equation lists what it needs as its arguments, by these names:

        X, Y, dY    the input, the output, and the loss's gradient for the output
        W, b, ...   the layer's own parameters and statistics
        training    True in a training step, False in a prediction
        random      uniform numbers in [0, 1), shaped like X: new at each step, and the same in every equation
        positions   for a sequence, the number of each of its positions
        remember    for attention while text is generated: a function that adds the earlier keys and values
        t           the step's number, from 1 (only for `statistics`)
        forward     the layer's own `forward`, as a function of X alone (only for `bounds`)
        body, ...   a field that holds a layer or a tuple of them. Each has `forward(X)` and `backward(dY)`, and after
                    its forward pass, `X` and `Y`
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]
    gradients: Callable[..., Any]
    statistics: Callable[..., Any]
    bounds: Callable[..., Any]

    # A sample is flattened for a layer that takes rows. Images are (height, width, channels). Tokens are whole numbers.
    # A network whose first layer takes tokens or sequences gets its samples unscaled, and in their own shape.
    takes: ClassVar[Literal["rows", "images", "tokens", "sequences", "either"]] = "either"

    # How the report, the lab and the export are to understand the layer. A "dense" or "convolution" layer has the
    # parameter W, whose last axis counts its units. A "group" only passes on its last layer's output.
    kind: ClassVar[Kind] = "other"
    equations: ClassVar[tuple[str, str]] = ("", "")  # Forward and backward, for one number. _{...} is a subscript.

    def output_shape(self, input_shape: Shape) -> Shape:
        """The shape of one sample's output. A container's is found by running its `forward`."""
        return input_shape

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {}

    def initial_statistics(self, input_shape: Shape) -> dict[str, Array]:
        return {}


def as_layers(*given: Any) -> tuple[Layer, ...]:
    """Layers that were given one by one, or as one list."""
    layers = tuple(given[0]) if len(given) == 1 and isinstance(given[0], list | tuple) else given
    check_count("The number of layers", len(layers))
    for layer in layers:
        check_part(layer, Layer)
    return layers


def arguments_of(equation: Any) -> tuple[str, ...]:
    """The names of what an equation asks for."""
    is_method = inspect.ismethod(equation)
    return _argument_names(equation.__func__ if is_method else equation)[is_method:]


@lru_cache(maxsize=1024)
def _argument_names(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def equation_of(part: Any, method: Literal["forward", "backward"]) -> str:
    """From a layer's or loss's `equations`. It is "" if a subclass has replaced the method that they describe."""
    return part.equations[method == "backward"] if describes(part, "equations", method) else ""


def describes(part: Any, attribute: str, method: str) -> bool:
    """Whether the part has this attribute, and no subclass has since replaced the method that it was written for."""
    owner = next((each for each in type(part).__mro__ if {attribute, method} & vars(each).keys()), object)
    return attribute in vars(owner)


def asks_for(layer: Layer, argument: str) -> bool:
    return hasattr(layer, "forward") and argument in arguments_of(layer.forward)


def children_of(layer: Any) -> dict[str, Any]:
    """A container's fields that hold a layer or several, and that its `forward` asks for."""
    fields = dataclasses.fields(layer) if dataclasses.is_dataclass(layer) else ()
    values = {each.name: getattr(layer, each.name) for each in fields if asks_for(layer, each.name)}
    return {name: value for name, value in values.items() if all(map(_is_meant_as_layer, listed(value)))}


def _is_meant_as_layer(value: Any) -> bool:
    """A class whose brackets were forgotten counts too, so that it gets the error that says so."""
    return isinstance(value, Layer) or (isinstance(value, type) and issubclass(value, Layer))


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def map_each(children: Mapping[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """The same fields, with each child changed."""
    return {
        name: tuple(map(change, value)) if isinstance(value, list | tuple) else change(value)
        for name, value in children.items()
    }


@dataclass(frozen=True, eq=False)
class BoundLayer:
    """A layer in its place in a network. Shapes are those of one sample."""

    layer: Layer
    given_shape: Shape  # As it comes from the layer before,
    input_shape: Shape  # and as the layer takes it.
    output_shape: Shape
    parameters: dict[str, str]  # From the layer's name for each to the network's: W → W2.
    statistics: dict[str, str]
    children: dict[str, Any] = field(default_factory=dict)  # A container's, by field.

    @cached_property
    def is_random(self) -> bool:
        return asks_for(self.layer, "random")

    @property
    def units(self) -> int:
        """How many units or channels its output has."""
        return self.output_shape[-1]

    @property
    def title(self) -> str:
        """For a table of layers, where a container's children have rows of their own."""
        if not self.children:
            return repr(self.layer)
        return type(self.layer).__name__ + (f" of {self.copies} like this" if self.copies > 1 else "")

    @property
    def copies(self) -> int:
        """How many children a container has, if they are all alike, as an ensemble's members are. Otherwise 1."""
        layers = [child.layer for value in self.children.values() for child in listed(value)]
        are_alike = len(self.children) == 1 and self.layer.kind != "group" and layers.count(layers[0]) == len(layers)
        return len(layers) if are_alike else 1

    @property
    def is_identity(self) -> bool:
        """Whether it changes no number in a prediction, like dropout."""
        return equation_of(self.layer, "forward") == "y = x"

    def own_arrays(self, network: Any) -> dict[str, Array]:
        """Its parameters and statistics in this network, by its own names for them: W, and not W2."""
        parameters = {own: network.parameters[name] for own, name in self.parameters.items()}
        return parameters | {own: network.statistics[name] for own, name in self.statistics.items()}

    def map_children(self, change: Callable[["BoundLayer"], Any]) -> dict[str, Any]:
        return map_each(self.children, change)

    def walk(self) -> Iterator["BoundLayer"]:
        """This and all the layers inside it, each container first."""
        yield self
        for value in self.children.values():
            for child in listed(value):
                yield from child.walk()

    def outline(self, depth: int = 0) -> Iterator[tuple["BoundLayer", int]]:
        """`walk` with depths, for a table of layers. Of copies it has only the first, and a group adds no depth."""
        yield self, depth
        for value in self.children.values():
            for child in listed(value)[: 1 if self.copies > 1 else None]:
                yield from child.outline(depth + (self.layer.kind != "group"))

    def as_taken(self, X: Array) -> Array:
        X = X.reshape(len(X), *self.input_shape)
        return X.astype(np.int64) if self.layer.takes == "tokens" else X
