"""The compiled training step. An estimator holds only plain arrays, which are copied in and out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array, Expression, Program, Rows
from glassnet.interop.dense import dense_layers
from glassnet.nn.descent import Descent
from glassnet.nn.layer import Layer
from glassnet.nn.losses import BinaryCrossEntropy, Loss, row_sum
from glassnet.nn.network import Network
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.parameters import Parameters
from glassnet.nn.running import questions
from glassnet.nn.running.sweeps import sweep
from glassnet.nn.running.workspace import Batch, Workspace
from glassnet.sklearn.rules import SETTINGS
from glassnet.sklearn.samples import total_weight


class Design(NamedTuple):
    """All that shapes the compiled step. `widths` runs from the inputs to the outputs."""

    widths: tuple[int, ...]
    activation: Layer
    dropout: float
    loss: Loss
    dtype: np.dtype
    is_very_sparse: bool


class _PenalisedWorkspace(Workspace):
    """Its mean loss includes ½ · penalty · ΣW²."""

    def __init__(self, network: Network, batch: Batch, penalty: Array, moments: int) -> None:
        super().__init__(network, batch, training=True, moments=moments)
        self._penalty = self.program.wrap(penalty)

    @property
    def is_right(self) -> Expression:
        if isinstance(self.loss, BinaryCrossEntropy):
            return ((self.Z > 0) == self.T).min(axis=-1, keepdims=True)
        return super().is_right

    def means(self) -> Array:
        means = super().means()
        loss = means[:1]
        for W in self.chain.arrays.values():
            if W.ndim > 1:
                squares = self.program.computed(row_sum(W**2).sum(axis=0))
                self.program.store([loss], [self.program.wrap(loss) + 0.5 * self._penalty * squares])
        return means


class Engine(Descent):
    """Takes batches of up to `rows` samples. A smaller one is filled up with samples that weigh nothing."""

    def __init__(self, design: Design, rule: type[Optimizer], rows: int) -> None:
        layers = dense_layers(design.widths[1:], design.activation, design.dropout)
        super().__init__(self._network(design, layers), rule(lr=1.0))
        self.settings = {name: Program(design.dtype).buffer(()) for name in SETTINGS}
        self.alpha = 0.0
        self._places = np.arange(rows)

    def _network(self, design: Design, layers: list[Layer]) -> Network:
        return Network(layers, design.widths[0], design.loss, dtype=design.dtype)

    def _forward(self, batch: Batch) -> Workspace:
        return _PenalisedWorkspace(self.network, batch, self.settings["penalty"], len(self.moments))

    def step(self, batch: Batch, lr: float) -> list[float]:
        total = total_weight(batch)
        self.settings["penalty"][...] = self.alpha / total if total else 0
        return super().step(self._as_taken(batch), lr)

    def _as_taken(self, batch: Batch) -> Batch:
        if len(batch.indices) == len(self._places):
            return batch
        weights = np.zeros(len(self._places))
        weights[: len(batch.indices)] = 1 if batch.weights is None else batch.weights
        indices = np.asarray(batch.indices).take(self._places, mode="clip")  # The last sample is repeated.
        targets = np.asarray(batch.targets).take(self._places, axis=0, mode="clip")
        return Batch(batch.source, indices, targets, weights)

    def seed_dropout(self, key: int) -> None:
        self._first_key = key

    def logits(self, source: Rows) -> Array:
        return sweep(self.network, questions.output(-1), source)[0][0]

    def release(self) -> None:
        """Lets go of the caller's data."""
        for workspace, _ in self._workspaces.values():
            workspace.loader.release()


def copy_in(parameters: Parameters, arrays: Sequence[Array]) -> None:
    parameters.update(dict(zip(parameters, arrays, strict=True)))


def copy_out(parameters: Parameters) -> list[Array]:
    """W1, b1, W2, b2 and so on."""
    return [array.copy() for array in parameters.values()]
