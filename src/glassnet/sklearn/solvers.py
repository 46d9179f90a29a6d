"""What Adam and SGD remember between calls of `partial_fit`, and their policies for the rate."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from glassnet.compute import Array
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.train_state import TrainState
from glassnet.sklearn import rules
from glassnet.sklearn.networks import Architecture, copy_in

if TYPE_CHECKING:
    from glassnet.sklearn.parameters import Parameters

SMALLEST_RATE = 1e-6


@dataclass
class Solver:
    """As in scikit-learn, it keeps the settings that the estimator had when it began."""

    rule: type[Optimizer]
    settings: dict[str, float]
    policy: str
    power_t: float
    first_rate: float
    learning_rate: float
    state: TrainState | None = None
    architecture: Architecture | None = None  # Of the state's network.

    @classmethod
    def of(cls, mlp: "Parameters") -> "Solver":
        rate = float(mlp.learning_rate_init)
        if mlp.solver == "adam":
            settings = {"m_share": 1 - mlp.beta_1, "v_share": 1 - mlp.beta_2, "epsilon": mlp.epsilon}
            settings = {name: float(value) for name, value in settings.items()}
            return cls(rules.Adam, settings, "constant", mlp.power_t, rate, rate)
        rule = rules.Nesterov if mlp.nesterovs_momentum else rules.Momentum
        return cls(rule, {"momentum": float(mlp.momentum)}, mlp.learning_rate, mlp.power_t, rate, rate)

    def rate(self, steps_done: int) -> float:
        if self.rule is not rules.Adam:
            return self.learning_rate
        t, beta_1, beta_2 = steps_done + 1, 1 - self.settings["m_share"], 1 - self.settings["v_share"]
        return self.learning_rate * math.sqrt(1 - beta_2**t) / (1 - beta_1**t)

    def end_epoch(self, samples_seen: int) -> None:
        if self.policy == "invscaling":
            self.learning_rate = self.first_rate / (samples_seen + 1) ** self.power_t

    def slow_down(self) -> bool:
        """Whether training that has stalled goes on, at a fifth of the rate."""
        if self.policy != "adaptive" or self.learning_rate <= SMALLEST_RATE:
            return False
        self.learning_rate /= 5
        return True

    def resume(self, architecture: Architecture, weights: list[Array]) -> TrainState:
        """The train state, with these weights and with the moments that earlier calls left."""
        if self.state is not None and architecture == self.architecture:
            copy_in(self.state.network.parameters, weights)
            return self.state
        state = TrainState(architecture.network(weights), self.rule(lr=1.0))
        if self.state is not None:
            state.steps = self.state.steps
            for name, moment in state.moments.items():
                moment.update(self.state.moments[name])
        self.state, self.architecture = state, architecture
        return state
