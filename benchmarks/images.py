"""What augmentation adds to a `cnn` step, and how scoring's memory grows with the number of images."""

import time
import tracemalloc
from itertools import islice

import numpy as np

import harness

CHANGES = {
    "none": {},
    "shift": {"shift": 2},
    "shift, rotation, scale, shear, elastic": {"shift": 2, "rotation": 10, "scale": 0.1, "shear": 0.1, "elastic": 1},
}
STEPS = 20


def augmentation(gn, mnist):
    recipe = gn.load_recipe("cnn").with_keys({"epochs": 3, "eval_every": 0})
    trainers = {name: iter(gn.Trainer(recipe.with_keys(keys), mnist)) for name, keys in CHANGES.items()}

    def step_time(name):
        began = time.perf_counter()
        list(islice(trainers[name], STEPS))
        return (time.perf_counter() - began) / STEPS * 1e6

    rounds = np.array([[step_time(name) for name in CHANGES] for _ in range(100)])
    harness.print_header("augmentation", "µs per `cnn` step", "added")
    for name, times in zip(CHANGES, rounds.T, strict=True):
        print(f"| {name} | {np.median(times):,.0f} | {np.median(times / rounds[:, 0]) - 1:.0%} |")


def scoring_memory(gn, mnist):
    model = gn.fit("cnn", mnist, steps=1, eval_every=0)
    harness.print_header("images scored by `cnn`", "peak MB allocated", "of which the result")
    for count in (6_000, 60_000):
        fresh, split = gn.Model(model.network.copy(), model.classes, model.scaling), mnist.train[:count]
        tracemalloc.start()
        result = fresh.evaluate(split)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {count:,} | {peak / 1e6:.1f} | {(result.true.nbytes + result.predicted.nbytes) / 1e6:.1f} |")


if __name__ == "__main__":
    harness.prepare_environment()
    import glassnet

    data = glassnet.load_dataset()
    augmentation(glassnet, data)
    print()
    scoring_memory(glassnet, data)
