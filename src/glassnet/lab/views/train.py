"""Train: a new network, watched and steered, and saved as an ordinary run."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glassnet.analysis.diagnoses import diagnose
from glassnet.analysis.histograms import histogram
from glassnet.analysis.responses import network_inputs
from glassnet.analysis.smoothing import smooth
from glassnet.analysis.units import weighted_layers
from glassnet.errors import InputError
from glassnet.lab import pictures, plans
from glassnet.lab.context import RunContext
from glassnet.lab.live import ENDED, LiveTraining
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.report.page import write_report
from glassnet.training.session import save_trainer

CURVE_POINTS, PICTURED, PROBED = 160, 32, 100
MOST_CHANGES = 200
SLOW_PACE = 100  # Up to this pace, the test set is scored at every look.


def _current(session: LabSession, query: Query) -> tuple[LiveTraining, plans.Plan]:
    """A page names the training that it shows, so that it cannot steer one that another tab has begun since."""
    if not session.training or query.whole("training", 1, 10**9) != session.training[0]:
        raise InputError("Another tab has begun a new training.")
    return session.training[1:]


def _pace(query: Query) -> int:
    return 10 * (query.whole("pace", 0, 100_000, 0) // 10)


def start(session: LabSession, query: Query) -> dict[str, Any]:
    context, pace = session.context(query), _pace(query)
    session.start(plans.planned(query, context.dataset, context.recipe.fold), "paused")
    assert session.training
    live = session.training[1]
    live.pace = pace
    live.submit(live.step if query.flag("stepwise") else live.resume)
    return watch(session, query)


def steer(session: LabSession, query: Query) -> dict[str, Any]:
    live, _ = _current(session, query)
    if "pace" in query:
        live.pace = _pace(query)
    changes = {}
    if "lr" in query:
        changes["lr"] = float(query.number("lr", plans.LOWEST_RATE, plans.HIGHEST_RATE))
    if "noise" in query:
        changes["noise"] = query.whole("noise", 0, 100)
    if changes and len(live.trainer.recipe.changes) >= MOST_CHANGES:
        raise InputError(f"One training takes at most {MOST_CHANGES} changes. Start a new one.")
    if changes:
        live.submit(partial(live.change, **changes))
    if "action" in query:
        actions = {"resume": live.resume, "pause": live.pause, "step": live.step, "stop": live.stop}
        live.submit(actions[query.choice("action", actions)])
    return watch(session, query)


def watch(session: LabSession, query: Query) -> dict[str, Any]:
    """With `brief`, it gives only the stamp, which differs whenever there is something new to show."""
    if not session.training:
        return {"id": None}
    number, live, plan = session.training
    if query.flag("brief"):
        return {"id": number, "stamp": _stamp(live), "state": live.state, "name": live.name}
    return {"id": number} | live.submit(partial(_status, live, plan))


def _stamp(live: LiveTraining) -> str:
    return f"{live.name} {live.state} {live.steps} {live.pace} {live.trainer.recipe.changes[-1:]}"


def _status(live: LiveTraining, plan: plans.Plan) -> dict[str, Any]:
    trainer, recipe = live.trainer, live.trainer.recipe
    now, context = recipe.after(live.steps), RunContext(live.name, trainer.model, live.dataset, recipe)
    with np.errstate(all="ignore"):
        found = _curves(live) | _insides(context, live)
    return found | {
        "stamp": _stamp(live),
        "name": live.name,
        "state": live.state,
        "fault": live.fault,
        "step": live.steps,
        "steps": trainer.total_steps,
        "seconds": live.seconds,
        "pace": live.pace,
        "measure": {"name": trainer.model.task.measure.name, "isShare": trainer.model.task.measure.is_share},
        "form": plan.form | {"lr": now.optimizer.lr, "noise": now.noise},
        "changes": recipe.changes,
        "saved": live.saved and str(live.saved.folder.resolve()),
        "repeat": plan.repeat(recipe) if live.state == "finished" and live.steps else None,
    }


def _curves(live: LiveTraining) -> dict[str, Any]:
    trainer, history = live.trainer, live.trainer.model.history
    is_slow = live.state in ("ready", "paused") or (live.state == "running" and 0 < live.pace <= SLOW_PACE)
    if is_slow and live.steps not in live.scores:
        result = trainer.model.evaluate(trainer.dataset.test)
        live.scores[live.steps] = result.loss, result.scores[result.measure]
    columns = dict(zip(history.columns, history.table().T, strict=True))
    curves: dict[str, Any] = {}
    for place, (name, measure) in enumerate({"loss": "loss", "score": history.measure}.items()):
        batches, test = columns[f"batch_{measure}"], columns[f"test_{measure}"]
        test[list(live.scores)] = [each[place] for each in live.scores.values()]
        for key, values in ((f"batch_{name}", batches), (f"test_{name}", test)):
            steps = np.flatnonzero(np.isfinite(values))
            smoothed = smooth(steps, values[steps], CURVE_POINTS) if len(steps) else None
            curves[key] = [smoothed.steps, smoothed.mean] if smoothed else [[], []]
        scored = test[np.isfinite(test)]
        curves[f"latest_{name}"] = scored[-1] if len(scored) else None
    return {"curves": curves}


def _insides(context: RunContext, live: LiveTraining) -> dict[str, Any]:
    """The gradients are for the same few clean training samples each time, so that only the network changes."""
    model, train = context.model, live.trainer.dataset.train
    probes, layers = train[:: math.ceil(len(train) / PROBED)], weighted_layers(model.network)
    gradients = model.network.gradients(network_inputs(model, probes.inputs), model.targets(probes.labels))
    first = model.parameters[layers[0].weights]
    return {
        "picture": pictures.weight_tiles(context, first[..., :PICTURED], sees_inputs=True),
        "units": first.shape[-1],
        "layers": [
            {
                "name": layer.weights,
                "shape": model.parameters[layer.weights].shape,
                "weights": histogram(model.parameters[layer.weights])._asdict(),
                "gradients": histogram(gradients[layer.weights])._asdict(),
            }
            for layer in layers
        ],
    }


def diagnoses(session: LabSession, query: Query) -> dict[str, Any]:
    live, _ = _current(session, query)
    if live.state != "finished":
        return {"diagnoses": []}
    trainer = live.trainer
    model = replace(live.context().model, history=trainer.model.history)
    found = diagnose(model, trainer.dataset.train, trainer.dataset.test, trainer.state.optimizer)
    return {"diagnoses": [each._asdict() for each in found]}


def save(session: LabSession, query: Query) -> dict[str, Any]:
    """Into a new folder of runs/, whose name the lab chooses."""
    live, _ = _current(session, query)
    if live.state not in ENDED and live.steps:
        live.submit(live.stop)
    if live.state != "finished" or not live.steps:
        raise InputError(f"There is nothing to save. {live.fault or 'Take a step first.'}")
    if not live.saved:
        run = live.submit(partial(save_trainer, live.trainer, live.dataset, "lab"))
        live.saved, live.name = run, run.folder.name
        try:
            write_report(run)
        except Exception as error:
            raise InputError(f"Saved in {run.folder}, but its report failed ({error}).") from error
    return {"saved": str(live.saved.folder.resolve())}
