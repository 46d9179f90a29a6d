"""The studies as whole commands, the noise study against JAX scripts, and PGD against PyTorch."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import harness
from cases import CNN, Case, as_floats, load
from commands import GLASSNET, against_script, run
from peer_study import WAYS
from predictions import trained_weights

STUDY = [*GLASSNET, "study", "noise", "--no-report", "--json"]
PEER = [sys.executable, str(Path(__file__).resolve().with_name("peer_study.py"))]
ROUNDS = 3
IMAGES, STEPS, EPSILON = 2000, 20, 0.05


def noise_study():
    commands = {"glassnet": STUDY} | {f"JAX, {way}": [*PEER, way] for way in WAYS}
    run([*STUDY, "--repeats", "1", "--set", "steps=2"])  # Fills the compile cache.
    tables = {}

    def measure(name):
        seconds, _, printed = run(commands[name])
        tables[name] = json.loads(printed.splitlines()[-1])["accuracy"]
        return seconds

    times = harness.medians(measure, list(commands), ROUNDS)
    for table in tables.values():
        np.testing.assert_allclose(np.array(table)[2:], np.array(tables["glassnet"])[2:], atol=0.025)
    return times


def with_glassnet(case, weights, images, labels):
    from contenders.with_glassnet import network

    import glassnet as gn
    from glassnet.data.scaling import Scaling

    model = gn.Model(network(case, weights), np.arange(10), Scaling(255.0, is_pixels=True))
    return [lambda: model.evaluate(images, labels, under=gn.PGD(EPSILON, STEPS)).accuracy]


def with_torch(case, weights, images, labels):
    import torch
    from contenders.with_torch import network

    module = network(case, weights).eval().requires_grad_(False)
    clean, true = torch.from_numpy(as_floats(images)), torch.from_numpy(labels)
    clean = clean.permute(0, 3, 1, 2) if case.convs else clean

    def right(x, t):
        low, high = (x - EPSILON).clamp_(min=0), (x + EPSILON).clamp_(max=1)
        x = torch.empty_like(x).uniform_(-EPSILON, EPSILON).add_(x).clamp_(low, high)
        for _ in range(STEPS):
            loss = torch.nn.functional.cross_entropy(module(x.requires_grad_()), t, reduction="sum")
            (slope,) = torch.autograd.grad(loss, x)
            x = x.detach().add_(slope.sign_(), alpha=2.5 * EPSILON / STEPS).clamp_(low, high)
        return (module(x).argmax(1) == t).sum().item()

    return [
        lambda size=size: sum(map(right, clean.split(size), true.split(size))) / len(true)
        for size in (100, 500, IMAGES)
    ]


class Seat:
    @classmethod
    def take(cls, name, case, weights):
        images, labels = (each[:IMAGES] for each in load(case, "t10k"))
        cls.attack = min(globals()[f"with_{name}"](case, weights, images, labels), key=lambda way: cls.time(way))
        return cls.attack()

    @classmethod
    def time(cls, way=None):
        began = time.perf_counter()
        (way or cls.attack)()
        return (time.perf_counter() - began) * 1e3


def attack(case):
    names = ("glassnet", "torch")
    with harness.seats(names) as call:
        weights = call("glassnet", trained_weights, case)
        np.testing.assert_allclose(*(call(name, Seat.take, name, case, weights) for name in names), atol=0.02)
        return harness.medians(lambda name: call(name, Seat.time), names, 5)


def rows(wanted):
    if wanted(title := "`study noise`"):
        yield harness.Row(title, "s", noise_study())
    for name in ("width", "robustness"):
        if wanted(title := f"`study {name} --repeats 1`"):
            flags = ["study", name, "--repeats", "1", "--no-report"]
            yield harness.Row(title, "s", *against_script(flags, {"`--jobs 1`": [*GLASSNET, *flags, "--jobs", "1"]}, 1))
    for recipe, case in (("relu-100", Case((100,))), ("cnn", CNN)):
        if wanted(title := f"PGD: {recipe}, {STEPS} steps on {IMAGES:,} images"):
            yield harness.Row(title, "ms", attack(case))
