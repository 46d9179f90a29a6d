"""Units: what each one looks for, what the model does without it, and how each layer arranges the test set."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from glassnet.analysis.ablation import ablated, votes
from glassnet.analysis.excitement import class_means, top_samples
from glassnet.analysis.layer_map import layer_map
from glassnet.analysis.responses import dead_units
from glassnet.analysis.units import unit_layers, weighted_layers
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.lab import pictures
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.tasks.classification import class_numbers

PAGE = 100
TOP, AVERAGED, MAPPED, PROBED = 16, 30, 1500, 5000


@lru_cache(maxsize=8)
def _responses(context: RunContext, name: str) -> tuple[Split, list[Array], Array | None]:
    """Some test samples, those of them that excite each unit most, and each unit's mean for each class."""
    model, position, probes = context.model, context.hidden[name].output_position, context.test.some(PROBED)
    means = class_means(model, probes, position) if model.task.has_classes else None
    return probes, top_samples(model, probes.inputs, position, AVERAGED), means


@lru_cache(maxsize=8)
def _dead(context: RunContext, name: str) -> Array:
    probes, _, _ = _responses(context, name)
    return dead_units(context.model, probes.inputs, context.hidden[name].output_position)


def _sees_inputs(context: RunContext, name: str) -> bool:
    return any(layer.sees_inputs for layer in unit_layers(context.model.network) if layer.weights == name)


def _weights(context: RunContext, name: str, query: Query) -> Array:
    """With `learnt`, less their random start, which a model remembers for its first layer."""
    model = context.model
    return model.parameters[name] - (model.start.get(name, 0) if query.flag("learnt") else 0)


def page(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    name = query.choice("layer", context.hidden)
    weights, (probes, tops, _) = _weights(context, name, query), _responses(context, name)
    first = PAGE * query.whole("page", 0, (len(tops) - 1) // PAGE, 0)
    tops = tops[first : first + PAGE]
    shows_weights = weights.ndim == 4 or _sees_inputs(context, name) or not context.has_images
    if shows_weights:
        picture = pictures.weight_tiles(context, weights[..., first : first + PAGE], _sees_inputs(context, name))
    else:  # Weights on other units are no picture.
        means = [probes.inputs[top].sum(axis=0, dtype=float) / max(1, len(top)) for top in tops]
        picture = pictures.samples(context, np.array(means))
    is_dead = _dead(context, name)[first : first + PAGE]
    strengths = np.square(weights.reshape(-1, weights.shape[-1])[:, first : first + PAGE]).sum(axis=0)
    strongest = first + np.where(is_dead, 0, strengths).argmax()
    return {"first": first, "size": PAGE, "picture": picture, "dead": is_dead, "strongest": strongest}


def one(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    model, name = context.model, query.choice("layer", context.hidden)
    probes, tops, means = _responses(context, name)
    unit = query.whole("unit", 0, len(tops) - 1)
    weights, top = _weights(context, name, query)[..., unit], tops[unit]
    if _sees_inputs(context, name) and context.has_images:
        found: dict[str, Any] = {"weights": pictures.weight_tiles(context, weights[:, None], True)}
    elif _sees_inputs(context, name):
        found = {"weights": pictures.bars(weights, context.input_names, most=12)}
    else:
        found = {"weights": pictures.numbers(weights)}
    found["isDead"] = bool(_dead(context, name)[unit])
    if means is not None:
        found["means"] = pictures.bars(means[:, unit], context.classes, most=12)
    if len(top):
        with suppress(InputError):  # A unit that cannot be switched off has no votes.
            added = model.task.output_scales * votes(model, probes.inputs[top], name, unit)
            found["votes"] = pictures.bars(added, context.output_names, most=12)
        best = probes[top[: TOP if context.has_images else TOP // 3]]
        found |= {"top": pictures.samples(context, best.inputs), "labels": context.label_texts(best.labels)}
    return found


@lru_cache(maxsize=4)
def _whole_score(context: RunContext) -> float:
    return float(context.model.evaluate(context.test).sample_scores.mean())


def score(session: LabSession, query: Query) -> dict[str, Any]:
    context, given = session.context(query), query.part("off")
    counts = {name: context.model.parameters[name].shape[-1] for name in context.hidden}
    off = {name: given.wholes(name, 0, count - 1, count) for name, count in counts.items() if name in given}
    model = ablated(context.model, off, query.number("prune", 0, 100, 0) / 100)
    weights = [model.parameters[name] for name in {layer.weights for layer in weighted_layers(model.network)}]
    return pictures.outcome(context, model.evaluate(context.test)) | {
        "whole": _whole_score(context),
        "weights": sum(each.size for each in weights),
        "left": sum(int(np.count_nonzero(each)) for each in weights),
    }


@lru_cache(maxsize=16)
def _map(context: RunContext, position: int) -> dict[str, Any]:
    model, some = context.model, context.test.some(MAPPED)
    places = layer_map(model, some.inputs, None if position < 0 else position).round(3)
    if not model.task.has_classes:  # Coloured by the rank of the first label, from −1 to 1.
        first = some.labels.reshape(len(some), -1)[:, 0]
        values, groups = np.unique(first, return_inverse=True)
        return {"places": places, "ranks": np.linspace(-1, 1, len(values))[groups].round(2)}
    true = class_numbers(some.labels, model.classes)
    named = np.unique(true)[: pictures.MOST_CLASSES]
    centres = [{"class": each, "place": np.median(places[true == each], axis=0)} for each in named]
    return {"places": places, "classes": true, "centres": centres}


def flat_map(session: LabSession, query: Query) -> dict[str, Any]:
    """For the layer at `position`, or with −1 for the inputs."""
    context = session.context(query)
    return _map(context, query.whole("position", -1, len(context.model.network.bound_layers) - 1))
