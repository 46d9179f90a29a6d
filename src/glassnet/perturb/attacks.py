"""Attacks that move every pixel by at most ε, in whichever direction makes the true class least likely."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.checks import check_count, check_number
from glassnet.compute import Array, Program, RowLoader, Rows, Sharing
from glassnet.data.scaling import bounds_of
from glassnet.errors import InputError

# From flat, scaled images and their classes: the input's gradient, and a column that is 1 where the answer is wrong.
# Both are buffers, which each later call with as many images fills again.
Gradient = Callable[[Rows, Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Attack:
    """ε is a fraction of the pixels' range, and images stay within that range."""

    epsilon: float

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon)
        if self.epsilon > 1:
            raise InputError(f"epsilon is a fraction of the pixel range, from 0 to 1, such as 0.1, not {self.epsilon}.")

    def plan(self) -> tuple[int, float, int]:
        """The number of steps, their size, and the number of random starts. With none, it starts at the image."""
        raise NotImplementedError


class FGSM(Attack):
    """One step of ε along the gradient's sign (Goodfellow and others, 2015)."""

    def plan(self) -> tuple[int, float, int]:
        return 1, self.epsilon, 0


@dataclass(frozen=True)
class PGD(Attack):
    """Small steps from random starts, always within ε of the image (Madry and others, 2018).

    The step size is 2.5 ε / steps unless it is given: enough to cross the whole box.
    """

    steps: int = 40
    restarts: int = 1
    step_size: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("The attack's steps", self.steps)
        check_count("restarts", self.restarts)
        check_number("step_size", self.step_size or 0)

    def plan(self) -> tuple[int, float, int]:
        return self.steps, self.step_size or 2.5 * self.epsilon / self.steps, self.restarts


class Climber:
    """Projected gradient ascent on batches of one size. `self.images` holds the adversarial images, scaled."""

    def __init__(self, gradient: Gradient, count: int, source: Rows) -> None:
        width = source.values[0].size
        self._low, self._high = bounds_of(source)
        self._sharing = Sharing.for_work(100 * count * width, rows_first=True)
        self._begin = begin = Program(np.float32, self._sharing)
        self._gradient = gradient
        self._advance: Program | None = None
        self._loader = RowLoader(begin, count, (width,), source.values.dtype)
        self.images = Rows(begin.buffer((count * width,)).reshape(count, width))
        self._key = np.zeros(1, np.int64)
        self._settings = begin.buffer((4,))  # ε, the random start's radius, a step's size, and 1 to stop when wrong.
        jitter = begin.wrap(self._settings[1, ...]) * (2 * begin.uniform((count, width), self._key) - 1)
        self._clean = begin.array(self._loader.value)
        begin.store([self.images.values], [self._project(begin, self._loader.value + jitter)])

    def _project(self, program: Program, images: Any) -> Any:
        """Clips to within ε of the clean images, and to the pixels' range. A pixel outside it goes no further out."""
        clean, epsilon = program.wrap(self._clean), program.wrap(self._settings[0, ...])
        lowest = np.maximum(clean - epsilon, np.minimum(clean, self._low))
        highest = np.minimum(clean + epsilon, np.maximum(clean, self._high))
        return np.minimum(np.maximum(images, lowest), highest)

    def _step_program(self, gradient: Array, is_wrong: Array) -> Program:
        program = Program(np.float32, self._sharing)
        slope, size, stops = program.wrap(gradient), *(program.wrap(self._settings[index, ...]) for index in (2, 3))
        step = size * (1 - stops * program.wrap(is_wrong)) * (np.where(slope > 0, 1, 0) - np.where(slope < 0, 1, 0))
        program.store([self.images.values], [self._project(program, program.wrap(self.images.values) + step)])
        return program

    def climb(
        self, attack: Attack, source: Rows, indices: Array | range, targets: Array, key: int, stops: bool
    ) -> None:
        """Runs the attack from one start. With `stops`, an image stays at the first point that fools the network."""
        steps, size, starts = attack.plan()
        jitter = attack.epsilon if starts else 0
        self._key[0] = key
        span = self._high - self._low
        self._settings[:] = attack.epsilon * span, jitter * span, size * span, stops
        self._loader.choose(source, indices)
        self._begin.run()
        for _ in range(steps):
            found = self._gradient(self.images, targets)
            self._advance = self._advance or self._step_program(*found)
            self._advance.run()
