"""The Playground's training. Its weights depend only on its plan, its events and the step, so it can be replayed."""

import math
import re
import time
from dataclasses import replace
from typing import Any, NamedTuple

from glassnet.compute import eager
from glassnet.errors import DivergedError, InputError
from glassnet.lab import plans
from glassnet.lab.context import RunContext
from glassnet.model.history import History
from glassnet.training.recipe import Recipe
from glassnet.training.trainer import Trainer

RATE = "lr"
LARGEST_WEIGHT = 100


class Event(NamedTuple):
    """After `step` steps, the user set the rate, or the number at a flat `place` in a parameter such as W1."""

    step: int
    name: str
    place: int
    value: float


def parse_events(text: str) -> tuple[Event, ...]:
    """From text such as 300_lr_0_0.01*450_W2_3_-1.5, whose marks an address leaves as they are."""
    events = []
    for each in filter(None, text.split("*")):
        found = re.fullmatch(r"(\d{1,9})_(lr|[Wb]\d)_(\d{1,9})_(-?\d{1,9}(?:\.\d+)?(?:e-\d+)?)", each)
        if not found:
            raise InputError("The changes in this address are incomplete. Press Reset.")
        event = Event(int(found[1]), found[2], int(found[3]), float(found[4]))
        low, high = (plans.LOWEST_RATE, plans.HIGHEST_RATE) if event.name == RATE else (-LARGEST_WEIGHT, LARGEST_WEIGHT)
        if not low <= event.value <= high:
            raise InputError(f"In the Playground, {event.name} runs from {low:g} to {high:g}. Press Reset.")
        events.append(event)
    return tuple(sorted(events, key=lambda event: event.step))


class Replay:
    """A trainer that goes to whichever step is asked of it.

    Only its steps are compiled, which makes them 20 times as fast. A new network can be scored with no wait for that.
    """

    def __init__(self, plan: plans.Plan) -> None:
        self.plan, self.trainer = plan, Trainer(plan.recipe, plan.dataset)
        self.model, self.dataset = self.trainer.model, plan.dataset
        self.step, self.fault = 0, ""
        self.events: tuple[Event, ...] = ()  # Those that have happened.
        splits = {"train": self.dataset.train} | ({"test": self.dataset.test} if self.dataset.has_test else {})
        self._examples = {name: self.model.examples(split) for name, split in splits.items()}
        self._steps = iter(self.trainer)
        self._sound = 0, self.model.parameters.vector.copy()  # The latest step and weights whose loss was in bounds.
        self.losses = {0: self._losses()}  # Of each split, at the end of each epoch.

    def leads_to(self, events: tuple[Event, ...], step: int) -> bool:
        """Whether that state lies ahead, so that it need not be replayed from the start."""
        past, coming = events[: len(self.events)], events[len(self.events) :]
        can_go_on = not coming or (coming[0].step >= self.step and not self.fault)
        return self.step <= step and past == self.events and can_go_on

    def advance(self, events: tuple[Event, ...], step: int, seconds: float) -> None:
        """Towards `step`, for at most about so long."""
        deadline = time.perf_counter() + seconds
        try:
            while not self.fault:
                for event in events[len(self.events) :]:
                    if event.step > self.step:
                        break
                    self._apply(event)
                if self.step >= step or time.perf_counter() > deadline:
                    self._losses()  # Which must be finite, for the maps to be.
                    return
                self._take_step()
        except DivergedError as error:
            self.step, self.model.parameters.vector[:] = self._sound
            self.fault = error.args[0].replace("--lr", "the rate")

    def _apply(self, event: Event) -> None:
        parameters = self.model.parameters
        if event.name == RATE:
            self.trainer.change(lr=event.value)
        elif event.name in parameters and event.place < parameters[event.name].size:
            parameters[event.name].flat[event.place] = event.value
        else:
            raise InputError(f"This address edits a number of {event.name} that the network lacks. Press Reset.")
        self.events += (event,)

    def _take_step(self) -> None:
        before = self.step, self.model.parameters.vector.copy()
        self.step = next(self._steps).number
        self._sound = before
        if self.step % self.trainer.steps_per_epoch == 0:
            self.losses[self.step] = self._losses()

    def scores(self) -> dict[str, Any]:
        """The task's metrics for each split."""
        with eager():
            self.trainer.check_parameters()
            return {name: self.model.score(*examples) for name, examples in self._examples.items()}

    def _losses(self) -> list[float]:
        losses = [metrics.loss for metrics in self.scores().values()]
        if not all(map(math.isfinite, losses)):
            raise DivergedError(f"Training diverged: at step {self.step:,}, the loss is not finite. Lower the rate.")
        return losses

    @property
    def is_edited(self) -> bool:
        return any(event.name != RATE for event in self.events)

    @property
    def recipe(self) -> Recipe:
        """The one that ends here. The rate follows no schedule, so it takes the very same steps."""
        return self.trainer.recipe.with_keys({"steps": max(1, self.step), "eval_every": "epoch"})

    def context(self, name: str) -> RunContext:
        """A copy of the network as it is now, for the other views."""
        model = replace(self.model, network=self.model.network.copy(), history=History(self.model.history.measure))
        return RunContext(name, model, self.dataset, self.recipe, has_own_recipe=self.step > 0 and not self.is_edited)
