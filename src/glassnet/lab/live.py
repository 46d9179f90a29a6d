"""A training that can be watched and steered while it goes on."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple, TypeVar

from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.errors import DivergedError, InputError
from glassnet.lab.subject import Subject
from glassnet.model.history import History
from glassnet.nn.network import Network
from glassnet.training.recipe import Recipe
from glassnet.training.run import Run
from glassnet.training.trainer import Trainer

Result = TypeVar("Result")

SPELL = 0.1  # Seconds of training between looks at the orders.
REST = 0.015  # Seconds for which a stroke gets the cores.
ENDED = ("finished", "failed")


class Snapshot(NamedTuple):
    steps: int
    weights: Array
    statistics: Array

    def put_in(self, network: Network) -> None:
        network.parameters.vector[:], network.statistics.vector[:] = self.weights, self.statistics


class Live:
    """Only its own thread touches the trainer. That takes turns at a spell of steps and at what `order` hands it.

    Its state is "ready", "running", "paused", "finished" or "failed".
    """

    def __init__(self, name: str, recipe: Recipe, dataset: Dataset) -> None:
        self.name, self.dataset, self.trainer = name, dataset, Trainer(recipe, dataset)
        self.state, self.fault = "ready", ""
        self.pace = 0  # Steps a second, or 0 for as many as it can.
        self.seconds = 0.0  # Spent on steps, without pauses or compiling.
        self.scores: dict[int, tuple[float, float]] = {}  # The test loss and score at steps where it was looked at.
        self.saved: Run | None = None
        self._steps, self._is_queued = iter(self.trainer), False
        self._rests_until = 0.0
        self._counted_to: float | None = None  # While it runs at full speed, the time between spells counts too.
        self._thread = ThreadPoolExecutor(1, "glassnet lab trainer")
        self._publish()
        self._frozen, self._mirror = self._copy(), self._copy()

    def order(self, action: Callable[[], Result]) -> Result:
        """Does this between two steps."""
        return self._thread.submit(action).result()

    # For any thread.

    @property
    def steps(self) -> int:
        return self._latest.steps

    def give_way(self) -> None:
        """Training takes every core, which makes a browser's pen lag. So it rests, but for at most half of the time."""
        if (now := time.perf_counter()) > self._rests_until + REST:
            self._rests_until = now + REST

    def subject(self) -> Subject:
        """The model as it was after the last spell."""
        if self._frozen[0] is not self._latest:
            self._frozen = self._copy()
        subject = self._frozen[1]
        subject.name, subject.recipe, subject.seconds = self.name, self.trainer.recipe, self.seconds
        return subject

    def mirror(self) -> Subject:
        """The same for one thread that needs it quickly: always one model, whose weights are written over."""
        if self._mirror[0] is not (latest := self._latest):
            latest.put_in(self._mirror[1].model.network)
            self._mirror = latest, self._mirror[1]
        return self._mirror[1]

    def _copy(self) -> tuple[Snapshot, Subject]:
        latest, model = self._latest, self.trainer.model
        network = model.network.copy()  # It may be in the middle of a step.
        latest.put_in(network)
        copy = replace(model, network=network, history=History(model.history.measure))
        return latest, Subject(self.name, copy, self.dataset, self.trainer.recipe)

    # For its own thread, through `order`.

    def resume(self) -> None:
        if self.state not in ENDED:
            self.state = "running"
            self._queue_spell()

    def pause(self) -> None:
        if self.state not in ENDED:
            self.state, self._counted_to = "paused", None

    def step(self) -> None:
        self.pause()
        if self.state == "paused":
            self._advance(most=1)

    def stop(self) -> None:
        """The lab's rate follows no schedule, so a shorter recipe takes the very same steps."""
        if self.state not in ENDED:
            if self.steps:
                self.trainer.recipe = self.trainer.recipe.with_keys({"steps": self.steps})
            self._advance(most=0)

    def change(self, **keys: float) -> None:
        if self.state in ENDED:
            raise InputError("This training has ended. Start a new one.")
        self.trainer.change(**keys)

    def _queue_spell(self) -> None:
        if self.state == "running" and not self._is_queued:
            self._is_queued = True
            self._thread.submit(self._spell)

    def _spell(self) -> None:
        self._is_queued = False
        if self.state != "running":
            return
        began = time.perf_counter()
        self._advance(most=round(self.pace * SPELL) or self.trainer.total_steps)
        if self.pace:
            time.sleep(max(0, began + SPELL - time.perf_counter()))
        self._queue_spell()

    def _advance(self, most: int) -> None:
        """Takes up to `most` steps. With 0, it ends the training here."""
        trainer = self.trainer
        try:
            if most and self._take_steps(most):
                trainer.check_parameters()
                self._publish()
            else:
                trainer.seconds = self.seconds
                trainer.finish()
                self._publish()
                self.state = "finished"
        except Exception as error:  # On this thread, nobody else would hear of it.
            self._latest.put_in(trainer.model.network)
            said = error.args[0] if isinstance(error, DivergedError | InputError) else repr(error)
            self.state, self.fault = "failed", said.replace("--lr", "the rate")

    def _take_steps(self, most: int) -> bool:
        """Whether there are more to take."""
        state, began = self.trainer.state, time.perf_counter()
        last, goes_on = state.steps + most, False
        for step in self._steps:
            if step.number == 1:
                began = time.perf_counter()  # It compiled.
            if (now := time.perf_counter()) < self._rests_until:
                time.sleep(self._rests_until - now)
            if step.number == last or now > began + SPELL:
                goes_on = step.number < self.trainer.total_steps
                break
        now = time.perf_counter()
        self.seconds += now - (self._counted_to or began)
        self._counted_to = now if self.state == "running" and not self.pace else None
        return goes_on

    def _publish(self) -> None:
        steps, network = self.trainer.state.steps, self.trainer.model.network
        self._latest = Snapshot(steps, network.parameters.vector.copy(), network.statistics.vector.copy())
