"""Stress: two runs side by side, under noise, a corruption and an attack."""

from typing import Any

import numpy as np

from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.lab import pictures, twins
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.sample import chosen
from glassnet.lab.session import LabSession
from glassnet.lab.stress_tests import CORRUPTIONS, LEVELS, StressLevels, scores
from glassnet.perturb.compatibility import corrupt
from glassnet.perturb.corruptions import Noise


def pair(session: LabSession, query: Query) -> dict[str, Any]:
    return twins.pairing(session, session.number(query), is_asked_for=query.flag("train"))


def _contexts(session: LabSession, query: Query) -> list[RunContext]:
    if "other" not in query:
        return [session.context(query)]
    contexts = [session.context(query), session.context(query, "other")]
    if not twins.are_comparable(*contexts):
        raise InputError("Only runs on the same data can stand side by side.")
    return contexts


def score(session: LabSession, query: Query) -> dict[str, Any]:
    found, count = scores(_contexts(session, query), StressLevels.of(query))
    return {"scores": found, "count": count}


def curve(session: LabSession, query: Query) -> dict[str, Any]:
    """The scores all along one slider, with the others at 0. That also readies what the slider will ask for."""
    contexts, levels, slider = _contexts(session, query), StressLevels.of(query), query.choice("slider", LEVELS)
    by_level = [scores(contexts, levels.only(slider, level))[0] for level in LEVELS[slider]]
    return {"levels": list(LEVELS[slider]), "scores": np.transpose(by_level)}


def sample(session: LabSession, query: Query) -> dict[str, Any]:
    """The page's own sample, as each run gets it. An attack pushes it away from its label, or else from the answer."""
    contexts, levels = _contexts(session, query), StressLevels.of(query)
    model = contexts[0].model
    inputs, label = chosen(contexts[0], query)
    split = Split(inputs, model.predict(inputs) if label is None else [label])
    if levels.severity:
        split = model.stressed(split, CORRUPTIONS[levels.corruption](levels.severity))
    if levels.noise:
        donors = contexts[0].test.inputs  # A table's noise is cells from other rows.
        split = Split(corrupt(Noise(levels.noise), split.inputs, model.encoder, 0, "test", donors), split.labels)
    found = []
    for each in contexts:
        seen = each.model.stressed(split, levels.adversary, transfer=True) if levels.epsilon else split
        found.append({"picture": pictures.samples(each, seen.inputs)} | pictures.answer(each, seen.inputs))
    return {"runs": found, "label": contexts[0].label_texts(split.labels)[0]}
