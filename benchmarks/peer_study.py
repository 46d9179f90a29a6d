"""The noise study in JAX: `python peer_study.py WAY` prints the mean accuracies as JSON.

It is given every advantage: a process for each core, a quick approximate noise sampler, one noisy test set
for all models, no files, and with `vmap` the three repeats of a level trained as one. `shared` goes further than
glassnet does, and gives those repeats the same noisy images and batches, so that their first layers are one product.
"""

import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from cases import Case, load

TRAIN_LEVELS, TEST_LEVELS, REPEATS, STEPS = range(0, 26, 5), range(26), 3, 4000
WAYS = ("scan", "vmap", "shared")


def noisy(images, percent, rng):
    """Each image takes one of a few thousand random sets of pixels, turned by a random offset."""
    count, result = percent * 784 // 100, images.copy()
    sets = rng.random((2048, 784), np.float32).argpartition(count, axis=1)[:, :count].astype(np.int32)
    places = sets[rng.integers(2048, size=len(images))] + rng.integers(784, size=(len(images), 1), dtype=np.int32)
    places %= 784
    places += np.arange(0, images.size, 784, dtype=np.int32)[:, None]
    result.ravel()[places] = rng.integers(256, size=places.shape, dtype=np.uint8)
    return result


def work(way, core, levels):
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[core]])  # XLA sizes its pool by this.
    import jax
    import jax.numpy as jnp
    import optax

    def logits(weights, x):
        W1, b1, W2, b2 = weights
        return jax.nn.relu((x * jnp.float32(1 / 255)) @ W1 + b1) @ W2 + b2

    def train(weights, images, labels, batches):
        def step(weights, chosen):
            def loss(weights):
                z = logits(weights, images[chosen])
                return optax.softmax_cross_entropy_with_integer_labels(z, labels[chosen]).mean()

            return jax.tree.map(lambda w, g: w - 0.1 * g, weights, jax.grad(loss)(weights)), None

        return jax.lax.scan(step, weights, batches)[0]

    one, own, shared = map(jax.jit, (train, jax.vmap(train, (0, 0, None, 0)), jax.vmap(train, (0, None, None, None))))
    (images, labels), (test_images, test_labels) = load(Case(())), load(Case(()), "t10k")
    rng, trained = np.random.default_rng(core), []
    for level in levels:
        shapes = ((784, 100), (100,), (100, 10), (10,))
        weights = [0.1 * (len(shape) - 1) * rng.standard_normal((REPEATS, *shape), np.float32) for shape in shapes]
        batches = rng.integers(60_000, size=(REPEATS, STEPS, 100), dtype=np.int32)
        copies = [noisy(images, level, rng) for _ in range(1 if way == "shared" else REPEATS)]
        if way == "shared":
            trained.append(shared(weights, copies[0], labels, batches[0]))
        elif way == "vmap":
            trained.append(own(weights, np.stack(copies), labels, batches))
        else:
            each = [one([w[r] for w in weights], copies[r], labels, batches[r]) for r in range(REPEATS)]
            trained.append(jax.tree.map(lambda *parts: jnp.stack(parts), *each))
    everyone = jax.tree.map(lambda *parts: jnp.concatenate(parts), *trained)
    score = jax.jit(lambda weights, x: (jax.vmap(logits, (0, None))(weights, x).argmax(-1) == test_labels).mean(-1))
    found = [score(everyone, noisy(test_images, level, np.random.default_rng(level))) for level in TEST_LEVELS]
    return np.array(found).T.reshape(len(levels), REPEATS, -1).mean(axis=1).tolist()


if __name__ == "__main__":
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parts = [part.tolist() for part in np.array_split(TRAIN_LEVELS, min(cores, len(TRAIN_LEVELS)))]
    with ProcessPoolExecutor(len(parts), multiprocessing.get_context("spawn")) as pool:
        rows = pool.map(work, [sys.argv[1]] * len(parts), range(len(parts)), parts)
        print(json.dumps({"accuracy": [row for part in rows for row in part]}))
