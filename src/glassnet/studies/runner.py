"""Runs a study's trials on joblib, and saves each as soon as it is finished."""

import hashlib
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import joblib

from glassnet import display, files
from glassnet.checks import check_count
from glassnet.compute import thread_count
from glassnet.data.dataset import Dataset
from glassnet.errors import InputError
from glassnet.model import folders
from glassnet.model.folders import SCORES
from glassnet.model.registry import Plugins, describe, is_built_in
from glassnet.studies import scoring
from glassnet.studies.compatibility import adapted
from glassnet.studies.conditions import Conditions, compatible, conditions
from glassnet.studies.results import LATEX, TABLE, TRIALS, Results
from glassnet.studies.study import Study, Trial, load_study
from glassnet.studies.trials import TrialSpec, run_trial
from glassnet.training.own_code import fingerprint, own_modules

STUDIES = Path("studies")


def run_study(
    study: Study | str | Path,
    data: Any = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    plugins: Plugins = (),
    progress: Callable[[Path, int, int], None] | None = None,
) -> Results:
    """Trains and scores whatever trials `out` does not hold yet. By default, each distinct study has its own folder."""
    study, plugins = study if isinstance(study, Study) else load_study(study), tuple(plugins)
    progress = progress or _in_a_notebook()
    check_count("jobs", thread_count() if jobs is None else jobs)
    dataset = study.dataset(data, plugins)
    study, untrained = adapted(study, dataset, plugins)
    trials, base = study.trials(plugins), study.base(plugins).for_task(dataset.fitted_task)
    baseline = study.baseline_cell()
    trials[0].recipe.splits_of(dataset).require_test("A study without folds")
    encoded, task = base.encoded(dataset), dataset.fitted_task.for_loss(base.loss)
    tests, untested = compatible(conditions(study.test, plugins), encoded, task)
    specs = _trial_specs(study, trials, tests, dataset)
    folder = Path(out or STUDIES / f"{Path(study.name).name}-{_digest([each.folder for each in specs])[:6]}")
    _check_free(folder, specs, overwrite)  # Before the lock leaves its file there.
    with files.locked(folder):
        _check_free(folder, specs, overwrite)
        (folder / TRIALS).mkdir(exist_ok=True)
        waiting = {each.folder: each for each in specs if not (folder / TRIALS / each.folder / SCORES).exists()}
        progress(folder, done := len(specs) - len(waiting), len(specs))
        for name, contents in _run_trials(list(waiting.values()), dataset, jobs, scheduler):
            _save(folder / TRIALS / name, contents)
            progress(folder, done := done + 1, len(specs))
        record = _record(study, trials, specs, encoded) | {"tests": list(tests), "left_out": untested | untrained}
        record["baseline"] = baseline
        is_repeat = _finished_trials(folder) == {each.folder for each in specs}
        earlier_report = [] if is_repeat else folders.report_files(folder)
        folders.write_record(folder, "study", record, indent=1, default=_as_json)
        for path in earlier_report:
            files.remove(path)
        results = Results(folder, [*plugins, *specs[0].own_classes], dataset)
        files.replace_table(folder / TABLE, results.to_csv())
        files.replace(folder / LATEX, results.to_latex())
    return results


def _finished_trials(folder: Path) -> set[str]:
    """The trials whose results the folder holds."""
    record = folders.find_record(folder, "study")
    return {trial["folder"] for trial in record["trials"]} if record else set()


def _check_free(folder: Path, specs: list[TrialSpec], overwrite: bool) -> None:
    """A study may add to the results that are there. Only with `overwrite` may it drop any."""
    folders.check_folder(folder, "study", [TABLE, LATEX])
    if not overwrite and not _finished_trials(folder) <= {each.folder for each in specs}:
        raise InputError(
            f"{folder} holds the results of another study, or of other data, code or versions. "
            "Replace them with --overwrite, or choose another --out."
        )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@cache
def _versions() -> dict[str, str]:
    found = {name: version(name) for name in ("glassnet", "numpy", "numba", "scipy")}
    return found | {"python": sys.version.split()[0]}


