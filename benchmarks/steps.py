"""A steady training step."""

import time
from contextlib import nullcontext
from importlib import import_module

import numpy as np

import harness
from cases import CNN, Case, Conv, load, starting_weights

NAMES = ("glassnet", "jax", "torch", "sklearn")
IN_BFLOAT16 = ("jax, bfloat16", "torch, bfloat16")  # A bfloat16 row is held against both of each peer's precisions.
ROUNDS = 7
WARM_UP_STEPS = 800  # By then Adam's moments for blank pixels are subnormal. scikit-learn is spared that.
CASES = [
    *(Case(hidden, optimizer) for hidden in [(100,), (1200,), (300, 100)] for optimizer in ("sgd", "adam")),
    Case((50,), activation="sigmoid"),
    Case((100,), data="no zeros"),
    Case((1200,), "adam", data="no zeros"),
    Case((100,), data="no zeros", precision="bfloat16"),
    Case((1200,), "adam", data="no zeros", precision="bfloat16"),
    Case((256,), "adam", classes=1000, precision="bfloat16"),
    Case((77,), "adam", 37),
    Case((200,), "sgd", 256),
    Case((512,), "adam", 32),
    Case((333,), "sgd", 1000),
    Case((640, 250), "adam", 128),
    Case((128, 128, 128, 128), "sgd", 64),
    Case((2048,), "sgd", 50),
    Case((10,), "sgd", 8),
    Case((100,), "sgd", 1),
    Case((100,), "adam", 1),
    Case((100,), "adam", 1024),
    Case((7,), "adam"),
    Case((4096,), "adam"),
    Case((96,) * 7, "adam"),
    Case((256,), "adam", classes=1000),
    Case((400,), "adam", 64),
    Case((150,), "sgd", 50),
    Case((800,), "sgd", 128),
    Case((256, 128), "adam", 64),
    Case((200,), "adam", 32, "64×64×3"),
    Case((64,), "adamw", 32, "64×64×3", convs=(Conv(16, 3, 1), Conv(32, 3, 1), Conv(64, 3, 1))),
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

HEADLINES = [Case((100,)), Case((1200,), "adam"), CNN]
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


class Seat:
    """A contender, in its own process."""

    @classmethod
    def take(cls, name, case, steps, cores):
        images, labels = load(case)
        case = case if name in ("glassnet", *IN_BFLOAT16) else case._replace(precision="float32")
        module = import_module(f"contenders.with_{name.removesuffix(', bfloat16')}")
        cls.contender = module.Contender(case, starting_weights(case), images, labels)
        rng = np.random.default_rng(1)
        cls.draw = lambda count=steps: rng.integers(len(images), size=(count, case.batch_size))
        first_losses = [cls.contender.train(cls.draw(4)) for _ in range(2)]
        if hasattr(cls.contender, "use_threads"):
            trials = [(cls.time(count, steps // 3), count) for _ in range(2) for count in {1, cores}]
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


def rows(wanted):
    from glassnet.compute.target import host

    yield from _rows([case for case in CASES if case.precision in harness.precisions()], "", wanted)
    yield from _rows(HEADLINES, ", one core", wanted, cores=1)
    if host().vector_bytes > 32:
        yield from _rows(HEADLINES, ", AVX2 only", wanted, AVX2)
    yield from _rows(HEADLINES, ", one core busy", wanted, is_busy=True)


def _rows(cases, condition, wanted, environment=(), cores=None, is_busy=False):
    titles = {case: title for case in cases if wanted(title := f"Step: {case}{condition}")}
    with harness.seats(NAMES + IN_BFLOAT16, environment, cores) as call:
        for case, title in titles.items():
            weights = sum(W.size for W, _ in starting_weights(case))
            steps = int(np.clip(1e10 / (weights * case.batch_size), 30, 1000)) if not case.convs else 12
            names = NAMES[:-1] if case.convs else NAMES
            names += IN_BFLOAT16 if case.precision == "bfloat16" else ()
            with harness.busy_core() if is_busy else nullcontext():
                losses = {name: call(name, Seat.take, name, case, steps, cores or harness.CORES) for name in names}
                times = harness.medians(lambda name: call(name, Seat.time), names, ROUNDS)
            for name, found in losses.items():
                np.testing.assert_allclose(found, losses["glassnet"], rtol=5e-3, err_msg=f"{name} disagrees on {case}")
            yield harness.Row(title, "µs", times)
