"""The test set under the Stress view's sliders. Each stage is kept, so a slider redoes only those after it."""

import re
from functools import lru_cache
from typing import NamedTuple

from glassnet.data.split import Split
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.perturb.attacks import FGSM, PGD, Attack
from glassnet.perturb.battery import BATTERY, PixelNoise
from glassnet.perturb.corruptions import Noise

CORRUPTIONS = {re.sub(r"\B([A-Z])", r" \1", each.__name__).lower(): each for each in BATTERY if each is not PixelNoise}
LEVELS = {"noise": range(0, 101, 10), "severity": range(6), "epsilon": range(0, 81, 10)}
PGD_STEPS, PGD_SAMPLES = 10, 1000


class StressLevels(NamedTuple):
    """The sliders' settings, in the order in which they are applied."""

    corruption: str = "blur"
    severity: int = 0
    noise: int = 0
    attack: str = "fgsm"
    epsilon: int = 0  # In 255ths of the pixels' range.

    @classmethod
    def of(cls, query: Query) -> "StressLevels":
        severity, noise, epsilon = (query.whole(key, 0, LEVELS[key][-1], 0) for key in ("severity", "noise", "epsilon"))
        corruption = query.choice("corruption", CORRUPTIONS, "blur")
        return cls(corruption, severity, noise, query.choice("attack", ("fgsm", "pgd"), "fgsm"), epsilon)

    def only(self, slider: str, level: int) -> "StressLevels":
        """With this slider at this level, and the others at 0."""
        if slider == "epsilon":
            return StressLevels(attack=self.attack, epsilon=level)
        return StressLevels(self.corruption, severity=level) if slider == "severity" else StressLevels(noise=level)

    @property
    def adversary(self) -> Attack:
        return PGD(self.epsilon / 255, PGD_STEPS) if self.attack == "pgd" else FGSM(self.epsilon / 255)


def scores(contexts: list[RunContext], levels: StressLevels) -> tuple[list[float], int]:
    """Each one's score, as `evaluate` gives it, and the number of samples."""
    test = _damaged(contexts[0], levels.corruption if levels.severity else "", levels.severity, levels.noise)
    if levels.attack == "pgd":
        test = test.some(PGD_SAMPLES)
    return [_score(context, test, levels) for context in contexts], len(test)


def _score(context: RunContext, test: Split, levels: StressLevels) -> float:
    result = context.model.evaluate(test, under=levels.adversary if levels.epsilon else None)
    return result.scores[result.measure]


@lru_cache(maxsize=10)
def _corrupted(context: RunContext, corruption: str, severity: int) -> Split:
    return context.model.stressed(context.test, CORRUPTIONS[corruption](severity))


@lru_cache(maxsize=2)
def _damaged(context: RunContext, corruption: str, severity: int, noise: int) -> Split:
    test = _corrupted(context, corruption, severity) if severity else context.test
    return context.model.stressed(test, Noise(noise)) if noise else test
