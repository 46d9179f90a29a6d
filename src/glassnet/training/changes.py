"""Changes to the rate or the noise part-way through a run."""

from collections.abc import Mapping
from typing import Any

from glassnet.checks import check_count, check_number
from glassnet.errors import InputError
from glassnet.perturb.corruptions import Noise

Change = Mapping[str, Any]  # {"step": 300, "lr": 0.01} sets the rate for the steps after the first 300.


def merged(changes: Any) -> tuple[Change, ...]:
    """The changes, checked and in order, with one for each step."""
    by_step: dict[int, dict[str, Any]] = {}
    for change in changes if isinstance(changes, list | tuple) else [changes]:
        if not (isinstance(change, Mapping) and {"step"} < change.keys() <= {"step", "lr", "noise"}):
            raise InputError(
                "Each of the changes has a step, and an lr or a noise, as in changes=[{step = 300, lr = 0.01}], "
                f"not {change!r:.80}."
            )
        check_count("A change's step", change["step"], least=0)
        check_number("A change's lr", change.get("lr", 1), zero=False)
        Noise(change.get("noise", 0))
        plain = {key: value.item() if hasattr(value, "item") else value for key, value in change.items()}
        by_step.setdefault(plain["step"], {}).update(plain)
    return tuple(by_step[step] for step in sorted(by_step))


def in_force(changes: tuple[Change, ...], done: int) -> dict[str, Any]:
    """The keys that have been changed once `done` steps are done."""
    return {key: value for each in changes if each["step"] <= done for key, value in each.items() if key != "step"}
