"""Containers: layers made of other layers. An equation that names a field is given the layers in it, ready to call."""

from dataclasses import dataclass
from typing import Any

from glassnet.compute import Array
from glassnet.nn.layer import Layer, as_layers


@dataclass(frozen=True, init=False)
class Sequential(Layer):
    """Layers in a row, as in `Sequential(Dense(50), ReLU())`."""

    layers: tuple[Layer, ...]

    kind = "group"

    def __init__(self, *given: Any, layers: Any = ()) -> None:
        object.__setattr__(self, "layers", as_layers(*given, *layers))

    def forward(self, X: Array, layers: Any) -> Array:
        for layer in layers:
            X = layer.forward(X)  # Its Y is the X of the next layer.
        return X

    def backward(self, dY: Array, layers: Any) -> Array:
        for layer in reversed(layers):
            dY = layer.backward(dY)  # Its dX is the dY of the layer before.
        return dY


@dataclass(frozen=True, init=False)
class Residual(Layer):
    """Adds its input to what its layers make of it, as in `Residual(Dense(50), ReLU(), Dense(50))`."""

    body: Layer

    kind = "container"
    equations = "y = x + f(x)", "dx = dy + the dx of f"

    def __init__(self, *given: Any, body: Layer | None = None) -> None:
        object.__setattr__(self, "body", Sequential(*given) if body is None else body)

    def forward(self, X: Array, body: Any) -> Array:
        return X + body.forward(X)

    def backward(self, dY: Array, body: Any) -> Array:
        """The gradient passes along the shortcut unchanged, however little gets through the layers."""
        return dY + body.backward(dY)


@dataclass(frozen=True, init=False)
class Shared(Sequential):
    """All `Shared` layers of one name have the same parameters, as in `Shared("tied", Dense(50))`."""

    name: str

    def __init__(self, name: str, *given: Any, layers: Any = ()) -> None:
        super().__init__(*given, layers=layers)
        object.__setattr__(self, "name", name)
