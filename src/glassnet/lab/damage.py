"""The test set under the Stress view's sliders. Each stage is kept, so a slider redoes only those after it."""

import re
from functools import lru_cache
from typing import NamedTuple

from glassnet.data.split import Split
from glassnet.lab.query import Query
from glassnet.lab.subject import Subject
from glassnet.perturb.attacks import FGSM, PGD, Attack
from glassnet.perturb.battery import BATTERY, PixelNoise
from glassnet.perturb.corruptions import Noise

CORRUPTIONS = {re.sub(r"\B([A-Z])", r" \1", each.__name__).lower(): each for each in BATTERY if each is not PixelNoise}
LEVELS = {"noise": range(0, 101, 10), "severity": range(6), "epsilon": range(0, 81, 10)}
PGD_STEPS, PGD_SAMPLES = 10, 1000


class Damage(NamedTuple):
    """The sliders' settings, in the order in which they are applied."""

    corruption: str = "blur"
    severity: int = 0
    noise: int = 0
    attack: str = "fgsm"
    epsilon: int = 0  # In 255ths of the pixels' range.

    @classmethod
    def of(cls, query: Query) -> "Damage":
        severity, noise, epsilon = (query.whole(key, 0, LEVELS[key][-1], 0) for key in ("severity", "noise", "epsilon"))
        corruption = query.choice("corruption", CORRUPTIONS, "blur")
        return cls(corruption, severity, noise, query.choice("attack", ("fgsm", "pgd"), "fgsm"), epsilon)

    def only(self, slider: str, level: int) -> "Damage":
        """With this slider at this level, and the others at 0."""
        if slider == "epsilon":
            return Damage(attack=self.attack, epsilon=level)
        return Damage(self.corruption, severity=level) if slider == "severity" else Damage(noise=level)

    @property
    def adversary(self) -> Attack:
        return PGD(self.epsilon / 255, PGD_STEPS) if self.attack == "pgd" else FGSM(self.epsilon / 255)


def scores(subjects: list[Subject], damage: Damage) -> tuple[list[float], int]:
    """Each one's score, as `evaluate` gives it, and the number of samples."""
    test = _damaged(subjects[0], damage.corruption if damage.severity else "", damage.severity, damage.noise)
    if damage.attack == "pgd":
        test = test.some(PGD_SAMPLES)
    return [_score(subject, test, damage) for subject in subjects], len(test)


def _score(subject: Subject, test: Split, damage: Damage) -> float:
    result = subject.model.evaluate(test, under=damage.adversary if damage.epsilon else None)
    return result.scores[result.measure]


@lru_cache(maxsize=10)
def _corrupted(subject: Subject, corruption: str, severity: int) -> Split:
    return subject.model.stressed(subject.test, CORRUPTIONS[corruption](severity))


@lru_cache(maxsize=2)
def _damaged(subject: Subject, corruption: str, severity: int, noise: int) -> Split:
    test = _corrupted(subject, corruption, severity) if severity else subject.test
    return subject.model.stressed(test, Noise(noise)) if noise else test
