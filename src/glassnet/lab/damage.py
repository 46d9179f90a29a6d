"""The test set under the Stress view's sliders. Each stage is kept, so a slider redoes only those after it."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array, Rows, thread_count
from glassnet.data.split import Split
from glassnet.lab.query import Query
from glassnet.lab.subject import Subject
from glassnet.nn.running import questions
from glassnet.nn.sensitivity import InputGradient
from glassnet.perturb.attacks import FGSM, PGD, Attack
from glassnet.perturb.battery import BATTERY, PixelNoise
from glassnet.perturb.corruptions import Noise
from glassnet.perturb.suiting import check_suits

CORRUPTIONS = {re.sub(r"\B([A-Z])", r" \1", each.__name__).lower(): each for each in BATTERY if each is not PixelNoise}
LEVELS = {"noise": range(0, 101, 10), "severity": range(6), "epsilon": range(0, 81, 10)}
PGD_STEPS, PGD_SAMPLES = 10, 1000


class Damage(NamedTuple):
    """It is done in this order."""

    corruption: str = "blur"
    severity: int = 0
    noise: int = 0
    attack: str = "fgsm"
    epsilon: int = 0  # In 255ths of the pixels' range, so that bytes stay bytes.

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
    if damage.epsilon and damage.attack == "fgsm":
        return _withstanding(subject, test, damage.epsilon) / len(test)
    result = subject.model.evaluate(test, under=damage.adversary if damage.epsilon else None)
    return result.scores[result.measure]


@lru_cache(maxsize=10)
def _corrupted(subject: Subject, corruption: str, severity: int) -> Split:
    return subject.model.stressed(subject.test, CORRUPTIONS[corruption](severity))


@lru_cache(maxsize=2)
def _damaged(subject: Subject, corruption: str, severity: int, noise: int) -> Split:
    test = _corrupted(subject, corruption, severity) if severity else subject.test
    return subject.model.stressed(test, Noise(noise)) if noise else test


class Aim(NamedTuple):
    """A few flat images that are answered rightly, with the way in which FGSM moves each pixel: −1, 0 or 1."""

    images: Array
    signs: Array
    targets: Array


@lru_cache(maxsize=4)
def _aims(subject: Subject, test: Split) -> list[Aim]:
    """The direction does not depend on ε. An image that is answered wrongly stays wrong, and needs no more work."""
    model = subject.model
    check_suits(FGSM(0), model.scaling, model.sample_shape, model.is_regression)
    rows, targets = model.rows(test.inputs), model.targets(test.labels)
    gradient = questions.kept(model.network, key=(thread_count(),), most=1, make=InputGradient)
    size, aims = thread_count() * model.network.chunk_size, []
    for start in range(0, len(test), size):
        images, true = rows.values[start : start + size], targets[start : start + size]
        slopes, is_wrong = gradient(Rows(images, rows.scale), true)
        signs = (slopes > 0).view(np.int8) - (slopes < 0).view(np.int8)
        right = np.flatnonzero(is_wrong[:, 0] == 0)
        aims.append(Aim(images[right], signs[right], true[right]))
    return aims


def _withstanding(subject: Subject, test: Split, epsilon: int) -> int:
    """How many images are still answered rightly after FGSM."""
    aims, high = _aims(subject, test), subject.pixel_range[1]
    targets = np.concatenate([aim.targets for aim in aims])
    if not len(targets):
        return 0
    are_bytes = test.inputs.dtype == np.uint8 and high == 255
    number = np.int16 if are_bytes else np.float32
    moved = np.empty((len(targets), subject.model.network.input_size), np.uint8 if are_bytes else np.float32)
    start, reach = 0, number(epsilon * high / 255)
    for images, signs, _ in aims:
        moved[start : start + len(images)] = (images + reach * signs).clip(number(0), number(high))
        start += len(images)
    return int(subject.model.score(subject.model.rows(moved), targets).sample_scores.sum())
