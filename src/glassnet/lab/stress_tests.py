"""The test set under the Stress view's sliders. Each stage is kept, so a slider redoes only those after it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from glassnet.data.split import Split
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.perturb.attacks import FGSM, PGD, Attack
from glassnet.perturb.battery import BATTERY, PixelNoise
from glassnet.perturb.compatibility import corrupt
from glassnet.perturb.corruptions import BLOCK, Noise


def corruption_name(kind: type) -> str:
    return re.sub(r"\B([A-Z])", r" \1", kind.__name__).lower()


CORRUPTIONS = {corruption_name(each): each for each in BATTERY if each is not PixelNoise}
LEVELS: dict[str, Sequence[float]] = {
    "noise": range(0, 101, 10),
    "severity": range(6),
    "epsilon": (0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3),
}
PGD_STEPS, PGD_SAMPLES = 10, 1000


class StressLevels(NamedTuple):
    """The sliders' settings, in the order in which they are applied."""

    corruption: str = "blur"
    severity: int = 0
    noise: int = 0
    attack: str = "fgsm"
    epsilon: float = 0  # A share of the pixels' range.

    @classmethod
    def of(cls, query: Query) -> "StressLevels":
        severity, noise = query.whole("severity", 0, 5, 0), query.whole("noise", 0, 100, 0)
        epsilon = query.number("epsilon", 0, 1, 0)
        corruption = query.choice("corruption", CORRUPTIONS, "blur")
        return cls(corruption, severity, noise, query.choice("attack", ("fgsm", "pgd"), "fgsm"), epsilon)

    def only(self, slider: str, level: Any) -> "StressLevels":
        """With this slider at this level, and the others at 0."""
        if slider == "epsilon":
            return StressLevels(attack=self.attack, epsilon=level)
        return StressLevels(self.corruption, severity=level) if slider == "severity" else StressLevels(noise=level)

    @property
    def adversary(self) -> Attack:
        return PGD(self.epsilon, PGD_STEPS) if self.attack == "pgd" else FGSM(self.epsilon)


def scores(contexts: list[RunContext], levels: StressLevels, test: Split) -> tuple[list[float], int]:
    """Each one's score, as `evaluate` gives it, and the number of samples."""
    corruption = levels.corruption if levels.severity else ""
    test = _damaged(contexts[0], test, corruption, levels.severity, levels.noise)
    if levels.attack == "pgd":
        test = test.some(PGD_SAMPLES)
    return [_score(context, test, levels) for context in contexts], len(test)


def _score(context: RunContext, test: Split, levels: StressLevels) -> float:
    result = context.whole.evaluate(test, under=levels.adversary if levels.epsilon else None)
    return result.scores[result.measure]


def damaged_sample(context: RunContext, inputs: Any, position: int, levels: StressLevels) -> Any:
    """One sample, corrupted as the scores corrupt the one at this position. The random draws depend on that."""
    donors = context.test_subset.inputs if context.has_test else inputs  # A table's noise is cells from other rows.
    position %= len(donors)
    if levels.severity:
        context.encoder.require_pixels(levels.corruption)
        corruption, (block, place) = CORRUPTIONS[levels.corruption](levels.severity), divmod(position, BLOCK)
        black, white = context.encoder.pixel_range
        inputs = corruption.from_block(block, _copies(inputs, place + 1), white, 0, "test", black)[-1:]
    if levels.noise:
        inputs = corrupt(Noise(levels.noise), _copies(inputs, position + 1), context.encoder, 0, "test", donors)[-1:]
    return inputs


def _copies(sample: Any, count: int) -> Any:
    return sample[np.zeros(count, np.intp)]


def _corrupted(context: RunContext, test: Split, corruption: str, severity: int) -> Split:
    return context.whole.stressed(test, CORRUPTIONS[corruption](severity))


_corrupted_subset = lru_cache(maxsize=10)(_corrupted)  # A whole test set may be too large to keep ten copies of.


@lru_cache(maxsize=2)
def _damaged(context: RunContext, test: Split, corruption: str, severity: int, noise: int) -> Split:
    if severity:
        test = (_corrupted_subset if test is context.test_subset else _corrupted)(context, test, corruption, severity)
    return context.whole.stressed(test, Noise(noise)) if noise else test
