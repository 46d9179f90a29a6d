"""Which run stands beside another in the Stress view, and the twin that is trained if there is none."""

from typing import Any

from glassnet.lab.bench import Bench
from glassnet.lab.live import ENDED, Live
from glassnet.lab.subject import Subject

TWIN_NOISE = 25
QUICK_SECONDS = 20  # A twin that takes longer is trained only when the user asks.


def are_comparable(one: Subject, other: Subject) -> bool:
    """Imported weights may have the same classes in another order."""
    return (
        one.dataset.checksum == other.dataset.checksum
        and one.recipe.fold == other.recipe.fold
        and set(one.classes) == set(other.classes)
    )


def pairing(bench: Bench, number: int, is_asked_for: bool) -> dict[str, Any]:
    """The run to set beside this one: another on the same data, or else a twin that is trained for the purpose."""
    subjects = bench.subjects()
    subject = subjects[number]
    peers = {key: each for key, each in subjects.items() if are_comparable(subject, each)}
    others = [key for key in peers if key != number and bench.runs[key].state == "finished"]
    opposites = [key for key in others if peers[key].saw_noise != subject.saw_noise]
    other = _best_match(bench, number, opposites)
    found = {
        "others": others,
        "other": other,
        "noisy": [key for key in peers if peers[key].saw_noise],
        "unknown": [key for key in peers if not peers[key].has_own_recipe],
    }
    if other:
        return found | {"twin": None}
    if bench.runs[number].state not in ENDED:
        return found | {"twin": "later"}
    if bench.twins.get(number) not in bench.runs:
        if not is_asked_for and (subject.seconds > QUICK_SECONDS or not subject.has_own_recipe):
            return found | {"twin": "offered"}
        bench.twins[number] = bench.add(_twin(subject))
    twin = bench.runs[bench.twins[number]]
    assert isinstance(twin, Live)
    return found | {"twin": twin.state, "done": twin.steps / twin.trainer.total_steps, "fault": twin.fault}


def _best_match(bench: Bench, number: int, opposites: list[int]) -> int | None:
    """The run whose twin this one is, or else the first that is not a third run's twin."""
    taken = [twin for run, twin in bench.twins.items() if run != number]
    free = [key for key in opposites if key not in taken]
    for key in free:
        if bench.twins.get(key) == number:
            return key
    return free[0] if free else None


def _twin(subject: Subject) -> Live:
    """The same recipe with noise, or if it had some, without."""
    rates = [{"step": each["step"], "lr": each["lr"]} for each in subject.recipe.changes if "lr" in each]
    noise, name = (0, "clean twin") if subject.saw_noise else (TWIN_NOISE, f"twin on {TWIN_NOISE}% noise")
    keys = {"noise": noise, "corruption": None, "fresh_noise": True, "changes": rates}
    if not subject.recipe.patience:
        keys["eval_every"] = 0
    live = Live(f"{subject.name}: {name}", subject.recipe.with_keys(keys), subject.dataset)
    live.order(live.resume)
    return live
