"""Early stopping: when to give up, and which parameters to go back to."""

import math
from dataclasses import dataclass

from glassnet.compute import NamedArrays


@dataclass
class EarlyStopping:
    """Remembers the parameters with the lowest validation loss, and gives up after `patience` scorings without one."""

    patience: int
    best: NamedArrays
    best_loss: float = math.inf
    best_step: int = 0
    waited: int = 0

    def should_stop(self, step: int) -> bool:
        return self.waited >= self.patience

    def observe(self, step: int, loss: float, parameters: NamedArrays) -> None:
        self.waited += 1
        if loss < self.best_loss:
            self.best.vector[:] = parameters.vector
            self.best_loss, self.best_step, self.waited = loss, step, 0


@dataclass
class GrowingPatience(EarlyStopping):
    """Its `patience` is in steps, and grows by half of those that the best parameters took. It is at least `least`."""

    least: int = 0

    def should_stop(self, step: int) -> bool:
        return self.waited > 0 and step - self.best_step > max(self.least, self.patience + self.best_step / 2)
