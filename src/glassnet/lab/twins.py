"""Which run stands beside another in the Stress view, and the twin that is trained if there is none."""

from typing import Any

from glassnet.lab.context import RunContext
from glassnet.lab.live import ENDED, LiveTraining
from glassnet.lab.session import LabSession

TWIN_NOISE = 25
QUICK_SECONDS = 20  # A twin that takes longer is trained only when the user asks.


def are_comparable(one: RunContext, other: RunContext) -> bool:
    """Imported weights may have the same classes in another order."""
    return (
        one.dataset.checksum == other.dataset.checksum
        and one.recipe.fold == other.recipe.fold
        and set(one.classes) == set(other.classes)
    )


def pairing(session: LabSession, number: int, is_asked_for: bool) -> dict[str, Any]:
    """The run to set beside this one: another on the same data, or else a twin that is trained for the purpose."""
    contexts = session.contexts()
    context = contexts[number]
    peers = {key: each for key, each in contexts.items() if are_comparable(context, each)}
    others = [key for key in peers if key != number and session.runs[key].state == "finished"]
    opposites = [key for key in others if peers[key].saw_noise != context.saw_noise]
    other = _best_match(session, number, opposites)
    found = {
        "others": others,
        "other": other,
        "noisy": [key for key in peers if peers[key].saw_noise],
        "unknown": [key for key in peers if not peers[key].has_own_recipe],
    }
    if other:
        return found | {"twin": None}
    if session.runs[number].state not in ENDED:
        return found | {"twin": "later"}
    if session.twins.get(number) not in session.runs:
        if not is_asked_for and (context.seconds > QUICK_SECONDS or not context.has_own_recipe):
            return found | {"twin": "offered"}
        session.twins[number] = session.add(_twin(context))
    twin = session.runs[session.twins[number]]
    assert isinstance(twin, LiveTraining)
    return found | {"twin": twin.state, "done": twin.steps / twin.trainer.total_steps, "fault": twin.fault}


def _best_match(session: LabSession, number: int, opposites: list[int]) -> int | None:
    """The run whose twin this one is, or else the first that is not a third run's twin."""
    taken = [twin for run, twin in session.twins.items() if run != number]
    free = [key for key in opposites if key not in taken]
    for key in free:
        if session.twins.get(key) == number:
            return key
    return free[0] if free else None


def _twin(context: RunContext) -> LiveTraining:
    """The same recipe with noise, or if it had some, without."""
    rates = [{"step": each["step"], "lr": each["lr"]} for each in context.recipe.changes if "lr" in each]
    noise, name = (0, "clean twin") if context.saw_noise else (TWIN_NOISE, f"twin on {TWIN_NOISE}% noise")
    keys = {"noise": noise, "corruption": None, "fresh_noise": True, "changes": rates}
    if not context.recipe.patience:
        keys["eval_every"] = 0
    live = LiveTraining(f"{context.name}: {name}", context.recipe.with_keys(keys), context.dataset)
    live.submit(live.resume)
    return live
