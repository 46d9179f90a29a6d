"""Adversarial copies of a model's inputs."""

import numpy as np

from glassnet.compute import Array, Batch, Rows, thread_count
from glassnet.nn import inference
from glassnet.nn.network import Network
from glassnet.perturb.attacks import Attack, Attacker
from glassnet.seeds import stream


def attacked(network: Network, attack: Attack, source: Rows, true: Array, seed: int, transfer: bool) -> Array:
    """Flat, scaled adversarial images. Each restart attacks only those that are still classified rightly.

    For `transfer` to another model, every image goes the whole way, as one that barely fools this model fools no other.
    """
    result = np.multiply(source.values.reshape(len(source), -1), source.scale, dtype=np.float32)
    size = min(len(source), thread_count() * min(96, network.rows_per_thread))
    attacker, rng = Attacker(network, size), stream(seed, "attack")
    remaining = np.arange(len(source))
    _, _, restarts = attack.plan()
    for number in range(max(1, restarts)):
        if number or not transfer:
            (_, predicted) = inference.predict(network, inference.losses_and_classes, Rows(result), true).results
            remaining = remaining[predicted[remaining, 0] == true[remaining]]
        for start in range(0, len(remaining), size):
            chosen = remaining[start : start + size]
            padded = np.resize(chosen, size)
            images = attacker.run(attack, Batch(source, padded, true[padded]), int(rng.integers(2**47)), not transfer)
            result[chosen] = images.values[: len(chosen)]
    return result
