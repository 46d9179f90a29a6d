"""The training loop: take a batch, find the gradient, update the weights, repeat."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from glassnet.compute import Batch
from glassnet.errors import DivergedError
from glassnet.nn.train_state import TrainState


class Step(NamedTuple):
    """An update has been made. The loss and accuracy are its batch's, from just before it."""

    number: int
    lr: float
    loss: float
    accuracy: float


def diverged(step: int, what: str, lr: float) -> DivergedError:
    return DivergedError(f"Training diverged: at step {step:,}, {what}. Lower --lr, which is {lr:g}.")


def training_loop(
    state: TrainState,
    batches: Iterable[Batch],
    factor: Callable[[int], float],
    hyperparameters: Callable[[int], dict[str, float]] = lambda done: {},
) -> Iterator[Step]:
    """From the number of steps done, `factor` gives the factor on the rate, and `hyperparameters` such as `clip`."""
    for batch in batches:
        lr = state.optimizer.lr * factor(state.steps)
        loss, accuracy = state.step(batch, lr, **hyperparameters(state.steps))
        if not math.isfinite(loss):
            raise diverged(state.steps, "the loss is not finite", state.optimizer.lr)
        yield Step(state.steps, lr, loss, accuracy)
