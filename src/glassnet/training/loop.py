"""The training loop: take a batch, find the gradient, update the weights, repeat."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from glassnet.errors import DivergedError
from glassnet.nn.descent import Descent
from glassnet.nn.running.workspace import Batch


class Step(NamedTuple):
    """An update has been made. The loss and accuracy are its batch's, from just before it."""

    number: int
    lr: float
    loss: float
    accuracy: float


def diverged(step: int, what: str, lr: float) -> DivergedError:
    return DivergedError(f"Training diverged: at step {step:,}, {what}. Lower --lr, which is {lr:g}.")


def descend(descent: Descent, batches: Iterable[Batch], factor: Callable[[int], float]) -> Iterator[Step]:
    """`factor` gives the schedule's factor on the rate, from the number of steps done."""
    for batch in batches:
        lr = descent.optimizer.lr * factor(descent.steps)
        loss, accuracy = descent.step(batch, lr)
        if not math.isfinite(loss):
            raise diverged(descent.steps, "the loss is not finite", descent.optimizer.lr)
        yield Step(descent.steps, lr, loss, accuracy)
