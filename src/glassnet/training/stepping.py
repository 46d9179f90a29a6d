"""What a recipe's steps descend, and with which settings: the ordinary loss, or the worst case's within bounds."""

from typing import Any

from glassnet.compute import Rows
from glassnet.nn import inference
from glassnet.nn.bounds_training import BoundsTrainState, settle_on_bounds
from glassnet.nn.network import Network
from glassnet.nn.schedules import SCHEDULES, fading, ramp
from glassnet.nn.train_state import NumericalTrainState, TrainState
from glassnet.perturb.attacker import reach_of
from glassnet.training.recipe import Recipe


class Stepping:
    """For a run of `total` steps on the samples in `source`. `done` is always a number of steps."""

    state_class: Any = TrainState

    def __init__(self, recipe: Recipe, total: int, source: Rows) -> None:
        self.recipe, self.total, self.source = recipe, total, source

    def new_state(self, network: Network) -> TrainState:
        recipe = self.recipe
        return self.state_class(network, recipe.optimizer, recipe.seed, recipe.freeze, recipe.precision)

    def rate_factor(self, done: int) -> float:
        factor, warmup = SCHEDULES[self.recipe.schedule](done / self.total), self.recipe.warmup
        return min(1, (done + 1) / warmup) * factor if warmup else factor

    def hyperparameters(self, done: int) -> dict[str, float]:
        found = {"clip": self.recipe.clip} if self.recipe.clip else {}
        if self.recipe.l1:
            found["l1"] = self.recipe.l1 * (1 if self.recipe.schedule == "constant" else fading(done / self.total))
        return found

    def settle(self, network: Network, done: int) -> None:
        """Measures the running statistics as these steps see them."""
        inference.settle(network, self.source)


class NumericalStepping(Stepping):
    state_class = NumericalTrainState


class SteppingOnBounds(Stepping):
    state_class = BoundsTrainState

    def _reach(self, done: int) -> dict[str, float]:
        return reach_of(self.recipe.certified * ramp((done + 1) / self.total), self.source)

    def hyperparameters(self, done: int) -> dict[str, float]:
        return super().hyperparameters(done) | self._reach(done)

    def settle(self, network: Network, done: int) -> None:
        settle_on_bounds(network, self.source, self._reach(done))


def stepping_for(recipe: Recipe, total: int, source: Rows) -> Stepping:
    kind = SteppingOnBounds if recipe.certified else NumericalStepping if recipe.gradients == "numerical" else Stepping
    return kind(recipe, total, source)
