"""Units: what each one looks for, what the model does without it, and how each layer arranges the test set."""

from functools import lru_cache
from typing import Any

import numpy as np

from glassnet.analysis.ablation import ablated
from glassnet.analysis.excitement import class_effects, class_means, effective_weights, top_samples, top_units
from glassnet.analysis.layer_map import layer_map
from glassnet.analysis.responses import dead_units
from glassnet.analysis.units import unit_layers, weighted_layers
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.lab import pictures
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.lab.view import View
from glassnet.report.needs import probe_inputs
from glassnet.tasks.classification import class_numbers

PAGE = 100
TOP, AVERAGED, PROBED, REBUILT = 16, 30, 5000, 6
MOST_BARS, MOST_OUTPUTS = 24, 100
GRADIENT_WORK = 10**10  # Multiply-adds, for all of a layer's effective weights.


@lru_cache(maxsize=8)
def _responses(context: RunContext, name: str) -> tuple[Split, list[Array], Array | None]:
    """Some test samples, those of them that activate each unit most, and each unit's mean for each class."""
    model, position, probes = context.model, context.hidden[name].output_position, context.test_subset.some(PROBED)
    context.prepare(probes)
    means = class_means(model, probes, position) if model.task.has_classes else None
    return probes, top_samples(model, probes.inputs, position, AVERAGED), means


@lru_cache(maxsize=8)
def _dead(context: RunContext, name: str) -> Array:
    """On the same samples as in the report."""
    model = context.model
    return dead_units(model, probe_inputs(model, context.test), context.hidden[name].output_position)


@lru_cache(maxsize=8)
def _effective_weights(context: RunContext, name: str, outputs: tuple[int, ...]) -> Array:
    """(units, outputs), in the unit of the answers."""
    model, position = context.model, context.hidden[name].output_position
    affordable = GRADIENT_WORK // (model.network.multiply_adds * len(_usual_outputs(context)))
    probes = context.test_subset.some(min(max(affordable, 4), 500))
    return model.task.output_scales[list(outputs)] * effective_weights(model, probes.inputs, position, outputs)


def _usual_outputs(context: RunContext) -> tuple[int, ...]:
    """Each takes a pass back through the network. So of ImageNet's classes, only those of the test samples count."""
    model = context.model
    if model.network.output_size <= MOST_OUTPUTS or not model.task.has_classes:
        return tuple(range(model.network.output_size))
    return tuple(class_numbers(context.test_subset.classes, model.classes)[:MOST_OUTPUTS].tolist())


def _ranked(weights: Array, dead: Array) -> Array:
    """From the unit that a class likes most, as the report finds it, to the one that it dislikes most."""
    liked, disliked = top_units(weights, len(weights), dead)
    return np.r_[liked, disliked[::-1], np.flatnonzero(dead | (weights == 0))]


def _sees_inputs(context: RunContext, name: str) -> bool:
    """A backbone's features are units, like any hidden layer's."""
    layers = [] if context.model.encoder.is_pretrained else unit_layers(context.model.network)
    return any(layer.sees_inputs for layer in layers if layer.weights == name)


def _weights(context: RunContext, name: str, query: Query) -> Array:
    """With `learnt`, less their random start, which a model remembers for its first layer."""
    model = context.model
    return model.parameters[name] - (model.start.get(name, 0) if query.flag("learnt") else 0)


