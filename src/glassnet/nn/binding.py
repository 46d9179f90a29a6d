"""Binds a tree of layers to an input shape: works out each layer's shapes, and makes and names its arrays."""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from glassnet import compute
from glassnet.checks import check_count, check_part
from glassnet.compute import Array, NamedArrays, Shape
from glassnet.errors import InputError
from glassnet.nn import user_code
from glassnet.nn.backpropagation import apply
from glassnet.nn.containers import Sequential, Shared
from glassnet.nn.layer import BoundLayer, Layer, asks_for, children_of, listed, map_each
from glassnet.nn.losses import CrossEntropy, Loss
from glassnet.seeds import stream

MOST_NUMBERS = 100_000_000  # In one sample, at any layer.
DEEPEST_NESTING = 30
MOST_LAYERS = 10_000


def walk(layer: Layer, depth: int = 0) -> Iterator[Layer]:
    """The layer and all those inside it, in the order in which they are written."""
    check_part(layer, Layer)
    if depth > DEEPEST_NESTING:
        raise InputError(f"Layers may be nested at most {DEEPEST_NESTING} deep.")
    yield layer
    for value in children_of(layer).values():
        for child in listed(value):
            yield from walk(child, depth + 1)


def input_kind(layers: Iterable[Layer]) -> str:
    """What the first layer that cares takes."""
    return next((each.takes for layer in layers for each in walk(layer) if each.takes != "either"), "either")


class BoundNetwork(compute.Mappable):
    """Layers with their shapes, arrays and loss: all that a forward or a backward pass needs.

    `layers` are as they were given, and `root` is the `Sequential` of them. `bound_layers` has every layer at any
    depth, in the order in which their outputs are made, so a `Residual` follows the layers inside it. A `Sequential`
    or `Shared` makes no output of its own, and is not listed. A layer's position is its place in that list.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        input_shape: int | Shape,
        loss: Loss | None = None,
        seed: int = 0,
        dtype: DTypeLike = np.float32,
        values: Mapping[str, Array] | None = None,
    ) -> None:
        root = layers if type(layers) is Sequential else Sequential(layers)
        self.layers, self._loss, self.seed = root.layers, loss or CrossEntropy(), seed
        self.input_shape: Shape = tuple(int(length) for length in np.atleast_1d(input_shape))
        self.input_size, self.dtype = math.prod(self.input_shape), np.dtype(dtype)
        self._check_settings()
        self._all_layers = tuple(islice(walk(root), MOST_LAYERS + 1))
        if len(self._all_layers) > MOST_LAYERS:
            raise InputError(f"A network has at most {MOST_LAYERS:,} layers.")
        self.takes = input_kind(self.layers)
        binder = _Binder(seed, values)
        self.root = binder.bind(root, _first_shape(self.input_shape, self.takes))
        self.bound_layers = binder.bound_layers
        self.output_size = math.prod(self.root.output_shape)
        self._parameters = NamedArrays.of(binder.parameters, dtype)
        self._statistics = NamedArrays.of(binder.statistics, dtype)
        if values is not None:
            for group in (self._parameters, self._statistics):
                group.update({name: values[name] for name in group})
        has_images = any(len(shape) > 1 for shape in self.shapes)
        matrix_numbers = 0 if has_images else self._parameters.count
        self.rows_per_thread = compute.rows_per_thread(sum(map(math.prod, self.shapes)), matrix_numbers)
        self._layers_signature = user_code.signature_of(self._all_layers)
        self._sign()

    def _check_settings(self) -> None:
        check_count("seed", self.seed, least=0)
        check_count("The number of inputs", min(self.input_shape))
        if self.dtype not in (np.float32, np.float64):
            raise InputError(f"A network computes in float32 or float64, not {self.dtype}.")
        check_part(self._loss, Loss)

    def _sign(self) -> None:
        self.signature = self.input_shape, self.dtype, self._layers_signature, user_code.signature_of([self._loss])
        # Your own layer might mix a batch's rows, and so must see no rows of padding.
        self.may_pad = all(map(user_code.is_built_in, (self._loss, *self._all_layers)))

    @property
    def loss_function(self) -> Loss:
        return self._loss

    @property
    def parameters(self) -> NamedArrays:
        return self._parameters

    @parameters.setter
    def parameters(self, values: Mapping[str, Any]) -> None:
        self._parameters.update(values)  # In place, so that views of them stay live.

    @property
    def statistics(self) -> NamedArrays:
        return self._statistics

    @property
    def logits_shape(self) -> Shape:
        """Of one sample: a row, or if the network names a class at each position of a sequence, a row for each."""
        shape = self.root.output_shape
        is_per_position = len(shape) == 2 and self.takes in ("tokens", "sequences") and self._loss.takes_classes
        return shape if is_per_position else (self.output_size,)

    @property
    def shapes(self) -> list[Shape]:
        """Of one sample: as the first layer gets it, and after each layer."""
        return [self.bound_layers[0].input_shape, *(each.output_shape for each in self.bound_layers)]

    def with_loss(self, loss: Loss) -> Self:
        """A network with another loss, which shares this one's parameters."""
        check_part(loss, Loss)
        twin = copy.copy(self)
        twin._loss = loss
        twin._sign()
        return twin

    def copy(self, dtype: DTypeLike | None = None) -> Self:
        duplicate = copy.copy(self)
        duplicate.dtype = np.dtype(dtype or self.dtype)
        duplicate._parameters = NamedArrays.of(self.parameters, duplicate.dtype)
        duplicate._statistics = NamedArrays.of(self.statistics, duplicate.dtype)
        duplicate.signature = (self.input_shape, duplicate.dtype, *self.signature[2:])
        return duplicate


