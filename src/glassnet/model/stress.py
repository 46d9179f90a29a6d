"""Adversarial copies of a model's inputs."""

from typing import TYPE_CHECKING

import numpy as np

from glassnet.compute import Array, Rows, thread_count
from glassnet.nn.running import questions
from glassnet.nn.running.sweeps import sweep
from glassnet.nn.sensitivity import InputGradient
from glassnet.perturb.attacks import Attack, Climber
from glassnet.seeds import stream

if TYPE_CHECKING:
    from glassnet.model.model import Model


def attacked(model: "Model", attack: Attack, source: Rows, true: Array, seed: int, transfer: bool) -> Array:
    """Flat adversarial images, from 0 to 1. Each later start tries only those that are still answered rightly.

    For `transfer` to another model, every image goes the whole way, as one that barely fools this model fools no other.
    """
    result = np.multiply(source.values.reshape(len(source), -1), source.scale, dtype=np.float32)
    size = min(len(source), thread_count() * min(96, model.network.chunk_size))
    climber, rng = Climber(InputGradient(model.network), size, source), stream(seed, "attack")
    remaining = np.arange(len(source))
    _, _, restarts = attack.plan()
    for number in range(max(1, restarts)):
        if number or not transfer:
            (_, predicted), _ = sweep(model.network, questions.scores, Rows(result), true)
            remaining = remaining[predicted[remaining, 0] == true[remaining]]
        for start in range(0, len(remaining), size):
            chosen = remaining[start : start + size]
            padded = np.resize(chosen, size)
            climber.climb(attack, source, padded, true[padded], int(rng.integers(2**47)), stops=not transfer)
            result[chosen] = climber.images.values[: len(chosen)]
    return result
