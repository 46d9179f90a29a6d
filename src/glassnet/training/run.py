"""A run folder, and what is in it."""

import glob
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from glassnet import display, files
from glassnet.analysis.feature_cache import with_feature_cache
from glassnet.data import reading
from glassnet.data.dataset import Dataset
from glassnet.data.loading import load_dataset
from glassnet.errors import InputError
from glassnet.model import folders, storage
from glassnet.model.history import History
from glassnet.model.loading import load
from glassnet.model.model import Model
from glassnet.model.registry import Plugins, Prefixed
from glassnet.tasks import Metrics
from glassnet.training import own_code
from glassnet.training.interrupts import deferred_interrupt
from glassnet.training.recipe import Recipe, load_recipe
from glassnet.training.recipe_files import read_toml
from glassnet.training.splits import data_summary

RUNS = Path("runs")
RECIPE, RECORD, CHECKPOINT = "recipe.toml", folders.RECORDS["run"], "checkpoint.safetensors"
HISTORY, CONFUSION = "history.csv", "confusion.csv"
REPLACEMENT = ".glassnet-replacement"  # A folder in a run, which holds the run that will replace it.
_RESULTS = (RECIPE, CHECKPOINT, storage.FILE_NAME, HISTORY, CONFUSION)


class Run:
    """A run folder, given by its path or its model file's. Its parts are read when they are first used."""

    def __init__(self, path: str | Path, plugins: Plugins = (), dataset: Dataset | None = None) -> None:
        self.folder = Path(path).parent if Path(path).is_file() else Path(path)
        self.plugins, self._given_dataset = tuple(plugins), dataset

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def __fspath__(self) -> str:
        """So a run can be given wherever its folder can."""
        return str(self.folder)

    def _repr_html_(self) -> str:
        if not self.is_finished:
            return display.card(f"{self.folder}: not finished")
        numbers = {key: value for key, value in self.results.items() if isinstance(value, int | float)}
        scores = display.table(["result", ""], [[key, display.figure(value, 6)] for key, value in numbers.items()])
        return display.card(str(self.folder), *self.record["data_summary"], scores)

    @property
    def has_begun(self) -> bool:
        return "threads" in (folders.find_record(self.folder, "run") or ())

    @property
    def is_finished(self) -> bool:
        return self.has_begun and "results" in self.record

    @property
    def is_stopped(self) -> bool:
        """Whether it, or the run that is to replace it, is waiting to be resumed."""
        return self.latest is not self or (self.has_begun and not self.is_finished and "diverged" not in self.record)

    @property
    def is_imported(self) -> bool:
        """Whether its weights were trained elsewhere. Its recipe then describes only the data and the layers."""
        return self.record["imported"]

    @property
    def record(self) -> dict[str, Any]:
        """Its files, the data's checksum, the number of threads and, once it is finished, the results."""
        record = folders.find_record(self.folder, "run")
        if record is None:
            reason = f"it has no {RECORD} of glassnet's" if self.folder.exists() else "it does not exist"
            raise InputError(f"{self.folder} is not a run folder: {reason}. `glassnet train` makes one.")
        return record

    @property
    def results(self) -> dict[str, Any]:
        """What `glassnet train --json` prints."""
        if "results" not in self.record:
            raise InputError(
                f'The run {self.folder} is not finished. Train again with --resume and --out "{self.folder}".'
            )
        return self.record["results"]

    @cached_property
    def recipe(self) -> Recipe:
        return load_recipe(self.folder / RECIPE, Prefixed(self.plugins))

    @cached_property
    def model(self) -> Model:
        model = load(self.folder, self.plugins)
        table = Path(self.record["history"]).name if self.has_begun else HISTORY
        model.history = History.from_csv(self.folder / table, model.history.measure)
        model.history.samples = dict(self.record.get("samples", ())) if self.has_begun else {}
        return model

    @cached_property
    def head(self) -> Model:
        """`model.head()`, which the diagnoses and the report share, so that each photo's features are found once."""
        return with_feature_cache(self.model.head())

    def reuse_features(self, trained: Model) -> None:
        """`trained` is this run's model as training left it, perhaps with the features that were found then."""
        if trained.encoder.is_pretrained:
            self.head = trained

    @cached_property
    def dataset(self) -> Dataset:
        """The clean data that it was trained and tested on."""
        return self.recipe.splits_of(self.whole_dataset)

    @cached_property
    def whole_dataset(self) -> Dataset:
        """The same before any fold was taken from it."""
        checksum = self.record["data_checksum"]
        if not checksum:
            raise InputError(
                f"The run {self.folder} was imported, and has no data of its own. Score it with `glassnet "
                "evaluate RUN DATA`, or build on it with `glassnet train DATA --backbone RUN`."
            )
        if self._given_dataset is None and not self.recipe.data:
            raise InputError(f"The run {self.folder} was trained on arrays. Pass the same dataset again, from Python.")
        dataset = self._given_dataset or load_dataset(**self.data_keys)
        if dataset.checksum != checksum:
            raise InputError(f"The data {dataset.source} is no longer what the run {self.folder} was trained on.")
        return replace(dataset, **overrides) if (overrides := self.record["dataset"]) else dataset

    @property
    def data_keys(self) -> dict[str, Any]:
        """The recipe's `data` and read options, which need no plugins. A model file outside a run has none."""
        keys = read_toml(self.folder / RECIPE) | self.record["read_options"] if self.has_begun else {}
        return {key: keys[key] for key in ("data", *reading.KEYS) if keys.get(key)}

    def check_output(self, out: Path, *inputs: str | Path) -> None:
        """Refuses an output that is read-only, part of any run, this run's data, or one of the inputs."""
        data = [path for key, path in self.data_keys.items() if key in ("data", "test")]
        folders.check_output(out, [*data, *(each for each in inputs if Path(each) != self.folder)])

    @property
    def latest(self) -> "Run":
        """The run that is to replace this one, if one was begun and did not diverge. Otherwise this one."""
        new = self._replacement
        return new if new.has_begun and "diverged" not in new.record else self

    @property
    def _replacement(self) -> "Run":
        return Run(self.folder / REPLACEMENT, self.plugins, self._given_dataset)

    def check_free(self, overwrite: bool, more_files: Iterable[str] = ()) -> None:
        """Refuses a folder in which a new run, which also writes `more_files`, would destroy something."""
        if self.latest.has_begun and not overwrite:
            cures = "Go on with it with --resume, replace it" if self.is_stopped else "Replace it"
            raise InputError(f"{self.folder} already holds a run. {cures} with --overwrite, or choose another --out.")
        folders.check_folder(self.folder, "run", [*_RESULTS, *more_files])

    @contextmanager
    def writing(self, overwrite: bool = False, more_files: Iterable[str] = ()) -> Iterator["Run"]:
        """Locks the folder, and gives the run to `begin` and `end`. An earlier run stays whole until that has ended."""
        self.check_free(overwrite, more_files)  # Before the lock leaves its file there.
        with files.locked(self.folder):
            self.check_free(overwrite, more_files)
            self.take_replacement()
            new = self._replacement if self.has_begun else self
            if self._replacement.folder.exists():
                files.remove(self._replacement.folder / RECORD)  # First, so that half of it never passes for a run.
                shutil.rmtree(self._replacement.folder)
            new.folder.mkdir(exist_ok=True)
            new._claim([*_RESULTS, *more_files])
            yield new
            self.take_replacement()

    def _claim(self, names: Iterable[str]) -> None:
        """A record that only lists files. It is not yet a run to open or resume."""
        earlier = [path.name for path in folders.own_files(self.folder, "run")]
        folders.write_record(self.folder, "run", {"files": sorted({*earlier, *names} - {RECORD})})

    def begin(self, recipe: Recipe, dataset: Dataset | None, threads: int) -> None:
        """Only an imported model may have no data."""
        files.replace(self.folder / RECIPE, recipe.to_toml())
        self.note(
            data_checksum=dataset.checksum if dataset else "",
            threads=threads,
            data_summary=data_summary(recipe, dataset) if dataset else [],
            dataset={"encoder_name": dataset.encoder_name} if dataset and dataset.encoder_name else {},
            own_code=code_fingerprints(recipe),
            history=HISTORY,
            imported=False,
            read_options={},
        )

    def end(self, model: Model, test: Metrics | None, results: dict[str, Any], imported: bool = False) -> None:
        path = self.folder / storage.FILE_NAME
        model.save(files.draft_of(path))  # `save` refuses the name of a run's own file.
        files.move(files.draft_of(path), path)
        history = files.replace_table(self.folder / HISTORY, model.history.to_csv())
        names = {*self.record["files"], history.name} - {CONFUSION}
        if test is not None and (rows := test.confusion_rows):
            names |= {CONFUSION, files.replace_table(self.folder / CONFUSION, files.csv_text(rows)).name}
        if model.history.samples:
            self.note(samples=list(model.history.samples.items()))
        # Last, as the results mark the run as finished.
        self.note(files=sorted(names), history=history.name, imported=imported, results=results)
        files.remove(self.folder / CHECKPOINT)
        for name in (RECORD, *names):
            for draft in self.folder.glob(f".*{glob.escape(name)}.[0-9]*.part"):  # From a killed process.
                files.remove(draft)

    def take_replacement(self) -> None:
        """Moves a finished replacement's files into this folder. If that is cut short, another call completes it."""
        new = self._replacement
        if not new.is_finished:
            return
        record = new.record
        folders.check_folder(self.folder, "run", record["files"])
        names = {path.name for path in folders.own_files(new.folder, "run")} - {RECORD, CHECKPOINT}
        with deferred_interrupt():
            self._claim(names)  # From here on, neither run is whole in this folder.
            for path in folders.report_files(self.folder):
                files.remove(path)
            for path in folders.own_files(self.folder, "run"):
                # An imported run's data stays, as the new run or another may be trained on it.
                if path.name not in names and path.suffix in (".csv", ".safetensors"):
                    files.remove(path)
            for name in sorted(names):
                if not (source := new.folder / name).exists():
                    continue  # An earlier call has moved it.
                if source.suffix == ".csv":
                    place = files.write_or_beside(self.folder / name, partial(files.move, source))
                    names.add(place.name)
                    record["history"] = place.name if name == HISTORY else record["history"]
                else:
                    files.move(source, self.folder / name)
            names |= {name for name in self.record["files"] if (self.folder / name).exists()}
            new.note(files=sorted(names), history=record["history"])
            files.move(new.folder / RECORD, self.folder / RECORD)
            shutil.rmtree(new.folder, ignore_errors=True)

    def note(self, **facts: Any) -> None:
        folders.write_record(self.folder, "run", self.record | facts)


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
    stopped = [run for run in runs if run.is_stopped]
    if not stopped:
        raise InputError(f"There is no unfinished run in {RUNS}/ to resume. Name the run's folder with --out.")
    return max(stopped, key=lambda run: run.latest.folder.stat().st_mtime).folder


def code_fingerprints(recipe: Recipe) -> dict[str, str]:
    """For each class of the user's own that the recipe uses."""
    return {type(part).__name__: own_code.fingerprint(type(part)) for part in recipe.own_parts}
