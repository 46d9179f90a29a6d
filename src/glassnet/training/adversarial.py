"""Adversarial training: each batch is first attacked, with the network as it is at that step."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

from glassnet.compute import Batch
from glassnet.nn.network import Network
from glassnet.perturb.attacks import PGD, Attacker
from glassnet.seeds import stream
from glassnet.training.recipe import Recipe

RAMP = 0.3  # ε grows from 0 over this share of the run. At full strength from the start, a network may never learn.


def attacked(drawn: Iterable[Batch], network: Network, recipe: Recipe, start: int, total: int) -> Iterator[Batch]:
    first_key = int(stream(recipe.seed, "adversary").integers(2**47))
    attacker_for = cache(partial(Attacker, network))
    for step, batch in enumerate(drawn, start):
        attack = PGD(recipe.adversarial * min(1, (step + 1) / (RAMP * total)), recipe.adversarial_steps)
        images = attacker_for(len(batch.indices)).run(attack, batch, first_key + step, stops=False)
        yield batch._replace(source=images, indices=range(len(images)))