def page(session: LabSession, query: Query) -> dict[str, Any]:
    """Some of a layer's units, by their numbers, or ranked by their effective weights for an `output`."""
    context = session.context(query)
    name = query.choice("layer", context.hidden)
    weights, dead = _weights(context, name, query), _dead(context, name)
    probes, tops, means = _responses(context, name)
    is_deeper = context.has_images and not _sees_inputs(context, name)
    first = PAGE * query.whole("page", 0, (len(tops) - 1) // PAGE, 0)
    if "output" in query:
        output, usual = query.whole("output", 0, len(context.output_names) - 1), _usual_outputs(context)
        outputs = usual if output in usual else (output,)
        liking = _effective_weights(context, name, outputs)[:, outputs.index(output)]
        if context.model.task.has_class_logits and means is not None and is_deeper:
            liking = class_effects(liking, means, output)
        units = _ranked(liking, dead)[first : first + PAGE]
        strongest = units[0]
    else:
        units = np.arange(len(tops))[first : first + PAGE]
        strengths = np.square(weights.reshape(-1, len(tops))[:, units]).sum(axis=0)
        strongest = units[np.where(dead[units], 0, strengths).argmax()]
    if weights.ndim == 4 or not is_deeper:
        picture = pictures.weight_tiles(context, weights[..., units], _sees_inputs(context, name))
    else:  # Weights on other units are no picture.
        images = [probes.inputs[tops[unit]].sum(axis=0, dtype=float) / max(1, len(tops[unit])) for unit in units]
        picture = pictures.samples(context, np.array(images))
    return {
        "first": first,
        "size": PAGE,
        "units": units,
        "picture": picture,
        "dead": np.flatnonzero(dead),
        "strongest": strongest,
    }


def one(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    name = query.choice("layer", context.hidden)
    probes, tops, means = _responses(context, name)
    unit = query.whole("unit", 0, len(tops) - 1)
    weights, top = _weights(context, name, query)[..., unit], tops[unit]
    if _sees_inputs(context, name) and context.has_images:
        found: dict[str, Any] = {"weights": pictures.weight_tiles(context, weights[:, None], True)}
    elif _sees_inputs(context, name):
        found = {"weights": pictures.bars(weights, context.input_names, MOST_BARS)}
    else:
        found = {"weights": pictures.numbers(weights)}
    found["isDead"] = bool(_dead(context, name)[unit])
    if means is not None:
        found["means"] = pictures.bars(means[:, unit], context.classes, most=12)
    if context.predicts_labels:
        outputs, names = _usual_outputs(context), context.output_names
        effects = _effective_weights(context, name, outputs)[unit]
        found["effects"] = pictures.bars(effects, [names[each] for each in outputs], most=12)
    if len(top):
        best = probes[top[: TOP if context.has_images else TOP // 3]]
        found |= {"top": pictures.samples(context, best.inputs), "labels": context.label_texts(best.labels)}
    return found


@lru_cache(maxsize=8)
def _trained_score(context: RunContext, test: Split) -> float:
    return float(context.model.evaluate(test).sample_scores.mean())


def score(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    return _score(context, query, context.test_subset)


def whole_score(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    return _score(context, query, context.test)


def _score(context: RunContext, query: Query, test: Split) -> dict[str, Any]:
    given = query.part("off")
    counts = {name: context.model.parameters[name].shape[-1] for name in context.hidden}
    off = {name: given.wholes(name, 0, count - 1, count) for name, count in counts.items() if name in given}
    model = ablated(context.model, off, query.number("prune", 0, 100, 0) / 100)
    weights = [model.parameters[name] for name in {layer.weights for layer in weighted_layers(model.network)}]
    found = pictures.outcome(context, model.evaluate(context.prepare(test)))
    if model.task.labels_are_inputs and context.has_images:
        images = test.inputs[:REBUILT]
        both = np.concatenate([images, model.predict(images).reshape(images.shape)])
        found |= {"kind": "images", "picture": pictures.samples(context, both)}
    return found | {
        "trained": _trained_score(context, test),
        "weights": sum(each.size for each in weights),
        "left": sum(int(np.count_nonzero(each)) for each in weights),
    }


@lru_cache(maxsize=16)
def _map(context: RunContext, position: int) -> dict[str, Any]:
    inputs = context.prepare(context.mapped).inputs
    return pictures.dots(context, layer_map(context.model, inputs, None if position < 0 else position))


def map_of(session: LabSession, query: Query) -> dict[str, Any]:
    """For the layer at `position`, or with −1 for the inputs."""
    context = session.context(query)
    return _map(context, query.whole("position", -1, len(context.model.network.bound_layers) - 1))


VIEW: View = View(
    "units",
    lambda context: context.has_test and not context.model.task.has_context,
    {"sample": [page, one], "scores": [score], "whole scores": [whole_score], "background": [map_of]},
    order=30,
)
