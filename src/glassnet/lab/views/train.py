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
from glassnet.lab.view import View
from glassnet.report.page import write_report
from glassnet.training.session import save_trainer

CURVE_POINTS, PICTURED, PROBED = 160, 32, 100
MOST_CHANGES = 200
SLOW_PACE = 100  # Up to this pace, the test set is scored at every look.

# The diagnoses' own cures name flags and recipe keys. These name the form's controls.
CURES = {
    "Not learning": "Try a rate ten times lower or higher, or more steps. The usual rate of this optimizer is {rate}.",
    "Rate too high": "Lower the rate to a tenth or less. The usual rate of this optimizer is {rate}.",
    "Dead units": "Lower the rate, or choose the activation leaky-relu.",
    "Saturated units": "Lower the rate, or choose the activation relu.",
    "Vanishing gradients": "Choose the activation relu, or fewer hidden layers.",
    "No better than the baseline": "The columns may say little about the label, or the rows may be too few.",
    "Overfitting": "Try fewer steps, narrower hidden layers, or some noise.",
    "Copies of training photos": "Keep the copies of a photo on one side of the split.",
}


def _named(session: LabSession, query: Query) -> LiveTraining:
    """A page names the training that it shows, so that it never steers or saves another."""
    return session.training(query.whole("training", 1, 10**9))


def start(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    number = session.start(plans.planned(query, context.dataset, context.recipe.fold), "paused")
    live = session.training(number)
    live.pace = plans.pace(query)
    live.submit(live.step if query.flag("stepwise") else live.resume)
    return _watched(session, number)


def steer(session: LabSession, query: Query) -> dict[str, Any]:
    live = _named(session, query)
    if "pace" in query:
        live.pace = plans.pace(query)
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
    return _watched(session, query.whole("training", 1, 10**9))


def watch(session: LabSession, query: Query) -> dict[str, Any]:
    """The training of the page's run, or if that was not trained here, the latest one.

    With `brief`, it gives only the stamp, which differs whenever there is something new to show.
    """
    if not session.plans:
        return {"id": None}
    run = query.whole("run", 0, 10**9, 0)
    number = run if run in session.plans else max(session.plans)
    if not query.flag("brief"):
        return _watched(session, number)
    live = session.training(number)
    return {"id": number, "stamp": _stamp(live), "state": live.state, "name": live.name}


def _watched(session: LabSession, number: int) -> dict[str, Any]:
    if number not in session.plans:
        raise InputError("That run was not started in the Train view.")
    live = session.training(number)
    return {"id": number} | live.submit(partial(_status, live, session.plans[number]))


def _stamp(live: LiveTraining) -> str:
    return f"{live.name} {live.state} {live.steps} {live.pace} {live.trainer.recipe.changes[-1:]}"


def _status(live: LiveTraining, plan: plans.Plan) -> dict[str, Any]:
    trainer, recipe = live.trainer, live.trainer.recipe
    now, context = recipe.after(live.steps), RunContext(live.name, trainer.model, live.dataset, recipe)
    with np.errstate(all="ignore"):
        found = _curves(live) | _layer_statistics(context, live)
    return found | {
        "stamp": _stamp(live),
        "name": live.name,
        "state": live.state,
        "fault": live.fault,
        "step": live.steps,
        "steps": trainer.total_steps,
        "seconds": live.seconds,
        "measure": {"name": trainer.model.task.measure.name, "isShare": trainer.model.task.measure.is_share},
        "form": plan.form | {"lr": now.optimizer.lr, "noise": now.noise, "pace": live.pace},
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


def _layer_statistics(context: RunContext, live: LiveTraining) -> dict[str, Any]:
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
    live = _named(session, query)
    if live.state != "finished":
        return {"diagnoses": []}
    trainer = live.trainer
    model = replace(live.context().model, history=trainer.model.history)
    found = diagnose(model, trainer.dataset.train, trainer.dataset.test, trainer.state.optimizer)
    rate = type(trainer.state.optimizer).lr
    return {"diagnoses": [each._asdict() | {"cure": CURES.get(each.name, "").format(rate=rate)} for each in found]}


def save(session: LabSession, query: Query) -> dict[str, Any]:
    """Into a new folder of runs/, whose name the lab chooses."""
    live = _named(session, query)
    if live.state not in ENDED and live.steps:
        live.submit(live.stop)
    if live.state != "finished" or not live.steps:
        raise InputError(f"There is nothing to save. {live.fault or 'Take a step first.'}")
    if not live.saved:
        run = live.submit(partial(save_trainer, live.trainer, live.dataset, "lab"))
        live.saved, live.name = run, session.unused_name(run.folder.name)
        try:
            write_report(run)
        except Exception as error:
            raise InputError(f"Saved in {run.folder}, but its report failed ({error}).") from error
    return {"saved": str(live.saved.folder.resolve())}


VIEW: View = View(
    "train",
    lambda context: context.predicts_labels and bool(context.own_data),
    {"training": [start, steer, watch], "background": [diagnoses], "saving": [save]},
    order=60,
)
