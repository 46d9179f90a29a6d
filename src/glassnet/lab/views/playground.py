"""Playground: a tiny network on points in a plane, with its boundary and each unit's map."""

import base64
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from glassnet.analysis.boundary import answer_map, grid, unit_maps
from glassnet.analysis.units import weighted_layers
from glassnet.compute import Array, eager
from glassnet.data import toys
from glassnet.data.dataset import Dataset
from glassnet.data.loading import load_dataset
from glassnet.data.toys import EDGE, Toy, feature_table
from glassnet.lab import pictures, plans
from glassnet.lab.query import Query
from glassnet.lab.replay import LARGEST_WEIGHT, Replay, parse_events
from glassnet.lab.session import LabSession
from glassnet.lab.view import View
from glassnet.model.model import Model

ACTIVATIONS = ("tanh", "relu", "sigmoid", "leaky-relu", "gelu", "identity")
RATES = {"sgd": 0.03, "momentum": 0.01, "rmsprop": 0.01, "adam": 0.01}  # For networks and batches as small as these.
PENALTIES = {"l1": "l1", "l2": "weight_decay"}  # Their recipe keys.
MOST_LAYERS, MOST_UNITS, MOST_POINTS, MOST_REPLAYS = 6, 12, 2000, 8
BOUNDARY_SIDE, UNIT_SIDE, CURVE_POINTS = 128, 40, 150
FRAME_SECONDS = 0.03  # Of training, before the page gets a picture.

# Only a cache, with the latest used last: a page's query says all that decides its network.
_replays: WeakKeyDictionary[LabSession, list[Replay]] = WeakKeyDictionary()


def options(session: LabSession, query: Query) -> dict[str, Any]:
    """What the page offers."""
    features = feature_table(grid(-EDGE, EDGE, UNIT_SIDE), list(toys.FEATURES))
    return {
        "sets": {name: _points(Toy(name, count=160, noise=0, test=0)) for name in (*toys.NAMES, toys.BLANK)},
        "features": {name: _map(features.column(name)) for name in features.names},
        "activations": ACTIVATIONS,
        "rates": RATES,
        "most": {
            "layers": MOST_LAYERS,
            "units": MOST_UNITS,
            "classes": toys.MOST_CLASSES,
            "added": toys.MOST_ADDED,
            "steps": plans.MOST_STEPS,
            "weight": LARGEST_WEIGHT,
        },
    }


def frame(session: LabSession, query: Query) -> dict[str, Any]:
    """The network at the `step` asked for, or as near to it as one frame's time allows."""
    toy = _toy(query)
    found = {"source": str(toy), "points": _points(toy)}
    if len(np.unique(toy.points.labels)) < 2:
        return found
    replay = _advanced(session, query, FRAME_SECONDS)
    model, scores = replay.model, replay.scores()
    with eager():  # Each click makes a new shape, and compiling for it would take longer than NumPy does.
        return found | {
            "step": replay.step,
            "stepsPerEpoch": replay.trainer.steps_per_epoch,
            "fault": replay.fault,
            "measure": {"name": model.task.measure.name, "isShare": model.task.measure.is_share},
            "scores": {name: {"loss": each.loss, "score": each.scores[each.measure]} for name, each in scores.items()},
            "curves": _curves(replay, [each.loss for each in scores.values()]),
            "boundary": _boundary(model, toy),
            "inputs": toy.columns,
            "outputs": model.task.output_names,
            "layers": _layers(model, toy),
            "command": _command(replay),
        }


def follow(session: LabSession, query: Query) -> dict[str, Any]:
    """Adds the network, as it is at that step, to the lab's runs."""
    replay = _advanced(session, query, seconds=np.inf)
    return {"id": session.add(replay.context(session.unused_name(f"{_toy(query).name} at step {replay.step}")))}


def _toy(query: Query) -> Toy:
    usual = Toy(query.choice("data", (*toys.NAMES, toys.BLANK), "circles"))
    numbers: dict[str, Any] = {}
    for key, (low, high) in toys.LIMITS.items():
        high = MOST_POINTS if key == "count" else high
        numbers[key] = query.whole("dataSeed" if key == "seed" else key, low, high, getattr(usual, key))
    features = query.text("features", 100) or usual.features
    return Toy(usual.name, **numbers, features=features, added=query.text("added", 5 * toys.MOST_ADDED))


@lru_cache(MOST_REPLAYS)
def _dataset(source: str) -> Dataset:
    return load_dataset(source)


