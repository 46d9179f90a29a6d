"""Microseconds for a steady training step. `python benchmarks/steps.py [TEXT]` runs the cases that contain TEXT."""

import sys
import time
from importlib import import_module

import numpy as np

import harness
from cases import CNN, Case, Conv, load, starting_weights

NAMES = ("glassnet", "jax", "torch", "sklearn")
ROUNDS = 9
WARM_UP_STEPS = 800  # By then Adam's moments for blank pixels are subnormal. scikit-learn is spared that.
CASES = [
    *(Case(hidden, optimizer) for hidden in [(100,), (1200,), (300, 100)] for optimizer in ("sgd", "adam")),
    Case((50,), activation="sigmoid"),
    Case((100,), data="no zeros"),
    Case((1200,), "adam", data="no zeros"),
    Case((77,), "adam", 37),
    Case((200,), "sgd", 256),
    Case((512,), "adam", 32),
    Case((333,), "sgd", 1000),
    Case((640, 250), "adam", 128),
    Case((128, 128, 128, 128), "sgd", 64),
    Case((2048,), "sgd", 50),
    Case((10,), "sgd", 8),
    CNN,
    CNN._replace(convs=(Conv(32, 3), Conv(64, 3))),
    Case((100,), "adamw", 50, "32×32×3", convs=(Conv(24, 3, 1), Conv(48, 3, 1), Conv(96, 3, 1))),
    Case((256,), "adamw", 128, "32×32×3", convs=(Conv(32, 3, 1, pool=False), Conv(32, 3, 1), Conv(64, 5, 2))),
    Case((64,), "adamw", 100, "32×32×3", convs=(Conv(32, 5, 2), Conv(32, 5, 2), Conv(64, 5, 2))),
    CNN._replace(convs=(Conv(16, 5, norm=True), Conv(32, 5, norm=True))),
    CNN._replace(convs=(Conv(32, 3, norm=True), Conv(64, 3, norm=True))),
    Case(
        (128,),
        "adamw",
        64,
        "32×32×3",
        convs=(Conv(32, 3, 1, False, True), Conv(32, 3, 1, norm=True), Conv(64, 3, 1, norm=True)),
    ),
]


class Seat:
    """A contender, in its own process."""

    @classmethod
    def take(cls, name, case, steps):
        images, labels = load(case)
        cls.contender = import_module(f"contenders.with_{name}").Contender(case, starting_weights(case), images, labels)
        rng = np.random.default_rng(1)
        cls.draw = lambda count=steps: rng.integers(len(images), size=(count, case.batch_size))
        first_losses = [cls.contender.train(cls.draw(4)) for _ in range(2)]
        if hasattr(cls.contender, "use_threads"):
            trials = [(cls.time(count, steps // 3), count) for _ in range(3) for count in {1, harness.CORES}]
            cls.contender.use_threads(min(trials)[1])
        for _ in range(max(1, WARM_UP_STEPS // steps if case.optimizer == "adam" and name != "sklearn" else 1)):
            cls.time()
        return first_losses

    @classmethod
    def time(cls, threads=None, *steps):
        if threads:
            cls.contender.use_threads(threads)
        batches, began = cls.draw(*steps), time.perf_counter()
        cls.contender.train(batches)
        return (time.perf_counter() - began) / len(batches) * 1e6


def main():
    harness.prepare_environment("jax", "torch", "scikit-learn")
    pools = harness.processes(NAMES)
    harness.print_header("µs per step", *NAMES, "lead")
    for case in CASES:
        if "".join(sys.argv[1:]) not in str(case):
            continue
        weights = sum(W.size for W, _ in starting_weights(case))
        steps = int(np.clip(4e9 / (weights * case.batch_size), 100, 1000)) if not case.convs else 12
        names = NAMES[:-1] if case.convs else NAMES
        losses = {name: pools[name].submit(Seat.take, name, case, steps).result() for name in names}
        for name, found in losses.items():
            np.testing.assert_allclose(found, losses["glassnet"], rtol=5e-3, err_msg=f"{name} disagrees on {case}")
        harness.print_row(
            case, harness.medians(lambda name: pools[name].submit(Seat.time).result(), names, ROUNDS), NAMES
        )


if __name__ == "__main__":
    main()
