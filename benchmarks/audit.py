"""How many of the labels that were changed on purpose `audit` ranks first, and its time on all of MNIST."""

import numpy as np

import glassnet as gn

import harness
from commands import GLASSNET, run

IMAGES, CHANGED, DRAWS = 10_000, 200, 5


def precision(seed):
    """The share of the first suspects, as many as were changed, that are changed ones."""
    rng, samples = np.random.default_rng(seed), gn.load_dataset("mnist").train[:IMAGES]
    changed = rng.choice(IMAGES, CHANGED, replace=False)
    labels = samples.labels.copy()
    labels[changed] = (labels[changed] + rng.integers(1, 10, CHANGED)) % 10
    found = gn.audit(gn.Dataset.from_arrays(samples.inputs, labels, test="none"))
    return np.isin(found.suspects[:CHANGED], changed).mean()


if __name__ == "__main__":
    harness.prepare_environment()
    print(f"Changed labels among the first {CHANGED}:", *(f"{precision(seed):.1%}" for seed in range(DRAWS)))
    print(f"All of MNIST: {min(run([*GLASSNET, 'audit'])[0] for _ in range(2)):.1f} s")
