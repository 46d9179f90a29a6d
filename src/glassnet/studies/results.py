"""A finished study, read from its folder."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from glassnet import display, files
from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.errors import InputError, unknown
from glassnet.model import tensors
from glassnet.model.parts import Plugins
from glassnet.studies import statistics
from glassnet.studies.conditions import CLEAN, Test
from glassnet.studies.measures import MEASURES
from glassnet.studies.scoring import DRAWS_METHOD
from glassnet.studies.statistics import Estimate, estimate
from glassnet.studies.trials import SCORES
from glassnet.training.run import Run

RECORD, TABLE, TRIALS = "study.json", "results.csv", "trials"
_SHOWN_TESTS = 6
_ONE_SEED = "With one seed, the spread between seeds is unknown. "
_FOLDS = (
    "Each sample is tested once, in one of {} stratified folds. Their training sets overlap, so the "
    "intervals leave out how much another training set would change the result. "
)
Cell = Mapping[str, Any]  # A value for each axis, such as {"noise": 10}.


class Results:
    """`axes` has each varied key's values, `cells` every combination of them, and `tests` the conditions.

    `measure` is accuracy, or for regression R².
    """

    def __init__(self, folder: str | Path, plugins: Plugins = (), dataset: Dataset | None = None) -> None:
        self.folder, self._plugins, self._dataset = Path(folder), tuple(plugins), dataset
        if not (self.folder / RECORD).exists():
            raise InputError(f"{self.folder} holds no finished study. If it was stopped, give the same command again.")
        self.record = tensors.read_record(self.folder / RECORD)
        self.axes: dict[str, list[Any]] = self.record["axes"]
        self.cells = [dict(zip(self.axes, values, strict=True)) for values in itertools.product(*self.axes.values())]
        self.tests = [Test(*test) for test in self.record["tests"]]
        self.measure = MEASURES[self.record.get("measure", "accuracy")]
        self.is_table = self.record.get("is_table", False)

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}: {len(self.record['trials'])} trials, {len(self.tests)} test conditions)"

    def _repr_html_(self) -> str:
        tests = self.tests[:: -(-len(self.tests) // _SHOWN_TESTS)]
        rows = [
            [*cell.values(), *(self._in_brief(cell, test) for test in tests)]
            for cell in self.cells[: display.MOST_ROWS]
        ]
        title = (
            f"{self.folder}: {len(self.record['trials']):,} trials, with {len(tests)} of {len(self.tests)} tests shown"
        )
        return display.card(title, display.table([*self.axes, *tests], rows), self.method)

    def _in_brief(self, cell: Cell, test: Test) -> str:
        found, style = self.score(cell, test), ".1%" if self.measure.is_share else ".3f"
        return f"{found.mean:{style}} ({found.low:{style}} to {found.high:{style}})" if found.seeds else "diverged"

    @property
    def method(self) -> str:
        """How the intervals are made, for a caption."""
        repeats, folds = self.record["repeats"], self.record["folds"]
        text = f"Means over {repeats} seeds. " if repeats > 1 else _ONE_SEED
        if folds > 1:
            text += _FOLDS.format(folds)
        text += statistics.METHOD
        if not self.measure.is_share:
            text += statistics.R2_METHOD
        if self.is_table and len(self.tests) > 1:
            text += DRAWS_METHOD
        return text

    @cached_property
    def _scores(self) -> list[tuple[dict[str, Any], dict[str, Array], dict[str, Any]]]:
        return [
            (trial, *tensors.read(self.folder / TRIALS / trial["folder"] / SCORES, "trial"))
            for trial in self.record["trials"]
        ]

    def _of(self, cell: Cell) -> list[tuple[dict[str, Any], dict[str, Array], dict[str, Any]]]:
        cell = {key: list(value) if isinstance(value, tuple) else value for key, value in cell.items()}  # As in JSON.
        if cell not in self.cells:
            raise InputError(f"{cell} is not a cell of this study, whose axes are {self.axes}.")
        size = self.record["repeats"] * self.record["folds"]
        return self._scores[self.cells.index(cell) * size :][:size]

    def runs(self, cell: Cell) -> list[Run]:
        """The cell's trials that did not diverge, each an ordinary run."""
        folders = [
            self.folder / TRIALS / trial["folder"] for trial, _, found in self._of(cell) if not found["diverged"]
        ]
        return [Run(folder, self._plugins, self._dataset) for folder in folders]

    @property
    def diverged(self) -> list[tuple[Cell, int]]:
        """The cell and seed of each trial that diverged."""
        return [(self.cells[trial["cell"]], trial["seed"]) for trial, _, found in self._scores if found["diverged"]]

    def outcomes(self, cell: Cell, test: tuple[str, float] = CLEAN) -> Array:
        """(seeds, test samples), with any folds side by side. NaN if a trial diverged.

        Each is 1 for right and 0 for wrong, or for regression 1 − error² / variance. A table's row under noise has
        the mean of that over some draws.
        """
        if test not in self.tests:
            raise unknown("test", str(Test(*test)), map(str, self.tests))
        row, folds = self.tests.index(Test(*test)), self.record["folds"]
        samples = {trial["fold"]: found["samples"] for trial, _, found in self._scores if not found["diverged"]}
        parts = [
            np.full(samples.get(trial["fold"], 1), np.nan)
            if found["diverged"]
            else _sample_scores(arrays, row, found["samples"])
            for trial, arrays, found in self._of(cell)
        ]
        return np.array(
            [np.concatenate(parts[start : start + folds]) for start in range(0, len(parts), folds)], np.float32
        )

    def measures(self, cell: Cell, name: str) -> Array:
        """(seeds, 1) of `train_accuracy` or `train_r2`, or of a probe: `dead_share`, `linear_on_hidden` and so on."""
        values = np.array([found["measures"].get(name, np.nan) for _, _, found in self._of(cell)])
        return values.reshape(-1, self.record["folds"]).mean(axis=1, keepdims=True)

    def score(self, cell: Cell, test: tuple[str, float] = CLEAN) -> Estimate:
        return self.measure.mean(self.outcomes(cell, test))

    accuracy = score

    def difference(self, cell: Cell, baseline: Cell, test: tuple[str, float] = CLEAN) -> Estimate:
        return estimate(self.outcomes(cell, test) - self.outcomes(baseline, test))

    def gaps(self, cell: Cell) -> Array:
        """Like `outcomes`, but with the mean train score less test score."""
        return self.measures(cell, f"train_{self.measure.key}") - self.outcomes(cell)

    def rows(self) -> list[dict[str, Any]]:
        """A row for each trial and test condition, as in results.csv."""
        names = list(dict.fromkeys(name for _, _, found in self._scores for name in found["measures"]))
        rows = []
        for trial, arrays, found in self._scores:
            for row, test in enumerate(self.tests):
                score = (
                    None
                    if found["diverged"]
                    else _sample_scores(arrays, row, found["samples"]).mean(dtype=float).item()
                )
                rows.append(
                    self.cells[trial["cell"]]
                    | {"seed": trial["seed"], "fold": trial["fold"] or None, "test": test.name, "level": test.level}
                    | {self.measure.key: score, "samples": found.get("samples")}
                    | {name: found["measures"].get(name) for name in names}
                    | {"status": "diverged" if found["diverged"] else "ok", "run": f"{TRIALS}/{trial['folder']}"}
                )
        return rows

    def to_csv(self) -> str:
        rows = self.rows()
        return files.csv_text([list(rows[0]), *(row.values() for row in rows)])


def _sample_scores(arrays: dict[str, Array], row: int, samples: int) -> Array:
    return np.unpackbits(arrays["right"][row], count=samples) if "right" in arrays else arrays["scores"][row]
