"""Early stopping."""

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

    @property
    def should_stop(self) -> bool:
        return self.waited >= self.patience

    def observe(self, step: int, loss: float, parameters: NamedArrays) -> None:
        self.waited += 1
        if loss < self.best_loss:
            self.best.vector[:] = parameters.vector
            self.best_loss, self.best_step, self.waited = loss, step, 0
