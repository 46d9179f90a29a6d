"""Which run stands beside another in the Stress view, and the twin that is trained if there is none."""

from typing import Any

from glassnet.data import reading
from glassnet.display import figure
from glassnet.lab.context import RunContext
from glassnet.lab.live import ENDED, LiveTraining
from glassnet.lab.session import LabSession
from glassnet.lab.stress_tests import corruption_name
from glassnet.training.recipe import Recipe

TWIN_NOISE = 25
QUICK_SECONDS = 20  # A twin that takes longer is trained only when the user asks.
_DAMAGE = {"noise", "fresh_noise", "corruption", "adversarial", "adversarial_steps", "certified", "changes"}
_INCIDENTAL = {"data", *reading.KEYS, "seed", "eval_every", "eval_on"}  # The data is compared by its checksum.


def are_comparable(one: RunContext, other: RunContext) -> bool:
    """Imported weights may have the same classes in another order."""
    return one.data_key == other.data_key and set(one.classes) == set(other.classes)


def damage(recipe: Recipe) -> list[str]:
    """What was done to its training samples, in words."""
    found = []
    if recipe.corruption:
        name, severity = corruption_name(type(recipe.corruption)), getattr(recipe.corruption, "severity", None)
        found.append(f"{name} of severity {severity}" if severity else name)
    levels = {recipe.noise, *(change["noise"] for change in recipe.changes if "noise" in change)}
    if any(levels):
        amount = f"{'up to ' if len(levels) > 1 else ''}{figure(max(levels))}%"
        found.append(f"{amount} {'fresh ' if recipe.fresh_noise else ''}noise")
    if recipe.adversarial:
        found.append(f"attacks of ε = {figure(recipe.adversarial)}")
    if recipe.certified:
        found.append(f"the worst-case bounds for ε = {figure(recipe.certified)}")
    return found


def how_trained(context: RunContext) -> str:
    return f"trained {_how(context.recipe)}" if context.has_own_recipe else "training unknown"


def _how(recipe: Recipe) -> str:
    found = damage(recipe) + ["augmented images"] * bool(recipe.augmentation)
    if recipe.label_noise:
        found.append(f"{figure(recipe.label_noise)}% label noise")
    return f"on {' and '.join(found)}" if found else "clean"


def _rate_changes(context: RunContext) -> list[dict[str, Any]]:
    return [{"step": each["step"], "lr": each["lr"]} for each in context.recipe.changes if "lr" in each]


def other_differences(one: RunContext, other: RunContext) -> list[str]:
    """The recipe keys, besides the damage, that could explain a gap between their scores."""
    if not (one.has_own_recipe and other.has_own_recipe):
        return ["settings that are not known"]
    first, second = (each.recipe.keys() | {"changes of rate": _rate_changes(each)} for each in (one, other))
    return [key for key in first | second if key not in _DAMAGE | _INCIDENTAL and first.get(key) != second.get(key)]


def pairing(session: LabSession, number: int, is_asked_for: bool, chosen: str) -> dict[str, Any]:
    """The run to set beside this one: one that differs only in its damage, or else a twin that is trained so.

    No twin is begun while the page shows a run that it has `chosen` by name.
    """
    contexts = session.contexts()
    context = contexts[number]
    peers = {key: each for key, each in contexts.items() if are_comparable(context, each)}
    others = [key for key in peers if key != number and session.runs[key].state == "finished"]
    differences = {key: other_differences(context, peers[key]) for key in others}
    twins = [key for key in others if key == session.twins.get(number) or session.twins.get(key) == number]
    is_damaged = {key: bool(damage(each.recipe)) for key, each in peers.items()}
    twins += [key for key in others if not differences[key] and is_damaged[key] != is_damaged[number]]
    other = twins[0] if twins else None
    found = {
        "others": others,
        "other": other,
        "how": {key: how_trained(each) for key, each in peers.items()},
        "differences": differences,
        "twinHow": _how(_twin_recipe(context)),
        "isKnown": context.has_own_recipe,
    }
    if other:
        return found | {"twin": None}
    if not context.own_data:
        return found | {"twin": "none"}
    if session.runs[number].state not in ENDED:
        return found | {"twin": "later"}
    if session.twins.get(number) not in session.runs:
        must_ask = context.seconds > QUICK_SECONDS or context.is_slow or not context.has_own_recipe
        if (must_ask and not is_asked_for) or chosen in [peers[key].name for key in others]:
            return found | {"twin": "offered"}
        session.twins[number] = session.add(_twin(session, context))
    twin = session.training(session.twins[number])
    return found | {"twin": twin.state, "done": twin.steps / twin.trainer.total_steps, "fault": twin.fault}


def _twin_recipe(context: RunContext) -> Recipe:
    """The same recipe as `train --noise 25` runs it, or if its samples were damaged, with clean ones."""
    noise = 0 if damage(context.recipe) else TWIN_NOISE
    keys = {"noise": noise, "corruption": None, "adversarial": 0.0, "certified": 0.0, "changes": _rate_changes(context)}
    if not context.recipe.patience:
        keys["eval_every"] = 0
    return context.recipe.with_keys(keys)


def _twin(session: LabSession, context: RunContext) -> LiveTraining:
    name = "clean twin" if damage(context.recipe) else f"twin on {TWIN_NOISE}% noise"
    live = LiveTraining(session.unused_name(f"{context.name}: {name}"), _twin_recipe(context), context.dataset)
    live.submit(live.resume)
    return live
