"""Saved runs side by side, with no retraining."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.model.registry import Plugins
from glassnet.studies import scoring
from glassnet.studies.conditions import CLEAN, NOISE_LEVELS, WHOLE_BATTERY, Test, compatible, conditions
from glassnet.studies.statistics import MEASURES, R2_METHOD, Estimate, Measure
from glassnet.training.run import Run


@dataclass(frozen=True, eq=False)
class Comparison:
    """`outcomes` is (runs, tests, samples) of sample scores. `left_out` says why any test did not suit the data."""

    runs: list[Run]
    names: list[str]
    tests: list[Test]
    outcomes: Array
    left_out: dict[str, str]

    def __repr__(self) -> str:
        return f"Comparison({', '.join(self.names)}; {len(self.tests)} test conditions)"

    @property
    def measure(self) -> Measure:
        return MEASURES[self.runs[0].model.history.measure]

    @property
    def is_table(self) -> bool:
        return self.runs[0].model.encoder.has_columns

    @property
    def method(self) -> str:
        text = "Intervals are 95%, for the test set's size alone: each run has one seed."
        if not self.measure.is_share:
            text += R2_METHOD
        if self.is_table:
            text += scoring.DRAWS_METHOD
        return text

    @property
    def differences(self) -> dict[str, list[Any]]:
        """Each setting that is not the same in all the runs, with its value in each."""
        settings = [run.recipe.keys() for run in self.runs]
        table = {key: [each.get(key) for each in settings] for keys in settings for key in keys}
        return {key: values for key, values in table.items() if any(value != values[0] for value in values)}

    def score(self, run: int, test: tuple[str, float] = CLEAN) -> Estimate:
        return self.measure.mean(self.outcomes[run, self.tests.index(Test(*test))][None])


def compare(runs: Iterable[Run | str | Path], robustness: bool = False, plugins: Plugins = ()) -> Comparison:
    """Scores runs on the same test samples: at noise from 0 to 25%, or with `robustness` on the whole battery.

    None of the battery suits a table, which gets the noise either way.
    """
    opened = [run if isinstance(run, Run) else Run(run, plugins) for run in runs]
    if not opened:
        raise InputError("Name at least one run to compare.")
    first = opened[0]
    for run in opened:
        _ = run.results  # Refuses one that is not finished.
        if (run.record["data_checksum"], run.recipe.fold) != (first.record["data_checksum"], first.recipe.fold):
            raise InputError(f"{first.folder} and {run.folder} have different test data, so they cannot be compared.")
        if run.model.task.name != first.model.task.name:
            raise InputError(
                f"{first.folder} is for {first.model.task.name} and {run.folder} for {run.model.task.name}, "
                "so they cannot be compared."
            )
        if run.model.task.has_context and run.model.encoder != first.model.encoder:
            raise InputError(f"{first.folder} and {run.folder} have different tokens, so they cannot be compared.")
    wanted = WHOLE_BATTERY if robustness else NOISE_LEVELS
    if first.model.encoder.has_columns:
        wanted = wanted | NOISE_LEVELS
    tests = conditions(wanted)
    left_out: dict[str, str] = {}
    for run in opened:
        tests, dropped = compatible(tests, run.recipe.encoded(first.dataset), run.model.task)
        left_out |= dropped
    cache_key = uuid.uuid4().hex
    first.dataset.require_test("A comparison")
    outcomes = np.array([scoring.outcomes(run.model, first.dataset, tests, cache_key) for run in opened])
    scoring.clear_cache()
    names = [run.folder.resolve().name for run in opened]
    if len(set(names)) < len(names):
        names = [str(run.folder) for run in opened]
    return Comparison(opened, names, list(tests), outcomes, left_out)
