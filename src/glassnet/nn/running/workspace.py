"""The buffers and the compiled program for batches of one size."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glassnet.compute import Array, Expression, Program, RowLoader, Rows, Sharing
from glassnet.nn.backpropagation import Chain
from glassnet.nn.running.visits import apply_equation

if TYPE_CHECKING:
    from glassnet.nn.network import Network


UPDATE_WORK = 10  # Updating a parameter, or one of its moments, takes about as long as this many samples' work with it.


class Batch(NamedTuple):
    """Some rows of a stored array, with their targets (class numbers or rows) and, if unequal, their weights."""

    source: Rows
    indices: Array | range
    targets: Array | None = None
    weights: Array | None = None

    @property
    def form(self) -> tuple:
        """Batches of one form can share a workspace."""
        return len(self.indices), self.source.values.dtype, self.targets is not None and self.targets.ndim


class Workspace:
    """Starts as the forward pass. Whatever is asked of it before it first runs is added to its program."""

    def __init__(
        self, network: "Network", batch: Batch, training: bool, sweeping: bool = False, moments: int = 0
    ) -> None:
        self.loss, self.parameter_names = network.loss_function, list(network.parameters)
        self.size = n = len(batch.indices)
        updated = network.parameters.count * (1 + moments) if training else 0
        work = n * network.multiply_adds + UPDATE_WORK * updated
        self.program = program = Program(network.dtype, Sharing.for_work(work, not training, network.image_numbers))
        # For one sample, skipping zeros saves less than it then costs to look for a NaN in what was skipped.
        program.skips_zeros = n > 1 or not sweeping
        self.key = np.zeros(1, np.int64)
        self.chain = Chain(
            program, network.links, {**network.parameters, **network.statistics}, self.key if training else None
        )
        self.loader = RowLoader(program, n, network.links[0].input_shape, batch.source.values.dtype, watch=sweeping)
        self.outputs = self.chain.forward(self.loader.value)
        self.Z = self.outputs[-1].reshape(n, -1)
        self._classes = program.wrap(np.arange(network.output_size))
        self._has_labels = batch.targets is None or batch.targets.ndim == 1
        targets = program.buffer((n, 1) if self._has_labels else self.Z.shape)
        self._targets = targets[:, 0] if self._has_labels else targets
        self._given = program.wrap(targets)
        self._shares = program.buffer((n, 1))  # Each sample's share in the batch's mean.
        self._shares[:] = 1 / n
        self._weighted = False

    @cached_property
    def T(self) -> Expression:
        return self._classes == self._given if self._has_labels else self._given

    @cached_property
    def losses(self) -> Expression:
        return apply_equation(self.program, self.loss, "forward", {"Z": self.Z, "T": self.T}, (self.size, 1))

    @cached_property
    def dZ(self) -> Expression:
        """The gradient of the batch's mean loss. This is where the division by n comes in."""
        each = apply_equation(self.program, self.loss, "backward", {"Z": self.Z, "T": self.T}, self.Z.shape)
        return self.program.computed(each * self._shares)

    @property
    def is_right(self) -> Expression:
        return self.argmax(self.Z) == (self._given if self._has_labels else self.argmax(self.T))

    def argmax(self, A: Expression) -> Expression:
        return np.where(A.max(axis=-1, keepdims=True) == A, self._classes, np.inf).min(axis=-1, keepdims=True)

    def means(self) -> Array:
        """The buffer that will hold the batch's mean loss and accuracy."""
        each = self.program.buffer((self.size, 2))
        self.program.store([each[:, :1], each[:, 1:]], [self.losses * self._shares, self.is_right * self._shares])
        return self.program.array(self.program.wrap(each).sum(axis=0))

    def answers(self, values: Iterable[Any]) -> list[Array]:
        """The buffers that will hold these values. No others may then be read."""
        answers = [self.program.array(self.program.wrap(value)) for value in values]
        self.program.keep_only([*answers, self.loader.peaks])
        return answers

    def run(self, batch: Batch) -> None:
        self.loader.choose(batch.source, batch.indices)
        if batch.targets is not None:
            self._targets[: len(batch.indices)] = batch.targets
        if batch.weights is not None or self._weighted:
            self._weighted = batch.weights is not None
            weights = np.ones(self.size) if batch.weights is None else batch.weights
            self._shares[:, 0] = weights / (weights.sum() or 1)
        self.program.run()