def _plan(query: Query) -> plans.Plan:
    activation, optimizer = query.choice("activation", ACTIVATIONS, "tanh"), query.choice("optimizer", RATES, "sgd")
    keys: dict[str, Any] = {
        "hidden": query.wholes("hidden", 1, MOST_UNITS, MOST_LAYERS),
        "activation": activation,
        "init": "he" if "elu" in activation else "xavier",
        "optimizer": optimizer,
        "lr": float(query.number("lr", plans.LOWEST_RATE, plans.HIGHEST_RATE, RATES[optimizer])),
        "batch_size": query.whole("batch", 1, MOST_POINTS + toys.MOST_ADDED, 10),
        "sampling": "shuffle",
        "steps": plans.MOST_STEPS,
        "eval_every": 0,
        "seed": query.whole("seed", 0, 10**9, 0),
        "noise": 0,
        "fresh_noise": False,
    }
    if (penalty := query.choice("penalty", ("none", *PENALTIES), "none")) != "none":
        keys[PENALTIES[penalty]] = float(query.number("strength", 0, 10))
    return plans.Plan(_dataset(str(_toy(query))), {}, keys)


def _advanced(session: LabSession, query: Query, seconds: float) -> Replay:
    plan, step = _plan(query), query.whole("step", 0, plans.MOST_STEPS, 0)
    events, kept = parse_events(query.text("events", 20_000)), _replays.get(session, [])
    alike = [each for each in kept if (each.dataset.source, each.plan.keys) == (plan.dataset.source, plan.keys)]
    behind = [each for each in alike if each.leads_to(events, step)]
    replay = max(behind, key=lambda each: each.step) if behind else Replay(plan)
    _replays[session] = [*(each for each in kept if each is not replay), replay][-MOST_REPLAYS:]
    replay.advance(events, step, seconds)
    return replay


def _points(toy: Toy) -> dict[str, Any]:
    """Their places are shares of the picture, from its top left corner."""
    places, labels, is_test = toy.points
    x, y = (0.5 + places * [1, -1] / (2 * EDGE)).round(3).T
    return {"x": x, "y": y, "labels": labels.round(2), "isTest": is_test, "hasClasses": toy.has_classes}


def _bytes(values: Array) -> str:
    return base64.b64encode(values.astype(np.uint8).tobytes()).decode()


def _map(values: Array, limit: float | None = None) -> dict[str, Any]:
    """A byte for each point of a square, from 1 at −limit through 128 to 255 at +limit. Small values stay pale."""
    limit = limit or max(1, pictures.limit_of(values))
    return {"levels": _bytes(128 + np.rint(127 * np.clip(np.nan_to_num(values / limit), -1, 1))), "limit": limit}


def _boundary(model: Model, toy: Toy) -> dict[str, Any]:
    answers, margins = answer_map(model, feature_table(grid(-EDGE, EDGE, BOUNDARY_SIDE), toy.columns))
    return _map(answers, 1) if margins is None else _map(margins, 1) | {"classes": _bytes(model.classes[answers])}


def _layers(model: Model, toy: Toy) -> list[dict[str, Any]]:
    maps, found = unit_maps(model, feature_table(grid(-EDGE, EDGE, UNIT_SIDE), toy.columns)), []
    for layer, outputs in zip(weighted_layers(model.network), maps, strict=True):
        names = model.network.bound_layers[layer.position].parameters
        numbers = {key: {"name": name, "values": model.parameters[name].ravel()} for key, name in names.items()}
        found.append(numbers | {"maps": [_map(unit) for unit in outputs]})
    return found


def _curves(replay: Replay, latest: list[float]) -> dict[str, Any]:
    steps = [step for step in replay.losses if step < replay.step]
    steps = steps[:: 1 + len(steps) // CURVE_POINTS]
    return {
        "epochs": np.array([*steps, replay.step]) / replay.trainer.steps_per_epoch,
        "losses": np.array([*(replay.losses[step] for step in steps), latest]).T,
    }


def _command(replay: Replay) -> str | None:
    """No command edits a weight, or takes no steps."""
    if replay.is_edited or not replay.step:
        return None
    plan = plans.Plan(replay.dataset, {}, replay.plan.keys | {"eval_every": "epoch"})
    return plan.repeat(replay.recipe)["command"]


VIEW: View = View("playground", lambda context: True, {"sample": [options, frame, follow]}, order=70)
