"""Stress: two runs side by side, under noise, a corruption and an attack."""

from typing import Any

import numpy as np

from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.lab import pictures, twins
from glassnet.lab.bench import Bench
from glassnet.lab.damage import CORRUPTIONS, LEVELS, Damage, scores
from glassnet.lab.query import Query
from glassnet.lab.sample import chosen
from glassnet.lab.subject import Subject
from glassnet.perturb.compatibility import corrupt
from glassnet.perturb.corruptions import Noise


def pair(bench: Bench, query: Query) -> dict[str, Any]:
    return twins.pairing(bench, bench.number(query), is_asked_for=query.flag("train"))


def _subjects(bench: Bench, query: Query) -> list[Subject]:
    if "other" not in query:
        return [bench.subject(query)]
    subjects = [bench.subject(query), bench.subject(query, "other")]
    if not twins.are_comparable(*subjects):
        raise InputError("Only runs on the same data can stand side by side.")
    return subjects


def score(bench: Bench, query: Query) -> dict[str, Any]:
    found, count = scores(_subjects(bench, query), Damage.of(query))
    return {"scores": found, "count": count}


def curve(bench: Bench, query: Query) -> dict[str, Any]:
    """The scores all along one slider, with the others at 0. That also readies what the slider will ask for."""
    subjects, damage, slider = _subjects(bench, query), Damage.of(query), query.choice("slider", LEVELS)
    by_level = [scores(subjects, damage.only(slider, level))[0] for level in LEVELS[slider]]
    return {"levels": list(LEVELS[slider]), "scores": np.transpose(by_level)}


def sample(bench: Bench, query: Query) -> dict[str, Any]:
    """The page's own sample, as each run gets it. An attack pushes it away from its label, or else from the answer."""
    subjects, damage = _subjects(bench, query), Damage.of(query)
    model = subjects[0].model
    inputs, label = chosen(subjects[0], query)
    split = Split(inputs, model.predict(inputs) if label is None else [label])
    if damage.severity:
        split = model.stressed(split, CORRUPTIONS[damage.corruption](damage.severity))
    if damage.noise:
        donors = subjects[0].test.inputs  # A table's noise is cells from other rows.
        split = Split(corrupt(Noise(damage.noise), split.inputs, model.encoder, 0, "test", donors), split.labels)
    found = []
    for each in subjects:
        seen = each.model.stressed(split, damage.adversary, transfer=True) if damage.epsilon else split
        found.append({"picture": pictures.samples(each, seen.inputs)} | pictures.answer(each, seen.inputs))
    return {"runs": found, "label": subjects[0].label_texts(split.labels)[0]}
