"""One sample's forward and backward pass, with every layer's values and a gradient check for any one weight."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.responses import network_inputs
from glassnet.analysis.signals import some_gradients
from glassnet.compute import Array, Samples
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.backpropagation import apply
from glassnet.nn.losses import one_hot
from glassnet.nn.network import Network

EPSILON = 1e-5  # The step of a finite difference.


class LayerValues(NamedTuple):
    """One layer's input and output, and the loss's gradient for each."""

    X: Array
    Y: Array
    dY: Array
    dX: Array


class WeightCheck(NamedTuple):
    value: float
    backpropagated: float
    loss_below: float  # With the weight lower by `EPSILON`,
    loss_above: float  # and higher.

    @property
    def finite_difference(self) -> float:
        return (self.loss_above - self.loss_below) / (2 * EPSILON)


def _as_batch(label: Any) -> Array:
    """One sample's label, or its row of labels, as a batch of one."""
    return np.reshape(label, (1, -1) if np.size(label) > 1 else 1)


def _layer_values(network: Network, samples: Samples, key: None) -> list[Array]:
    """The loss and the prediction, then every layer's X, then every layer's Y, dY and dX."""
    forward = inference.Pass(network, samples, wanted=["X"])
    forward.backward()
    prediction = apply(network.loss_function, "prediction", {"Z": forward.Z}, forward.Z.shape)
    return [
        forward.mean_loss(),
        prediction,
        *(each for name in LayerValues._fields for each in forward.at_layers(name)),
    ]


class Trace:
    """`passages` has one for each of `network.bound_layers`, as in prediction: the last call's, if there are several.

    It works on a float64 copy, so the model never changes.
    """

    def __init__(self, model: Model, sample: Any, label: Any) -> None:
        self.network = network = model.network.copy(np.float64)
        self._X, self._T = network_inputs(model, sample).astype(float), model.targets(_as_batch(label))
        if len(self._X) != 1:
            raise InputError(f"A trace follows one sample at a time, not {len(self._X):,}.")
        self.loss, (self.prediction,), *arrays = inference.run(network, _layer_values, network.batch(self._X, self._T))
        count = len(network.bound_layers)
        self.passages = [LayerValues(*(batch[0] for batch in arrays[position::count])) for position in range(count)]
        self.targets = one_hot(self._T, self.passages[-1].Y.reshape(1, -1))[0]  # One for each output.
        self._gradients: dict[str, Array] = {}
        self._losses: dict[tuple[str, tuple[int, ...], float], float] = {}

    @cached_property
    def gradients(self) -> dict[str, Array]:
        return self.network.gradients(self._X, self._T)

    def gradient(self, name: str) -> Array:
        """One of the `gradients`, without the memory for all the others."""
        if name not in self._gradients:
            (self._gradients[name],) = some_gradients(self.network, self._X, self._T, (name,))
        return self._gradients[name]

    def _loss_now(self) -> float:
        """The weights were checked at the start. In a large network, that takes longer than a pass."""
        return inference.run_unchecked(self.network, inference.mean_loss, self.network.batch(self._X, self._T))[0]

    def loss_with(self, name: str, index: tuple[int, ...], value: float) -> float:
        """The loss if this one weight had another value."""
        if (name, index, value) not in self._losses:
            weights = self.network.parameters[name]
            before, weights[index] = weights[index], value
            try:
                self._losses[name, index, value] = self._loss_now()
            finally:
                weights[index] = before
        return self._losses[name, index, value]

    def check(self, name: str, index: tuple[int, ...]) -> WeightCheck:
        """One weight's gradient, by backpropagation and by finite differences."""
        value = float(self.network.parameters[name][index])
        below, above = (self.loss_with(name, index, value + change) for change in (-EPSILON, EPSILON))
        return WeightCheck(value, float(self.gradient(name)[index]), below, above)

    def loss_after_step(self, lr: float) -> float:
        """The loss once every parameter has taken a step of gradient descent on this sample."""
        parameters = self.network.parameters
        before = parameters.vector.copy()
        try:
            parameters.update({name: parameters[name] - lr * slope for name, slope in self.gradients.items()})
            return self._loss_now()
        finally:
            parameters.vector[:] = before
