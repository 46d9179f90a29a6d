"""The conditions under which a model is scored."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from glassnet.data.dataset import Dataset
from glassnet.errors import InputError, unknown
from glassnet.model.registry import Plugins, parse
from glassnet.perturb.attacks import ATTACKS, Attack
from glassnet.perturb.battery import BATTERY
from glassnet.perturb.compatibility import check_compatible
from glassnet.perturb.corruptions import Corruption, Noise
from glassnet.tasks import Task

EPSILONS = (0.01, 0.03, 0.1, 0.2, 0.3)  # An attack's five severities.


class Test(NamedTuple):
    """A condition's name and level, as results list it: ("noise", 10), ("blur", 3), ("pgd", 0.1)."""

    name: str
    level: float

    def __str__(self) -> str:
        unit = "%" if self.name == "noise" else ""
        return self.name if self == CLEAN else f"{self.name} {self.level:g}{unit}"


CLEAN = Test("clean", 0)
Conditions = dict[Test, Corruption | Attack | None]


def _test(stress: Any) -> Test:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", type(stress).__name__).lower()
    fields = dataclasses.fields(stress) if dataclasses.is_dataclass(stress) else ()
    values = [(field, getattr(stress, field.name)) for field in fields]
    level = values.pop(0)[1] if values and isinstance(values[0][1], int | float) else 0
    changed = ", ".join(f"{field.name}={value}" for field, value in values if value != field.default)
    return Test(f"{name}({changed})" if changed else name, level)


def _severities(given: Any, kind: Any, plugins: Plugins) -> list[Any]:
    """A bare name stands for all five severities."""
    if kind is Attack and (attack := ATTACKS.get(str(given).lower())):
        return [attack(epsilon) for epsilon in EPSILONS]
    stress = parse(given, kind, plugins)
    if isinstance(given, str) and not re.search("[:(]", given) and hasattr(stress, "severity"):
        return [dataclasses.replace(stress, severity=severity) for severity in range(1, 6)]
    return [stress]


def conditions(tests: Mapping[str, Iterable[Any]], plugins: Plugins = ()) -> Conditions:
    """From lists of `noise` percentages, `corruptions` and `attacks`. Clean samples always come first."""
    found: Conditions = {CLEAN: None}
    for key, values in tests.items():
        if key not in ("noise", "corruptions", "attacks"):
            raise unknown("kind of test", key, ("noise", "corruptions", "attacks"))
        if not isinstance(values, list | tuple | range):
            raise InputError(f"The tests' {key} must be a list, not {values!r}.")
        for value in values:
            kind = Attack if key == "attacks" else Corruption
            stresses = [Noise(value)] if key == "noise" else _severities(value, kind, plugins)
            found |= {_test(stress): stress for stress in stresses}
    return found


NOISE_LEVELS: dict[str, Any] = {"noise": range(26)}
WHOLE_BATTERY = {"corruptions": [kind.__name__ for kind in BATTERY], "attacks": ["fgsm", "pgd"]}


def compatible(tests: Conditions, dataset: Dataset, task: Task) -> tuple[Conditions, dict[str, str]]:
    """The conditions that suit the data and the task, and why each other one does not."""
    kept: Conditions = {}
    left_out: dict[str, str] = {}
    for test, stress in tests.items():
        try:
            if stress is not None:
                check_compatible(stress, dataset.encoder, dataset.sample_shape, task, test.name)
            kept[test] = stress
        except InputError as error:
            left_out.setdefault(test.name, str(error))
    return kept, left_out
