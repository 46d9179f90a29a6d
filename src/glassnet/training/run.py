"""A run folder, and what is in it."""

import json
import shutil
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from glassnet import display, files
from glassnet.data.dataset import Dataset
from glassnet.data.labels import CLASSIFICATION
from glassnet.data.loading import load_dataset
from glassnet.data.summary import summary
from glassnet.errors import InputError
from glassnet.model import storage, tensors
from glassnet.model.evaluation import Evaluation, Residuals
from glassnet.model.history import History
from glassnet.model.model import Model
from glassnet.model.parts import Plugins
from glassnet.training import own_code
from glassnet.training.recipe import Recipe, load_recipe
from glassnet.training.recipe_files import read_toml

RUNS = Path("runs")
RECIPE, RECORD, CHECKPOINT = "recipe.toml", "run.json", "checkpoint.safetensors"
HISTORY, CONFUSION, REPORT, FIGURES = "history.csv", "confusion.csv", "report.html", "figures"
_RESULTS = (CHECKPOINT, storage.FILE_NAME, HISTORY, CONFUSION, REPORT)
# Older imported runs have no mark in their record, but their advice begins so.
_OLD_IMPORT_NOTICE = "These weights were trained outside this run."


class Run:
    """A run folder, given by its path or its model file's. Its parts are read when they are first used."""

    def __init__(self, path: str | Path, plugins: Plugins = (), dataset: Dataset | None = None) -> None:
        self.folder = Path(path).parent if Path(path).is_file() else Path(path)
        self.plugins, self._given_dataset = tuple(plugins), dataset

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        if not self.is_finished:
            return display.card(f"{self.folder}: not finished")
        numbers = {key: value for key, value in self.results.items() if isinstance(value, int | float)}
        scores = display.table(["result", ""], [[key, f"{value:,.6g}"] for key, value in numbers.items()])
        return display.card(str(self.folder), *self.record.get("data_summary", ()), scores)

    @property
    def has_begun(self) -> bool:
        return (self.folder / RECORD).exists() and "threads" in self.record

    @property
    def is_finished(self) -> bool:
        return self.has_begun and "results" in self.record

    @property
    def is_imported(self) -> bool:
        """Whether its weights were trained elsewhere. Its recipe then describes only the data and the layers."""
        advice = self.record.get("results", {}).get("advice") or ""
        return self.record.get("imported", advice.startswith(_OLD_IMPORT_NOTICE))

    @property
    def record(self) -> dict[str, Any]:
        """The data's checksum, the number of threads and, once it is finished, the results."""
        path = self.folder / RECORD
        if not path.exists():
            raise InputError(f"{self.folder} is not a run folder: it has no {RECORD}. `glassnet train` makes one.")
        return tensors.read_record(path)

    @property
    def results(self) -> dict[str, Any]:
        """What `glassnet train --json` prints."""
        if "results" not in self.record:
            raise InputError(
                f'The run {self.folder} is not finished. Go on with: glassnet train --resume --out "{self.folder}"'
            )
        return self.record["results"]

    @cached_property
    def recipe(self) -> Recipe:
        return load_recipe(self.folder / RECIPE, self.plugins)

    @cached_property
    def model(self) -> Model:
        model = storage.load(self.folder, self.plugins)
        table = Path(self.record.get("history", HISTORY)).name if self.has_begun else HISTORY
        model.history = History.from_csv(self.folder / table, model.history.measure)
        return model

    @cached_property
    def dataset(self) -> Dataset:
        """The clean data that it was trained and tested on."""
        return self.recipe.splits_of(self.whole_dataset)

    @cached_property
    def whole_dataset(self) -> Dataset:
        """The same before any fold was taken from it."""
        checksum = self.record["data_checksum"]
        if self._given_dataset is None and not self.recipe.data:
            raise InputError(f"The run {self.folder} was trained on arrays. Pass the same dataset again, from Python.")
        dataset = self._given_dataset or load_dataset(self.recipe.data, **self.recipe.reading.keys())
        if dataset.checksum != checksum:
            raise InputError(f"The data {dataset.source} is no longer what the run {self.folder} was trained on.")
        return replace(dataset, task=CLASSIFICATION, standardises=False) if self.record["format"] == 1 else dataset

    def protect(self, out: Path, *others: Path) -> None:
        """Refuses an output that is one of the run's files, its data, or any of the others."""
        named = read_toml(self.folder / RECIPE) if self.has_begun else {}
        data = [Path(named[key]) for key in ("data", "test") if named.get(key)]
        precious = [*(self.folder / name for name in (RECIPE, RECORD, *_RESULTS)), *data, *others]
        if out.exists() and any(each.exists() and out.samefile(each) for each in precious):
            raise InputError(f"{out} would write over an input, the run or its data. Choose another name.")

    def check_free(self, overwrite: bool, more_files: Iterable[str] = ()) -> None:
        """Refuses a folder in which a new run, which also writes `more_files`, would destroy something."""
        if self.has_begun and not overwrite:
            cures = "Replace it" if self.is_finished else "Go on with it with --resume, replace it"
            raise InputError(f"{self.folder} already holds a run. {cures} with --overwrite, or choose another --out.")
        if (self.folder / RECORD).exists():
            return  # What is there is a run's, if only one that was killed while it claimed the folder.
        for name in (RECIPE, *_RESULTS, FIGURES, *more_files):
            if (self.folder / name).exists():
                raise InputError(f"{self.folder} has a {name} of its own, and holds no run. Choose another --out.")

    def begin(self, recipe: Recipe, dataset: Dataset, threads: int) -> None:
        """Clears out any earlier run's files, and only those."""
        toml = recipe.to_toml()  # First, as it refuses what cannot be saved.
        self._write_record({"format": tensors.FORMAT})  # Claims the folder, but is not yet a run to resume.
        for name in _RESULTS:
            with suppress(PermissionError) if name in (HISTORY, CONFUSION) else nullcontext():  # Open in Excel.
                (self.folder / name).unlink(missing_ok=True)
        shutil.rmtree(self.folder / FIGURES, ignore_errors=True)
        files.replace(self.folder / RECIPE, toml)
        self._write_record(
            {
                "format": tensors.FORMAT,
                "data_checksum": dataset.checksum,
                "threads": threads,
                "data_summary": summary(dataset),
                "own_code": code_checksums(recipe),
            }
        )

    def end(self, model: Model, test: Evaluation | Residuals, results: dict[str, Any], imported: bool = False) -> None:
        model.save(self.folder / storage.FILE_NAME)
        history = files.replace_table(self.folder / HISTORY, model.history.to_csv())
        if isinstance(test, Evaluation):
            files.replace_table(self.folder / CONFUSION, _confusion_csv(test))
        self.note(history=history.name, imported=imported, results=results)  # Last, as this marks the run as finished.
        for leftover in (self.folder / CHECKPOINT, *self.folder.glob(".*.part")):
            leftover.unlink(missing_ok=True)

    def note(self, **facts: Any) -> None:
        self._write_record(self.record | facts)

    def _write_record(self, record: dict[str, Any]) -> None:
        files.replace(self.folder / RECORD, json.dumps(record) + "\n")


def new_folder(name: str) -> Path:
    """runs/NAME-1, or the first such folder that does not exist yet."""
    RUNS.mkdir(exist_ok=True)
    number = 1
    while True:
        folder = RUNS / f"{name}-{number}"
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        number += 1


def latest_unfinished() -> Path:
    runs = [Run(path) for path in RUNS.glob(f"*/{RECORD}")]
    folders = [run.folder for run in runs if run.has_begun and not run.is_finished and "diverged" not in run.record]
    if not folders:
        raise InputError(f"There is no unfinished run in {RUNS}/ to resume. Name the run's folder with --out.")
    return max(folders, key=lambda folder: folder.stat().st_mtime)


def code_checksums(recipe: Recipe) -> dict[str, str]:
    """For each class of the user's own that the recipe uses."""
    return {type(part).__name__: own_code.checksum(type(part)) for part in recipe.own_parts}


def _confusion_csv(evaluation: Evaluation) -> str:
    names = evaluation.classes.tolist()
    rows = [[name, *row] for name, row in zip(names, evaluation.confusion.tolist(), strict=True)]
    return files.csv_text([["true \\ predicted", *names], *rows])
