"""Containers: layers made of other layers. An equation that names a field is given the layers in it, ready to call."""

from dataclasses import dataclass, field
from typing import Any

from glassnet.checks import check_count, check_part
from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.nn.layer import Layer, as_layers

MOST_REPEATS = 200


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

    bounds = forward  # Given an interval, each layer gives an interval.

    def backward(self, dY: Array, layers: Any) -> Array:
        for layer in reversed(layers):
            dY = layer.backward(dY)  # Its dX is the dY of the layer before.
        return dY


@dataclass(frozen=True, init=False)
class Residual(Layer):
    """Adds its input to what its layers make of it, as in `Residual(Dense(50), ReLU(), Dense(50))`.

    If the layers change the shape, the input must go through a `shortcut` layer that changes it alike.
    """

    body: Layer
    shortcut: Layer | None

    kind = "container"
    equations = "y = x + f(x)", "dx = dy + the dx of f"

    def __init__(self, *given: Any, body: Layer | None = None, shortcut: Any = None) -> None:
        shortcut = Sequential(shortcut) if isinstance(shortcut, list | tuple) else shortcut
        if shortcut is not None:
            check_part(shortcut, Layer)
        vars(self).update(body=body or Sequential(*given), shortcut=shortcut)

    def forward(self, X: Array, body: Any, shortcut: Any = None) -> Array:
        return body.forward(X) + (shortcut.forward(X) if shortcut else X)

    bounds = forward  # Intervals add end to end.

    def backward(self, dY: Array, body: Any, shortcut: Any = None) -> Array:
        """The gradient passes along the shortcut, however little gets through the layers."""
        return body.backward(dY) + (shortcut.backward(dY) if shortcut else dY)


@dataclass(frozen=True, init=False)
class Shared(Sequential):
    """All `Shared` layers of one name have the same parameters, as in `Shared("tied", Dense(50))`."""

    name: str

    def __init__(self, name: str, *given: Any, layers: Any = ()) -> None:
        super().__init__(*given, layers=layers)
        object.__setattr__(self, "name", name)


@dataclass(frozen=True, init=False)
class Repeat(Sequential):
    """Some layers several times over, each time with new weights, as in `Repeat(3, Dense(50), ReLU())`."""

    times: int
    block: tuple[Layer, ...]
    layers: tuple[Layer, ...] = field(init=False, repr=False)

    def __init__(self, times: int, *given: Any, block: Any = ()) -> None:
        check_count("The number of times", times)
        if times > MOST_REPEATS:
            raise InputError(f"Layers may be repeated at most {MOST_REPEATS} times, not {times}.")
        layers = as_layers(*given, *block)
        vars(self).update(times=times, block=layers, layers=layers * times)
