"""What to tell the user when the learning rate looks wrong."""

import numpy as np

from glassnet.analysis.rates import unusual_rate
from glassnet.model.history import History
from glassnet.nn.optimizers import Optimizer

_FEWEST_STEPS = 100


def before_training(optimizer: Optimizer) -> str | None:
    remark = unusual_rate(optimizer)
    return f"{remark}. Try --lr {type(optimizer).lr:g}." if remark else None


def after_training(optimizer: Optimizer, history: History, classes: int) -> str | None:
    losses = history["batch_loss"][1]
    if len(losses) < _FEWEST_STEPS:
        return None
    first, last = losses[0], np.mean(losses[-len(losses) // 10 :])
    if not classes:  # Regression. Always guessing the mean has the loss ½.
        has_learnt = last < 0.47
    else:  # A network that has collapsed to always guessing one class can have a lower loss than a random one.
        accuracy = np.mean(history["batch_accuracy"][1][-len(losses) // 10 :])
        has_learnt = (last < 0.9 * first and accuracy > 1.3 / classes) or accuracy > (1 + 1 / classes) / 2
    if has_learnt:
        return None
    return f"The network hardly learnt: its loss went from {first:.3g} to {last:.3g}. " + (
        before_training(optimizer)
        or f"Try a rate (--lr) ten times lower or higher than {optimizer.lr:g}, more steps, or init=he."
    )
