"""Attacks that move an image by at most ε, in whichever direction makes the true class least likely."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import ClassVar

import numpy as np

from glassnet.checks import check_choice, check_count, check_number
from glassnet.compute import Array, Rows, thread_count
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.network import Network
from glassnet.perturb.attacker import NORMS, Attacker
from glassnet.perturb.gradient_search import apgd, pgd
from glassnet.perturb.square_search import square
from glassnet.seeds import stream

Stage = Callable[[Attacker, int], None]  # A search, which is given a batch and a key for its random numbers.

MOST_ROWS_PER_THREAD = 96
RIVALS, QUERIES = 9, 5000  # AutoAttack's, as in its paper.
QUERIES_PER_STAGE = 100


def check_epsilon(epsilon: float, norm: str = "linf") -> None:
    check_number("epsilon", epsilon)
    if epsilon > 1 and norm == "linf":
        raise InputError(f"epsilon is a fraction of the pixel range, from 0 to 1, such as 0.1, not {epsilon}.")


@dataclass(frozen=True)
class Attack:
    """ε is measured with the pixels' range as 1, and images stay within that range.

    In the norm "linf", each pixel may move by ε. In "l2", the root of the sum of all the squared moves is at most ε.
    """

    epsilon: float
    norm: str = field(default="linf", kw_only=True)

    is_long: ClassVar[bool] = False  # Then it pays to compile for smaller batches, as the images fall.

    def __post_init__(self) -> None:
        check_choice("norm", self.norm, NORMS)
        check_epsilon(self.epsilon, self.norm)

    def stages(self, classes: int) -> list[Stage]:
        """Each stage attacks only the images that the earlier ones left rightly classified."""
        raise NotImplementedError


class FGSM(Attack):
    """One step of ε along the gradient's sign, or in L2 along the gradient (Goodfellow and others, 2015)."""

    def stages(self, classes: int) -> list[Stage]:
        return [lambda attacker, key: pgd(attacker, None, 1, self.epsilon)]


@dataclass(frozen=True)
class PGD(Attack):
    """Small steps from random starts, always within ε of the image (Madry and others, 2018).

    The step size is 2.5 ε / steps unless it is given: enough to cross the whole ball.
    """

    steps: int = 40
    restarts: int = 1
    step_size: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("The attack's steps", self.steps)
        check_count("restarts", self.restarts)
        check_number("step_size", self.step_size or 0)

    def search(self, attacker: Attacker, key: int) -> None:
        pgd(attacker, key, self.steps, self.step_size or 2.5 * self.epsilon / self.steps)

    def stages(self, classes: int) -> list[Stage]:
        return [self.search] * self.restarts


class AutoAttack(Attack):
    """APGD on cross-entropy, APGD towards each of nine other classes, and Square (Croce and Hein, 2020).

    It has nothing to tune. The paper's fourth attack, FAB, is left out.
    """

    is_long = True

    def stages(self, classes: int) -> list[Stage]:
        targeted = [partial(apgd, rival=rival) for rival in range(min(RIVALS, classes - 1))]
        starts = range(0, QUERIES, QUERIES_PER_STAGE)
        return [apgd, *targeted, *(partial(square, queries=range(at, at + QUERIES_PER_STAGE)) for at in starts)]


ATTACKS: dict[str, type[Attack]] = {"fgsm": FGSM, "pgd": PGD, "auto": AutoAttack}


def adversarial_images(network: Network, attack: Attack, source: Rows, true: Array, seed: int, transfer: bool) -> Array:
    """Flat, scaled adversarial images. One that is classified wrongly as it is stays as it is.

    For `transfer` to another model, every image goes the whole way, as one that barely fools this model fools no other.
    """
    result = np.multiply(source.values.reshape(len(source), -1), source.scale, dtype=np.float32)
    remaining = np.arange(len(source))
    if not transfer:
        (_, predicted) = inference.predict(network, inference.losses_and_classes, source, true).results
        remaining = remaining[predicted[:, 0] == true]
    most = min(len(source), thread_count() * min(MOST_ROWS_PER_THREAD, network.rows_per_thread))
    attacker_for, rng = cache(partial(Attacker, network, attack.norm, not transfer)), stream(seed, "attack")
    stages = attack.stages(network.output_size) if attack.epsilon else []
    for number, stage in enumerate(stages, 1):
        key, is_standing = int(rng.integers(2**47)), np.zeros(len(source), bool)
        for chosen, padded in _batches(remaining, most, attack.is_long):
            attacker = attacker_for(len(padded))
            attacker.load(source, padded, true[padded], attack.epsilon)
            if number > 1:
                attacker.images["adversarial"] = result[padded]
            stage(attacker, key)
            result[chosen] = attacker.images["adversarial"][: len(chosen)]
            if number < len(stages):
                is_standing[chosen] = attacker.still_right()[: len(chosen)]
        remaining = np.flatnonzero(is_standing)
    return result


def _batches(indices: Array, most: int, may_shrink: bool) -> Iterator[tuple[Array, Array]]:
    """Each batch, and the same filled up to one of a few sizes, as every size needs its own program."""
    for start in range(0, len(indices), most):
        chosen, size = indices[start : start + most], most
        while may_shrink and size // 2 >= max(4, len(chosen)):
            size //= 2
        yield chosen, np.resize(chosen, size)