def _first_shape(shape: Shape, takes: str) -> Shape:
    if takes == "rows" or (len(shape) == 2 and takes in ("images", "either")):
        shape = _as_taken(shape, "images" if takes == "images" else "rows")
    if takes == "images" and len(shape) == 3 and shape[0] in (1, 3) and shape[1] == shape[2] > 4:
        raise InputError(f"Images of shape {shape} seem to have their channels first. Use np.moveaxis(images, 1, -1).")
    return shape


def _as_taken(shape: Shape, takes: str) -> Shape:
    if takes == "rows":
        return (math.prod(shape),)
    if takes == "sequences" and len(shape) != 2:
        raise InputError("It takes sequences, (length, width). Put an Embedding or a Reshape before it.")
    if takes == "images" and len(shape) not in (2, 3):
        raise InputError("It takes images, (height, width) or (height, width, channels).")
    return (*shape, 1) if takes == "images" and len(shape) == 2 else shape


class _Blank(np.random.Generator):
    """For weights that saved ones will replace: it draws nothing, and allows no array larger than any saved."""

    def __init__(self, saved: Mapping[str, Array]) -> None:
        super().__init__(np.random.PCG64(0))
        self._most = max(map(np.size, saved.values()), default=0)

    def standard_normal(self, size: Any = None, *_: Any, **__: Any) -> Any:
        if size is not None and np.prod(size, dtype=float) > self._most:
            raise InputError(f"No saved array has the shape {size}.")
        return np.zeros(size or (), np.float32)


class _DoesNotFit(InputError):
    """It already names its layer, so the containers round that one pass it on."""


