"""Stress: two runs side by side, under noise, a corruption and an attack."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.lab import pictures
from glassnet.lab.bench import Bench
from glassnet.lab.live import ENDED, Live
from glassnet.lab.query import Query
from glassnet.lab.sample import chosen
from glassnet.lab.subject import Subject
from glassnet.perturb.attacks import FGSM, PGD
from glassnet.perturb.battery import BATTERY, PixelNoise
from glassnet.perturb.corruptions import Noise
from glassnet.perturb.suiting import corrupt

CORRUPTIONS = {re.sub(r"\B([A-Z])", r" \1", each.__name__).lower(): each for each in BATTERY if each is not PixelNoise}
TWIN_NOISE = 25
QUICK_SECONDS = 20  # A twin that takes longer is trained only when the user asks.
PGD_STEPS, PGD_SAMPLES = 10, 1000
LEVELS = {"noise": range(0, 101, 10), "severity": range(6), "epsilon": range(0, 81, 10)}


class Damage(NamedTuple):
    """It is done in this order."""

    corruption: str = "blur"
    severity: int = 0
    noise: int = 0
    attack: str = "fgsm"
    epsilon: int = 0  # In 255ths of the pixels' range, so that bytes stay bytes.

    @classmethod
    def of(cls, query: Query) -> "Damage":
        levels = {key: query.whole(key, 0, steps[-1], 0) for key, steps in LEVELS.items()}
        corruption, attack = (
            query.choice("corruption", CORRUPTIONS, "blur"),
            query.choice("attack", ("fgsm", "pgd"), "fgsm"),
        )
        return cls(corruption, levels["severity"], levels["noise"], attack, levels["epsilon"])


def pair(bench: Bench, query: Query) -> dict[str, Any]:
    """The run to set beside this one: another on the same data, or else a twin that is trained for the purpose."""
    number, subject = bench.number(query), bench.subject(query)
    peers = {key: each for key, each in bench.subjects().items() if _are_comparable(subject, each)}
    ready = [key for key in peers if key != number and bench.runs[key].state == "finished"]
    others_twins = [twin for run, twin in bench.twins.items() if run != number]
    opposites = [key for key in ready if peers[key].saw_noise != subject.saw_noise and key not in others_twins]
    other = next((key for key in opposites if bench.twins.get(key) == number), next(iter(opposites), None))
    found = {"others": ready, "other": other, "noisy": [key for key in peers if peers[key].saw_noise]}
    found["unknown"] = [key for key in peers if math.isinf(peers[key].seconds) and isinstance(bench.runs[key], Subject)]
    if other or bench.runs[number].state not in ENDED:
        return found | {"twin": None if other else "later"}
    if bench.twins.get(number) not in bench.runs:
        if subject.seconds > QUICK_SECONDS and not query.flag("train"):
            return found | {"twin": "offered"}
        bench.twins[number] = bench.add(_twin(subject))
    twin: Any = bench.runs[bench.twins[number]]
    return found | {"twin": twin.state, "done": twin.steps / twin.trainer.total_steps, "fault": twin.fault}


def _are_comparable(one: Subject, other: Subject) -> bool:
    data = [(each.dataset.checksum, each.recipe.fold, each.classes) for each in (one, other)]
    return data[0] == data[1]


def _twin(subject: Subject) -> Live:
    """The same recipe with noise, or if it had some, without."""
    rates = [{"step": each["step"], "lr": each["lr"]} for each in subject.recipe.changes if "lr" in each]
    noise, name = (0, "clean twin") if subject.saw_noise else (TWIN_NOISE, f"twin on {TWIN_NOISE}% noise")
    keys = {"noise": noise, "corruption": None, "fresh_noise": True, "changes": rates}
    keys |= {} if subject.recipe.patience else {"eval_every": 0}
    live = Live(f"{subject.name}: {name}", subject.recipe.with_keys(keys), subject.dataset)
    live.order(live.resume)
    return live


def _subjects(bench: Bench, query: Query) -> list[Subject]:
    subjects = [bench.subject(query, key) for key in ("run", "other") if key == "run" or key in query]
    if not _are_comparable(subjects[0], subjects[-1]):
        raise InputError("Only runs on the same data can stand side by side.")
    return subjects


@lru_cache(maxsize=10)
def _corrupted(subject: Subject, corruption: str, severity: int) -> Split:
    return subject.model.stressed(subject.test, CORRUPTIONS[corruption](severity))


@lru_cache(maxsize=2)
def _damaged(subject: Subject, damage: Damage) -> Split:
    test = _corrupted(subject, damage.corruption, damage.severity) if damage.severity else subject.test
    return subject.model.stressed(test, Noise(damage.noise)) if damage.noise else test


@lru_cache(maxsize=4)
def _room(subject: Subject, test: Split) -> tuple[Array, Array, Array]:
    """The images, and how far FGSM could raise and lower each pixel. Its direction does not depend on ε."""
    images, furthest = test.inputs, subject.model.stressed(test, FGSM(1.0)).inputs
    is_bytes = images.dtype == np.uint8 and subject.pixel_range[1] == 255
    images, furthest = (
        (images, furthest.round().astype(np.uint8)) if is_bytes else (images.astype(np.float32), furthest)
    )
    return images, np.maximum(furthest, images) - images, images - np.minimum(furthest, images)


def _attacked(subject: Subject, test: Split, damage: Damage) -> Split:
    if damage.attack == "pgd":
        some = test.some(PGD_SAMPLES)
        return subject.model.stressed(some, PGD(damage.epsilon / 255, PGD_STEPS)) if damage.epsilon else some
    if not damage.epsilon:
        return test
    images, up, down = _room(subject, test)
    reach = np.full(images.shape[1:], damage.epsilon * subject.pixel_range[1] / 255, images.dtype)
    moved = np.minimum(up, reach)
    moved += images
    moved -= np.minimum(down, reach)
    return Split(moved, test.labels)


def _scores(subjects: list[Subject], damage: Damage) -> dict[str, Any]:
    test = _damaged(subjects[0], damage._replace(attack="fgsm", epsilon=0))
    results = [each.model.evaluate(_attacked(each, test, damage)) for each in subjects]
    return {"scores": [each.scores[each.measure] for each in results], "count": results[0].count}


def score(bench: Bench, query: Query) -> dict[str, Any]:
    return _scores(_subjects(bench, query), Damage.of(query))


def curve(bench: Bench, query: Query) -> dict[str, Any]:
    """The scores all along one slider, with the others at 0. That also readies what the slider will ask for."""
    subjects, damage, slider = _subjects(bench, query), Damage.of(query), query.choice("slider", LEVELS)
    alone = Damage(damage.corruption, attack=damage.attack if slider == "epsilon" else "fgsm")
    scores = [_scores(subjects, alone._replace(**{slider: level}))["scores"] for level in LEVELS[slider]]  # type: ignore[arg-type]
    return {"levels": list(LEVELS[slider]), "scores": np.transpose(scores)}


def sample(bench: Bench, query: Query) -> dict[str, Any]:
    """The page's own sample, as each run gets it. An attack pushes it away from its label, or else from the answer."""
    subjects, damage = _subjects(bench, query), Damage.of(query)
    model, (inputs, label) = subjects[0].model, chosen(subjects[0], query)
    split = Split(inputs, model.predict(inputs) if label is None else [label])
    if damage.severity:
        split = model.stressed(split, CORRUPTIONS[damage.corruption](damage.severity))
    if damage.noise:
        donors = subjects[0].test.inputs  # A table's noise is cells from other rows.
        split = Split(corrupt(Noise(damage.noise), split.inputs, model.scaling, 0, "test", donors), split.labels)
    attack = PGD(damage.epsilon / 255, PGD_STEPS) if damage.attack == "pgd" else FGSM(damage.epsilon / 255)
    found = []
    for each in subjects:
        inputs = (each.model.stressed(split, attack, transfer=True) if damage.epsilon else split).inputs
        found.append({"picture": pictures.samples(each, inputs)} | pictures.answer(each, inputs))
    return {"runs": found, "label": str(split.labels[0])}
