"""One sample's way forward through a network and back, down to a single weight."""

from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.responses import network_inputs
from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn.running import questions
from glassnet.nn.running.workspace import Workspace

NUDGE = 1e-5


class Passage(NamedTuple):
    """What one layer got and gave, and the loss's gradient for each."""

    X: Array
    Y: Array
    dY: Array
    dX: Array


class WeightCheck(NamedTuple):
    value: float
    backpropagated: float
    loss_below: float  # With the weight lower by `NUDGE`,
    loss_above: float  # and higher.

    @property
    def finite_difference(self) -> float:
        return (self.loss_above - self.loss_below) / (2 * NUDGE)


def _slopes(workspace: Workspace) -> list[Any]:
    """The gradient for the input, and then for each layer's output."""
    return [*questions.input_gradient(workspace), *(scope["dY"] for scope in workspace.chain.scopes)]


class Trace:
    """Has a `Passage` for each layer, as in prediction. It works on a float64 copy, so the model never changes."""

    def __init__(self, model: Model, sample: Any, label: Any) -> None:
        self.network = network = model.network.copy(np.float64)
        self._X, self._T = network_inputs(model, sample).astype(float), model.targets(np.atleast_1d(label))
        if len(self._X) != 1:
            raise InputError(f"A trace follows one sample at a time, not {len(self._X):,}.")
        values = [self._X, *network.outputs(self._X)]
        slopes = questions.ask(network, _slopes, network.batch(self._X, self._T))
        self.passages = [
            Passage(
                values[position].reshape(link.input_shape),
                values[position + 1].reshape(link.output_shape),
                slopes[position + 1].reshape(link.output_shape),
                slopes[position].reshape(link.input_shape),
            )
            for position, link in enumerate(network.links)
        ]
        self.prediction = network.probabilities(self._X)[0]
        self.loss = network.loss(self._X, self._T)
        self.gradients = network.gradients(self._X, self._T)

    def loss_with(self, name: str, index: tuple[int, ...], value: float) -> float:
        """The loss if this one weight had another value."""
        weights = self.network.parameters[name]
        before, weights[index] = weights[index], value
        try:
            return self.network.loss(self._X, self._T)
        finally:
            weights[index] = before

    def check(self, name: str, index: tuple[int, ...]) -> WeightCheck:
        """One weight's gradient, by backpropagation and by finite differences."""
        value = float(self.network.parameters[name][index])
        below, above = (self.loss_with(name, index, value + nudge) for nudge in (-NUDGE, NUDGE))
        return WeightCheck(value, float(self.gradients[name][index]), below, above)

    def loss_after_step(self, lr: float) -> float:
        """The loss once every parameter has taken a step of gradient descent on this sample."""
        parameters = self.network.parameters
        before = parameters.vector.copy()
        try:
            parameters.update({name: parameters[name] - lr * slope for name, slope in self.gradients.items()})
            return self.network.loss(self._X, self._T)
        finally:
            parameters.vector[:] = before
