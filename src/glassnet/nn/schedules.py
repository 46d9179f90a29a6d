"""Schedules: the factor on the learning rate, as a function of the share of training that is done, from 0 to 1."""

import math
from collections.abc import Callable

Schedule = Callable[[float], float]


def constant(done: float) -> float:
    return 1.0


def step(done: float) -> float:
    """A tenth from half-way, and a hundredth from three quarters."""
    return 0.1 ** ((done >= 0.5) + (done >= 0.75))


def linear(done: float) -> float:
    """A straight fall from 1 to 0."""
    return 1 - done


def cosine(done: float) -> float:
    """Half a cosine wave, from 1 down to 0."""
    return (1 + math.cos(math.pi * done)) / 2


def one_cycle(done: float) -> float:
    """A straight rise from 1/25 to 1 in the first fifth, then a straight fall to 0."""
    return 0.04 + 0.96 * done / 0.2 if done < 0.2 else (1 - done) / 0.8


def fading(done: float) -> float:
    """For the L1 penalty. As it fades, the network lets in ever weaker patterns, and early stopping can choose."""
    return (1 - done) ** 4


def ramp(done: float) -> float:
    """For ε: a straight rise from 0 over the first 30%. At full strength from the start, a network may never learn."""
    return min(1, done / 0.3)


SCHEDULES: dict[str, Schedule] = {
    "constant": constant,
    "step": step,
    "linear": linear,
    "cosine": cosine,
    "one-cycle": one_cycle,
}
