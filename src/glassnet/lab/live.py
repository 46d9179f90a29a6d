"""A training that can be watched and steered while it goes on."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple, TypeVar

from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.errors import DivergedError, InputError
from glassnet.lab.context import RunContext
from glassnet.model.history import History
from glassnet.nn.network import Network
from glassnet.training.recipe import Recipe
from glassnet.training.run import Run
from glassnet.training.trainer import Trainer

Result = TypeVar("Result")

BLOCK_SECONDS = 0.1  # Of training, between two looks at the queue of actions.
YIELD_SECONDS = 0.015  # For which training pauses, so that a stroke of the pen gets the cores.
ENDED = ("finished", "failed")


class Snapshot(NamedTuple):
    steps: int
    weights: Array
    statistics: Array

    def put_in(self, network: Network) -> None:
        network.parameters.vector[:], network.statistics.vector[:] = self.weights, self.statistics


class LiveTraining:
    """A trainer on a thread of its own, which alternates blocks of training steps with the actions from `submit`.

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
        self._yields_until = 0.0
        self._counted_to: float | None = None  # While it runs at full speed, the time between blocks counts too.
        self._thread = ThreadPoolExecutor(1, "glassnet lab trainer")
        self._publish()
        self._frozen, self._reused = self._copy(), self._copy()

    def submit(self, action: Callable[[], Result]) -> Result:
        """Runs the action on the training thread, between two steps, and waits for its result."""
        return self._thread.submit(action).result()

    # For any thread.

    @property
    def steps(self) -> int:
        return self._latest.steps

    def yield_cores(self) -> None:
        """Training takes every core, which makes a browser's pen lag. So it pauses, for at most half of the time."""
        if (now := time.perf_counter()) > self._yields_until + YIELD_SECONDS:
            self._yields_until = now + YIELD_SECONDS

    def context(self) -> RunContext:
        """A snapshot of the model, taken after the latest block of training steps."""
        if self._frozen[0] is not self._latest:
            self._frozen = self._copy()
        context = self._frozen[1]
        context.name, context.recipe, context.seconds = self.name, self.trainer.recipe, self.seconds
        return context

    def reused_context(self) -> RunContext:
        """The same without a copy, for one thread only: each call writes the latest weights into the same model."""
        if self._reused[0] is not (latest := self._latest):
            latest.put_in(self._reused[1].model.network)
            self._reused = latest, self._reused[1]
        return self._reused[1]

    def _copy(self) -> tuple[Snapshot, RunContext]:
        latest, model = self._latest, self.trainer.model
        network = model.network.copy()  # It may be in the middle of a step.
        latest.put_in(network)
        copy = replace(model, network=network, history=History(model.history.measure))
        return latest, RunContext(self.name, copy, self.dataset, self.trainer.recipe)

    # For its own thread, through `submit`.

    def resume(self) -> None:
        if self.state not in ENDED:
            self.state = "running"
            self._queue_block()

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

    def _queue_block(self) -> None:
        if self.state == "running" and not self._is_queued:
            self._is_queued = True
            self._thread.submit(self._run_block)

    def _run_block(self) -> None:
        self._is_queued = False
        if self.state != "running":
            return
        began = time.perf_counter()
        self._advance(most=round(self.pace * BLOCK_SECONDS) or self.trainer.total_steps)
        if self.pace:
            time.sleep(max(0, began + BLOCK_SECONDS - time.perf_counter()))
        self._queue_block()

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
            if (now := time.perf_counter()) < self._yields_until:
                time.sleep(self._yields_until - now)
            if step.number == last or now > began + BLOCK_SECONDS:
                goes_on = step.number < self.trainer.total_steps
                break
        now = time.perf_counter()
        self.seconds += now - (self._counted_to or began)
        self._counted_to = now if self.state == "running" and not self.pace else None
        return goes_on

    def _publish(self) -> None:
        steps, network = self.trainer.state.steps, self.trainer.model.network
        self._latest = Snapshot(steps, network.parameters.vector.copy(), network.statistics.vector.copy())
