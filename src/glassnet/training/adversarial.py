"""Adversarial training: each batch is first attacked, with the network as it is at that step."""

from collections.abc import Iterable, Iterator

from glassnet.nn.network import Network
from glassnet.nn.running.workspace import Batch
from glassnet.nn.sensitivity import InputGradient
from glassnet.perturb.attacks import PGD, Climber
from glassnet.seeds import stream
from glassnet.training.recipe import Recipe

RAMP = 0.3  # ε grows from 0 over this share of the run. At full strength from the start, a network may never learn.


def attacked(drawn: Iterable[Batch], network: Network, recipe: Recipe, start: int, total: int) -> Iterator[Batch]:
    gradient, first_key = InputGradient(network), int(stream(recipe.seed, "adversary").integers(2**47))
    climbers: dict[int, Climber] = {}
    for step, (source, indices, targets, weights) in enumerate(drawn, start):
        size = len(indices)
        if size not in climbers:
            climbers[size] = Climber(gradient, size, source)
        climber = climbers[size]
        attack = PGD(recipe.adversarial * min(1, (step + 1) / (RAMP * total)), recipe.adversarial_steps)
        climber.climb(attack, source, indices, targets, first_key + step, stops=False)  # type: ignore[arg-type]
        yield Batch(climber.images, range(size), targets, weights)
