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
from glassnet.lab.stress_tests import LEVELS, StressLevels, damaged_sample, scores
from glassnet.lab.view import View


def pair(session: LabSession, query: Query) -> dict[str, Any]:
    return twins.pairing(session, session.number(query), query.flag("train"), query.text("chosen", 10_000))


def _contexts(session: LabSession, query: Query) -> list[RunContext]:
    if "other" not in query:
        return [session.context(query)]
    contexts = [session.context(query), session.context(query, "other")]
    if not twins.are_comparable(*contexts):
        raise InputError("Only runs on the same data can stand side by side.")
    return contexts


def score(session: LabSession, query: Query) -> dict[str, Any]:
    contexts = _contexts(session, query)
    found, count = scores(contexts, StressLevels.of(query), contexts[0].test_subset)
    return {"scores": found, "count": count}


def whole_score(session: LabSession, query: Query) -> dict[str, Any]:
    contexts, levels = _contexts(session, query), StressLevels.of(query)
    if levels.attack == "pgd":  # It is too slow for that.
        return score(session, query)
    found, count = scores(contexts, levels, contexts[0].test)
    return {"scores": found, "count": count}


def curve(session: LabSession, query: Query) -> dict[str, Any]:
    """The scores all along one slider, with the others at 0. That also readies what the slider will ask for."""
    contexts, levels, slider = _contexts(session, query), StressLevels.of(query), query.choice("slider", LEVELS)
    by_level = [scores(contexts, levels.only(slider, level), contexts[0].test_subset)[0] for level in LEVELS[slider]]
    return {"levels": list(LEVELS[slider]), "scores": np.transpose(by_level)}


def sample(session: LabSession, query: Query) -> dict[str, Any]:
    """The page's own sample, as each run gets it. An attack pushes it away from its label, or else from the answer."""
    contexts, levels = _contexts(session, query), StressLevels.of(query)
    context = contexts[0]
    inputs, label, number = chosen(context, query)
    damaged = damaged_sample(context, inputs, number or 0, levels)
    found = []
    for each in contexts:
        clean_answer = each.model.predict(inputs)[0]
        seen = Split(damaged, [clean_answer if number is None else label])
        if levels.epsilon:
            seen = each.whole.stressed(seen, levels.adversary, transfer=True)
        shown = {"picture": pictures.samples(each, seen.inputs), "saidBefore": each.model.answer_text(clean_answer, 5)}
        found.append(shown | pictures.answer(each, seen.inputs))
    return {"runs": found, "label": None if number is None else context.label_texts([label])[0]}


VIEW: View = View(
    "stress",
    lambda context: context.predicts_labels and context.takes_noise,
    {"sample": [pair, sample], "scores": [score], "whole scores": [whole_score], "background": [curve]},
    order=40,
)
