"""Adversarial copies of a model's inputs."""

import numpy as np

from glassnet.compute import Array, Rows, thread_count
from glassnet.nn.network import Network
from glassnet.nn.running import questions
from glassnet.nn.running.sweeps import sweep
from glassnet.nn.sensitivity import InputGradient
from glassnet.perturb.attacks import Attack, Climber
from glassnet.seeds import stream


def attacked(network: Network, attack: Attack, source: Rows, true: Array, seed: int, transfer: bool) -> Array:
    """Flat, scaled adversarial images. Each restart attacks only those that are still classified rightly.

    For `transfer` to another model, every image goes the whole way, as one that barely fools this model fools no other.
    """
    result = np.multiply(source.values.reshape(len(source), -1), source.scale, dtype=np.float32)
    size = min(len(source), thread_count() * min(96, network.chunk_size))
    climber, rng = Climber(InputGradient(network), size, source), stream(seed, "attack")
    remaining = np.arange(len(source))
    _, _, restarts = attack.plan()
    for number in range(max(1, restarts)):
        if number or not transfer:
            (_, predicted), _ = sweep(network, questions.scores, Rows(result), true)
            remaining = remaining[predicted[remaining, 0] == true[remaining]]
        for start in range(0, len(remaining), size):
            chosen = remaining[start : start + size]
            padded = np.resize(chosen, size)
            climber.climb(attack, source, padded, true[padded], int(rng.integers(2**47)), stops=not transfer)
            result[chosen] = climber.images.values[: len(chosen)]
    return result
