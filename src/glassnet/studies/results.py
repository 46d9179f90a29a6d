"""A finished study, read from its folder."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glassnet import display, files
from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.errors import InputError, unknown
from glassnet.model import folders, tensors
from glassnet.model.registry import Plugins
from glassnet.studies import statistics, tables
from glassnet.studies.conditions import CLEAN, Test
from glassnet.studies.scoring import DRAWS_METHOD
from glassnet.studies.statistics import MEASURES, Estimate
from glassnet.studies.study import cells_of, label
from glassnet.training.run import Run

TABLE, LATEX, TRIALS = "results.csv", "results.tex", "trials"
_SHOWN_TESTS = 6
_ONE_SEED = "With one seed, the spread between seeds is unknown. "
_FOLDS = (
    "Each sample is tested once, in one of {} stratified folds. Their training sets overlap, so the "
    "intervals leave out how much another training set would change the result. "
)
Cell = Mapping[str, Any]  # A value for each axis, such as {"noise": 10}.


class _Scored(NamedTuple):
    """A trial as the study's record lists it, with what its own file holds."""

    cell: int
    seed: int
    fold: int
    folder: str
    diverged: bool
    samples: int | None
    trained_on: int | None  # Known if the recipe has a train_size.
    measures: dict[str, float]
    arrays: dict[str, Array]

    def sample_scores(self, row: int) -> Array:
        if "right" in self.arrays:
            return np.unpackbits(self.arrays["right"][row], count=self.samples)
        return self.arrays["scores"][row]