class _Binder:
    def __init__(self, seed: int, saved: Mapping[str, Array] | None) -> None:
        self.seed, self.saved = seed, saved
        self.bound_layers: list[BoundLayer] = []
        self.parameters: dict[str, Array] = {}
        self.statistics: dict[str, Array] = {}
        self._numbers: dict[Any, int] = {}  # The 2 in W2, for each layer that has arrays.
        self._shared: tuple[str, Iterator[int]] | None = None  # The `Shared` that is being bound, and a count in it.

    def bind(self, layer: Layer, given: Shape) -> BoundLayer:
        position, outer = len(self.bound_layers) + 1, self._shared
        self._shared = (layer.name, count()) if isinstance(layer, Shared) else outer
        try:
            bound = self._bind(layer, given)
        except _DoesNotFit:
            raise
        except InputError as error:
            raise _DoesNotFit(f"Layer {position}, {layer}, does not fit its input of shape {given}. {error}") from error
        self._shared = outer
        if not (layer.kind == "group" and user_code.is_built_in(layer)):
            self.bound_layers.append(bound)
        return bound

    def _bind(self, layer: Layer, given: Shape) -> BoundLayer:
        shape, children = _as_taken(given, layer.takes), children_of(layer)
        output_shape = shape if children else tuple(np.atleast_1d(layer.output_shape(shape)).tolist())
        if max(math.prod(shape), math.prod(output_shape)) > MOST_NUMBERS:
            raise InputError(f"Its output would be {output_shape}, and the limit is {MOST_NUMBERS:,} numbers.")
        rng = stream(self.seed, "weights", len(self.parameters)) if self.saved is None else _Blank(self.saved)
        parameters, statistics = layer.initial_parameters(shape, rng), layer.initial_statistics(shape)
        number = self._number() if parameters or statistics else 0
        names = _added(self.parameters, parameters, number), _added(self.statistics, statistics, number)
        if children:
            children, output_shape = self._bind_children(layer, shape, parameters | statistics)
        return BoundLayer(layer, given, shape, output_shape, *names, children)

    def _number(self) -> int:
        place = (self._shared[0], next(self._shared[1])) if self._shared else object()
        return self._numbers.setdefault(place, len(self._numbers) + 1)

    def _bind_children(self, layer: Layer, shape: Shape, arrays: dict[str, Array]) -> tuple[dict[str, Any], Shape]:
        """Runs the container on a sample of zeros, which shows each child's input shape and its own output shape."""
        children = map_each(children_of(layer), lambda child: _Placeholder(self, child))
        X = np.zeros((1, *shape), np.float32)
        try:
            for training in (True, False) if asks_for(layer, "training") else (True,):
                scope = {
                    "X": X,
                    "training": training,
                    "random": X + 0.5,
                    "positions": np.arange(shape[0]),
                    **arrays,
                    **children,
                }
                with np.errstate(all="ignore"):
                    Y = apply(layer, "forward", scope, None)
            if user_code.is_built_in(layer) and layer.kind != "group":  # Broadcasting could hide a wrong shape.
                apply(layer, "backward", scope | {"dY": Y}, None)
        except InputError:
            raise
        except AttributeError as error:
            if not isinstance(error.obj, tuple):
                raise
            raise InputError("It calls a list of layers as if it were one. Give it Sequential(...) instead.") from error
        except ValueError as error:
            raise InputError(f"The shapes inside it do not match: {error}") from error
        return map_each(children, lambda child: child.result()), Y.shape[1:]


class _Placeholder:
    """Stands in for a container's child, and binds it when it is first called."""

    def __init__(self, binder: _Binder, layer: Layer) -> None:
        self.binder, self.layer = binder, layer
        self.bound: BoundLayer | None = None

    def forward(self, X: Array) -> Array:
        self.bound = self.bound or self.binder.bind(self.layer, X.shape[1:])
        if X.shape[1:] != self.bound.given_shape:
            raise InputError(f"It calls {self.layer} on both {self.bound.given_shape} and {X.shape[1:]}.")
        self.X, self.Y = X, np.zeros((len(X), *self.bound.output_shape), np.float32)
        return self.Y

    def backward(self, dY: Array) -> Array:
        if dY.shape != self.Y.shape:
            raise InputError(f"The layers inside it give the shape {self.Y.shape[1:]}.")
        return self.X

    def result(self) -> BoundLayer:
        if self.bound is None:
            raise InputError(f"Its forward never calls {self.layer}.")
        return self.bound


def _added(arrays: dict[str, Array], own: Mapping[str, Array], number: int) -> dict[str, str]:
    """Adds a layer's arrays under numbered names, unless a `Shared` layer has done so. Gives those names."""
    names = {name: f"{name}_{number}" if name[-1].isdigit() else f"{name}{number}" for name in own}
    for name, value in own.items():
        if np.shape(shared := arrays.setdefault(names[name], value)) != np.shape(value):
            raise InputError(f"It shares {names[name]}, whose shape is {np.shape(shared)} and not {np.shape(value)}.")
    return names
