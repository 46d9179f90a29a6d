"""Saved runs side by side, with no retraining."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from glassnet import files
from glassnet.analysis import similarity
from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.model.registry import Plugins
from glassnet.seeds import stream
from glassnet.studies import scoring, tables
from glassnet.studies.conditions import CLEAN, NOISE_LEVELS, WHOLE_BATTERY, Test, compatible, conditions
from glassnet.studies.statistics import MEASURES, Estimate, Measure
from glassnet.training.run import Run

FEWEST_ALIGNED, MOST_ALIGNED = 100, 500  # Test samples, for CKA.
MOST_MULTIPLY_ADDS = 50_000_000_000  # For one run's pass over those.
_LONGEST_TOKEN = 16  # Characters, on average, at the very most.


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
        return MEASURES[self.runs[0].model.task.ranking_measure.key]

    @property
    def is_table(self) -> bool:
        return self.runs[0].model.encoder.has_columns

    @property
    def method(self) -> str:
        text = "Intervals are 95%, for the test set's size alone: each run has one seed." + self.measure.note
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

    def difference(self, run: int, other: int) -> Estimate:
        """Of their clean scores, paired by test sample."""
        return self.measure.difference((self.outcomes[run, 0].astype(float) - self.outcomes[other, 0])[None])

    @cached_property
    def similarity_samples(self) -> int:
        affordable = MOST_MULTIPLY_ADDS // max(1, *(run.model.network.multiply_adds for run in self.runs))
        return min(max(affordable, FEWEST_ALIGNED), MOST_ALIGNED, self.outcomes.shape[2])

    @cached_property
    def _layers(self) -> list[similarity.Layers]:
        test, count = self.runs[0].dataset.test, self.similarity_samples
        if len(self.runs) < 2 or count < similarity.FEWEST_SAMPLES:
            return []
        if self.runs[0].model.task.has_context:
            test = test[: count * _LONGEST_TOKEN]
        else:
            test = test[np.sort(stream(0, "similarity").choice(len(test), count, replace=False))]
        return [similarity.layers_on(run.model, test, count) for run in self.runs]

    @property
    def layer_names(self) -> list[list[str]]:
        """For each run, the layers that `similarities` has, which end with its output."""
        return [each.names for each in self._layers]

    @cached_property
    def similarities(self) -> dict[tuple[int, int], Array]:
        """For each pair of runs, by their places, the CKA of each layer of the first with each layer of the second."""
        pairs = combinations(enumerate(self._layers), 2)
        return {(first, second): similarity.cka(rows, columns) for (first, rows), (second, columns) in pairs}

    def summary(self) -> tables.Summary:
        """The page's table of scores."""

        def outcomes(run: int, test: Test) -> Array:
            return self.outcomes[run, self.tests.index(test)][None]

        return tables.summary(self.tests, len(self.runs), outcomes, self.measure)

    def to_latex(self) -> str:
        return tables.latex(self.names, self.summary(), self.measure, self.method)

    def to_csv(self) -> str:
        """A row for each run and test condition."""
        rows = [[name, *test, *self.score(run, test)[:3]] for run, name in enumerate(self.names) for test in self.tests]
        return files.csv_text([["run", "test", "level", self.measure.key, "low", "high"], *rows])

    def similarity_csv(self) -> str:
        """A row for each pair of layers of two runs."""
        rows: list[list[Any]] = [["run", "layer", "other_run", "other_layer", "cka"]]
        for (first, second), values in self.similarities.items():
            for (row, column), value in np.ndenumerate(values):
                pair = [
                    self.names[first],
                    self.layer_names[first][row],
                    self.names[second],
                    self.layer_names[second][column],
                ]
                rows.append([*pair, None if np.isnan(value) else round(float(value), 4)])
        return files.csv_text(rows)


def compare(runs: Iterable[Run | str | Path], robustness: bool = False, plugins: Plugins = ()) -> Comparison:
    """Scores runs on the same test samples: at noise from 0 to 25%, or with `robustness` on the whole battery.

    None of the battery suits a table, which gets the noise either way.
    """
    runs = [runs] if isinstance(runs, Run | str | Path) else runs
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