class Results:
    """`axes` has each varied key's values, `cells` every combination of them, and `tests` the conditions.

    `measure` is accuracy, R² for regression, or the loss for text. The findings compare each cell with `baseline`.
    """

    def __init__(self, folder: str | Path, plugins: Plugins = (), dataset: Dataset | None = None) -> None:
        self.folder, self._plugins, self._dataset = Path(folder), tuple(plugins), dataset
        record = folders.find_record(self.folder, "study")
        if record is None:
            raise InputError(f"{self.folder} holds no finished study. If it was stopped, give the same command again.")
        self.record = record
        self.axes: dict[str, list[Any]] = self.record["axes"]
        self.cells = cells_of(self.axes)
        self.tests = [Test(*test) for test in self.record["tests"]]
        self.measure = MEASURES[self.record["measure"]]
        self.is_table = self.record["is_table"]
        self.has_named_baseline = self.record.get("baseline") is not None
        self.baseline = self.cells[self.record.get("baseline") or 0]

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}: {len(self.record['trials'])} trials, {len(self.tests)} test conditions)"

    def _repr_html_(self) -> str:
        tests = self.tests[:: math.ceil(len(self.tests) / _SHOWN_TESTS)]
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
        text += statistics.METHOD + self.measure.note
        if self.is_table and len(self.tests) > 1:
            text += DRAWS_METHOD
        return text

    @property
    def varied(self) -> list[str]:
        return [key for key, values in self.axes.items() if len(values) > 1]

    @property
    def names(self) -> list[str]:
        """Each cell by what sets it apart."""
        keys, mark = self.varied or self.axes, " (baseline)" if self.has_named_baseline else ""
        return [label({key: cell[key] for key in keys}) + mark * (cell is self.baseline) for cell in self.cells]

    @cached_property
    def _trials(self) -> list[_Scored]:
        return [self._read(trial) for trial in self.record["trials"]]

    def _read(self, trial: dict[str, Any]) -> _Scored:
        arrays, found = tensors.read(self.folder / TRIALS / trial["folder"] / folders.SCORES, "trial")
        place = trial["cell"], trial["seed"], trial["fold"], trial["folder"]
        counts = found.get("samples"), found.get("trained_on")
        return _Scored(*place, bool(found["diverged"]), *counts, found["measures"], arrays)

    def _of(self, cell: Cell) -> list[_Scored]:
        cell = {key: list(value) if isinstance(value, tuple) else value for key, value in cell.items()}  # As in JSON.
        if cell not in self.cells:
            raise InputError(f"{cell} is not a cell of this study, whose axes are {self.axes}.")
        size = self.record["repeats"] * self.record["folds"]
        return self._trials[self.cells.index(cell) * size :][:size]

    def runs(self, cell: Cell) -> list[Run]:
        """The cell's trials that did not diverge, each an ordinary run."""
        paths = [self.folder / TRIALS / trial.folder for trial in self._of(cell) if not trial.diverged]
        return [Run(path, self._plugins, self._dataset) for path in paths]

    @property
    def diverged(self) -> list[tuple[Cell, int]]:
        """The cell and seed of each trial that diverged."""
        return [(self.cells[trial.cell], trial.seed) for trial in self._trials if trial.diverged]

    @property
    def shortfalls(self) -> dict[int, int]:
        """Each `train_size` in the grid that is more than there was to train on, and the fewest that a trial had."""
        found: dict[int, int] = {}
        for trial in self._trials:
            wanted = self.cells[trial.cell].get("train_size")
            if wanted and trial.trained_on and trial.trained_on < found.get(wanted, wanted):
                found[wanted] = trial.trained_on
        return found

    def outcomes(self, cell: Cell, test: tuple[str, float] = CLEAN) -> Array:
        """(seeds, test samples), with any folds side by side. NaN if a trial diverged.

        Each is 1 for right and 0 for wrong, for regression 1 − error² / variance, and for text a token's loss. A
        table's row under noise has the mean of that over some draws.
        """
        if test not in self.tests:
            raise unknown("test", str(Test(*test)), map(str, self.tests))
        row, folds = self.tests.index(Test(*test)), self.record["folds"]
        samples = {trial.fold: trial.samples for trial in self._trials if not trial.diverged}
        parts = [
            np.full(samples.get(trial.fold) or 1, np.nan) if trial.diverged else trial.sample_scores(row)
            for trial in self._of(cell)
        ]
        by_seed = [np.concatenate(parts[start : start + folds]) for start in range(0, len(parts), folds)]
        return np.array(by_seed, np.float32)

    def measures(self, cell: Cell, name: str) -> Array:
        """(seeds, 1) of a column of results.csv, such as `train_accuracy`, `test_loss` or `ece`. NaN if not known."""
        values = np.array([trial.measures.get(name, np.nan) for trial in self._of(cell)])
        return values.reshape(-1, self.record["folds"]).mean(axis=1, keepdims=True)

    def gradient_norms(self, cell: Cell, moment: str) -> Array:
        """In a study of depth, each layer's median over the cell's trials, "before" or "after" training."""
        key = f"gradient_norms_{moment}"
        found = [trial.arrays[key] for trial in self._of(cell) if key in trial.arrays]
        return np.median(found, axis=0) if found else np.zeros(0)

    def score(self, cell: Cell, test: tuple[str, float] = CLEAN) -> Estimate:
        return self.measure.mean(self.outcomes(cell, test))

    def difference(self, cell: Cell, baseline: Cell, test: tuple[str, float] = CLEAN) -> Estimate:
        return self.measure.difference(self.outcomes(cell, test) - self.outcomes(baseline, test))

    def gaps(self, cell: Cell) -> Array:
        """Like `outcomes`, but with the mean train score less test score."""
        return self.measures(cell, f"train_{self.measure.key}") - self.outcomes(cell)

    def rows(self) -> list[dict[str, Any]]:
        """A row for each trial and test condition, as in results.csv."""
        names = list(dict.fromkeys(name for trial in self._trials for name in trial.measures))
        rows = []
        for trial in self._trials:
            for row, test in enumerate(self.tests):
                score = None if trial.diverged else trial.sample_scores(row).mean(dtype=float).item()
                rows.append(
                    self.cells[trial.cell]
                    | {"seed": trial.seed, "fold": trial.fold or None, "test": test.name, "level": test.level}
                    | {self.measure.key: score, "samples": trial.samples}
                    | {name: trial.measures.get(name) for name in names}
                    | {"status": "diverged" if trial.diverged else "ok", "run": f"{TRIALS}/{trial.folder}"}
                )
        return rows

    def summary(self) -> tables.Summary:
        """The page's table of scores."""
        count, measure = len(self.cells), self.measure
        return tables.summary(self.tests, count, lambda row, test: self.outcomes(self.cells[row], test), measure)

    def to_latex(self) -> str:
        """That table, and if the study names a baseline, each cell's change from it."""
        cells, blank = self.cells if self.has_named_baseline else [], Estimate(math.nan, math.nan, math.nan, 0)
        changes = [blank if cell is self.baseline else self.difference(cell, self.baseline) for cell in cells]
        return tables.latex(self.names, self.summary(), self.measure, self.method, changes)

    def to_csv(self) -> str:
        rows = self.rows()
        return files.csv_text([list(rows[0]), *(row.values() for row in rows)])