def _in_a_notebook() -> Callable[[Path, int, int], None]:
    show = display.progress_bar("trials")
    return lambda folder, done, total: show(done, total) if show else None


def _record(study: Study, trials: list[Trial], specs: list[TrialSpec], dataset: Dataset) -> dict[str, Any]:
    return {
        "files": [TABLE, LATEX],
        **{key: getattr(study, key) for key in ("name", "figures", "repeats", "folds")},
        "axes": {key: list(values) for key, values in study.axes.items()},
        "data": dataset.source,
        "data_checksum": dataset.checksum,
        "data_summary": dataset.summary(),
        "overlap": dataset.overlap,
        "is_table": dataset.encoder.has_columns,
        "measure": dataset.fitted_task.ranking_measure.key,
        "versions": _versions(),
        "trials": [
            {"cell": trial.cell, "seed": trial.seed, "fold": trial.fold, "folder": spec.folder}
            for trial, spec in zip(trials, specs, strict=True)
        ],
    }


def _as_json(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else describe(value)


def _trial_specs(study: Study, trials: list[Trial], tests: Conditions, dataset: Dataset) -> list[TrialSpec]:
    recipes = [trial.recipe.with_keys({"data": dataset.source, "reading": dataset.reading}) for trial in trials]
    parts = [part for recipe in recipes for part in recipe.own_parts]
    own = list(dict.fromkeys(map(type, parts + [each for each in tests.values() if each and not is_built_in(each)])))
    described = [stress and describe(stress) for stress in tests.values()]
    data = dataset.checksum, dataset.sample_shape, dataset.task
    shared = _digest(data, described, study.probe, list(map(fingerprint, own)), _versions())
    specs, has_gradients = [], study.figures == "depth"
    for trial, recipe in zip(trials, recipes, strict=True):
        extras = {"is_denoised": trial.is_denoised, "has_gradients": has_gradients}
        marks = extras | {"is_ranked_by_loss": dataset.fitted_task.is_ranked_by_loss}
        name = _digest(recipe.to_toml(), shared, *(key for key, is_on in marks.items() if is_on))
        specs.append(TrialSpec(f"seed{recipe.seed}-{name}", recipe, tests, study.probe, own, shared, **extras))
    return specs


def _run_trials(specs: list[TrialSpec], dataset: Dataset, jobs: int | None, scheduler: str | None) -> Iterator[Any]:
    if not specs:
        return
    # Workers cannot import the user's files, so that code travels with each trial.
    modules = [module for module in own_modules(specs[0].own_classes) if module.__name__ != "__main__"]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    _ = dataset.encoder, dataset.overlap  # Worked out once, these travel with it.
    # Grids mostly run from light to heavy, and a heavy trial that began last would leave the other cores idle.
    calls = [joblib.delayed(run_trial)(cloudpickle.dumps(spec), dataset) for spec in reversed(specs)]
    for module in modules:
        cloudpickle.unregister_pickle_by_value(module)
    count = -1 if scheduler and not jobs else min(jobs or thread_count(), len(specs))
    try:
        with _backend(scheduler, dataset):
            watch = {"initializer": _exit_with_parent, "initargs": (_parent_pipe()[0],)}
            yield from joblib.Parallel(count, batch_size=1, return_as="generator_unordered", **watch)(calls)
    finally:
        scoring.clear_cache()


@cache
def _parent_pipe() -> tuple[Any, Any]:
    """A pipe that is never written to. The system closes its writing end when this process ends, however it ends."""
    return multiprocessing.Pipe(duplex=False)


def _exit_with_parent(pipe: Any) -> None:
    """Runs first in each local worker."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _backend(scheduler: str | None, dataset: Dataset) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`.") from error
    with client:
        client.wait_for_workers(1)
        with joblib.parallel_config("dask", scatter=[dataset]):
            yield


def _save(folder: Path, contents: dict[str, bytes]) -> None:
    """The scores go last, as they mark the trial as finished."""
    folder.mkdir(exist_ok=True)
    for name in sorted(contents, key=lambda name: name == SCORES):
        files.replace(folder / Path(name).name, contents[name])
