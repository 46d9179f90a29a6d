"""The input's gradient, as an attack needs it: on the prediction path, and as strong for a confident answer as any."""

from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array, Rows, compiled
from glassnet.nn.losses import Loss, log_softmax, row_sum, softmax
from glassnet.nn.network import Network
from glassnet.nn.running import questions
from glassnet.nn.running.workspace import Batch, Workspace


def _rivals(Z: Array, T: Array) -> Array:
    return np.where(T > 0, -1e30, Z)


@dataclass(frozen=True)
class Margin(Loss):
    """log Σ exp(the other classes' logits) − the true class's logit.

    Cross-entropy's gradient is this one's times 1 − Y(true class). So they point the same way, but that factor rounds
    to 0 when the network is confident, and an attack on cross-entropy would then not move at all.
    """

    @compiled
    def forward(self, Z: Array, T: Array) -> Array:
        rivals = _rivals(Z, T)
        return rivals.max(axis=-1, keepdims=True) - log_softmax(rivals).max(axis=-1, keepdims=True) - row_sum(T * Z)

    @compiled
    def backward(self, Z: Array, T: Array) -> Array:
        return softmax(_rivals(Z, T)) - T


class InputGradient:
    """A `Gradient` for attacks. It follows the network's present parameters, and changes nothing in it."""

    def __init__(self, network: Network) -> None:
        self._network = (network if network.dtype == np.float32 else network.copy(np.float32)).with_loss(Margin())
        self._workspaces: dict[int, tuple[Workspace, list[Array]]] = {}

    def __call__(self, images: Rows, targets: Array) -> tuple[Array, Array]:
        batch = Batch(images, range(len(targets)), targets)
        if len(targets) not in self._workspaces:
            workspace = Workspace(self._network, batch, training=False)
            (dX,) = questions.input_gradient(workspace)
            answers = workspace.answers([dX.reshape(len(dX), -1), 1 - workspace.is_right])
            self._workspaces[len(targets)] = workspace, answers
        workspace, (gradient, is_fooled) = self._workspaces[len(targets)]
        workspace.run(batch)
        return gradient, is_fooled
