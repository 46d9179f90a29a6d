"""Training into a run folder, in a way that survives being stopped at any moment."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from glassnet import compute, display, files
from glassnet.data.dataset import Dataset
from glassnet.data.loading import locate
from glassnet.data.reading import NO_TEST
from glassnet.errors import DivergedError, InputError
from glassnet.model.backbones import is_remote
from glassnet.model.model import Model
from glassnet.model.registry import Plugins
from glassnet.tasks import TASKS
from glassnet.training import checkpoint
from glassnet.training.backbone_choice import BackboneChoice
from glassnet.training.default import AUTO, as_recipe, default_for
from glassnet.training.interrupts import deferred_interrupt
from glassnet.training.loop import Step
from glassnet.training.recipe import Recipe
from glassnet.training.results import advice_after_training, results_of
from glassnet.training.run import CHECKPOINT, Run, code_fingerprints, latest_unfinished, new_folder
from glassnet.training.starting import NONE
from glassnet.training.trainer import Trainer

CHECKPOINT_SECONDS = 2.0
CHECKPOINT_COST = 0.05  # Of the training time, at most.

Watcher = Callable[[Run, Trainer], Iterable[Step]]  # Iterates over the trainer and passes its steps on.


def train(
    data: Any = None,
    recipe: Recipe | str | Path | None = None,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    plugins: Plugins = (),
    watcher: Watcher = lambda run, trainer: display.with_progress(trainer, trainer.state.steps, trainer.total_steps),
    keys: Mapping[str, Any] | None = None,
    **more_keys: Any,
) -> Run:
    """What `glassnet train` does, up to the report. Keyword arguments that are not listed here are recipe keys."""
    plugins, changes = tuple(plugins), {**(keys or {}), **more_keys}
    is_in_memory = not isinstance(data, str | Path | None)
    given = as_recipe(recipe or AUTO, plugins).dataset_from(data, changes) if is_in_memory else None
    if data is not None:
        changes |= {"data": given.source, "reading": given.reading} if given else {"data": locate(data)}
    if resume and overwrite and not (out is not None and Run(out).is_stopped):
        raise InputError("There is no stopped run in --out, so give --resume or --overwrite, not both.")
    out = latest_unfinished() if resume and out is None else out
    if out is not None and Path(out).is_file():
        raise InputError(f"--out {out} is a file. Name a folder.")
    earlier = Run(out, plugins, given) if out is not None and resume and Run(out).latest.has_begun else None
    if earlier and earlier.latest is not earlier:
        with files.locked(earlier.folder):
            earlier.take_replacement()
    base = earlier.latest.recipe if earlier and recipe in (None, AUTO) else recipe or AUTO
    chosen = _changed(as_recipe(base, plugins), changes, plugins, locates=given is None)
    plugins += tuple(dict.fromkeys(map(type, chosen.own_parts)))  # So that the run can open its own model.
    if earlier:
        _resume(earlier, chosen, threads, watcher)
        return Run(earlier.folder, plugins, given)
    if out is not None:
        Run(out).check_free(overwrite)
    if given is None and not chosen.data:
        raise InputError("This recipe was used on arrays, and names no data. Give the data to train on.")
    with compute.threads(threads):
        choice = BackboneChoice(chosen, base == AUTO, changes, plugins)
        dataset = given or choice.read(chosen)
        changes |= choice.keys_for(dataset)
        if base == AUTO:
            chosen = _changed(default_for(dataset, changes), changes, plugins, locates=given is None)
        chosen = chosen.with_keys({"image_size": dataset.reading.image_size})
        trainer = choice.trainer(chosen, dataset)
        if chosen.own_parts:
            trainer.dry_run()
        run = Run(out or new_folder(_name_of(base, chosen, dataset)), plugins, dataset)
        with run.writing(overwrite) as new:
            new.begin(trainer.recipe, dataset, compute.thread_count())
            _save_checkpoint(new, trainer)
            model = _complete(new, trainer, watcher)
    run.reuse_features(model)
    return run


def _changed(base: Recipe, changes: Mapping[str, Any], plugins: Plugins, locates: bool) -> Recipe:
    recipe = base.with_keys(changes, plugins)
    paths = {"data": recipe.data, "test": recipe.reading.test} if locates else {}
    recipe = recipe.with_keys({key: locate(path) for key, path in paths.items() if path not in ("", NO_TEST)})
    if recipe.backbone and not is_remote(recipe.backbone):
        recipe = recipe.with_keys({"backbone": "" if recipe.backbone == NONE else locate(Path(recipe.backbone))})
    recipe.to_toml()  # What cannot be saved is refused before any training.
    return recipe


def _resume(place: Run, recipe: Recipe, threads: int | None, watcher: Watcher) -> None:
    """A resumed run must equal the unbroken one, so whatever has changed since it began is refused."""
    with files.locked(place.folder):
        run = place.latest
        if recipe.backbone and not recipe.reading.image_size:  # The backbone chose the size.
            recipe = recipe.with_keys({"image_size": run.recipe.reading.image_size})
        task = TASKS[run.model.task.name if run.is_finished else run.whole_dataset.task]
        _check_settings(run, recipe.for_task(task), threads)
        if run.is_finished:
            return
        with compute.threads(run.record["threads"]):
            trainer = BackboneChoice(recipe, False, {}, run.plugins).trainer(recipe, run.whole_dataset)
            if recipe.own_parts:
                trainer.dry_run()  # As before the fingerprints were taken, as it may change what they cover.
            _check_code(run, trainer.recipe)
            if (run.folder / CHECKPOINT).exists():
                checkpoint.restore(trainer, run.folder / CHECKPOINT)
            _complete(run, trainer, watcher)
        place.take_replacement()


def _check_settings(run: Run, recipe: Recipe, threads: int | None) -> None:
    before = run.recipe.keys() | {"threads": run.record["threads"]}
    now = recipe.keys() | {"threads": threads or run.record["threads"]}
    if changed := [key for key in before | now if before.get(key) != now.get(key)]:
        changes = "; ".join(
            f"{key} was {before.get(key, 'not set')} and is now {now.get(key, 'not set')}" for key in changed
        )
        raise InputError(f"Cannot resume {run.folder} with other settings: {changes}. Give the same flags, or none.")


def _check_code(run: Run, recipe: Recipe) -> None:
    before, now = run.record["own_code"], code_fingerprints(recipe)
    if edited := [name for name in before if before[name] != now.get(name)]:
        raise InputError(
            f"Cannot resume {run.folder}: the code of {edited[0]}, or code that it uses, has changed since the run "
            "began. Undo the edit, or start again with --overwrite."
        )


def _name_of(recipe: Recipe | str | Path, chosen: Recipe, dataset: Dataset) -> str:
    if not isinstance(recipe, str | Path):
        return "run"
    if recipe == AUTO:
        task = dataset.fitted_task
        if task.has_context or task.labels_are_inputs:
            return "gpt" if task.has_context else "autoencoder"
        return "photos" if chosen.backbone or (chosen.layers and chosen.augmentation) else "mlp"
    return Path(recipe).stem


def _complete(run: Run, trainer: Trainer, watcher: Watcher) -> Model:
    try:
        return _train_and_save(run, trainer, watcher)
    except DivergedError as error:
        run.note(diverged=str(error))
        raise


def _train_and_save(run: Run, trainer: Trainer, watcher: Watcher) -> Model:
    resumed_from, due = trainer.state.steps, time.monotonic() + CHECKPOINT_SECONDS
    is_failing = False
    with deferred_interrupt() as interrupted:
        for _ in watcher(run, trainer):
            if interrupted or time.monotonic() >= due:
                began = time.monotonic()
                is_failing = not _save_checkpoint(run, trainer, quietly=is_failing and not interrupted)
                due = began + max(CHECKPOINT_SECONDS, (time.monotonic() - began) / CHECKPOINT_COST)
                if interrupted:
                    raise KeyboardInterrupt
    return _finish(run, trainer, resumed_from)


def _save_checkpoint(run: Run, trainer: Trainer, quietly: bool = False) -> bool:
    """Whether it was saved. Training can go on without it."""
    try:
        checkpoint.save(trainer, run.folder / CHECKPOINT)
    except OSError as error:
        if not quietly:
            warnings.warn(
                f"Could not write {error.filename} ({error.strerror}). A resumed run would start from an earlier step.",
                stacklevel=2,
            )
        return False
    return True


def save_trainer(trainer: Trainer, dataset: Dataset, name: str) -> Run:
    """Ends a training that was done in memory, on this data set, and writes it to a new run folder."""
    trainer.recipe.to_toml()  # What cannot be saved is refused before a folder is made.
    run = Run(new_folder(name), dataset=dataset)
    with run.writing() as new:
        new.begin(trainer.recipe, dataset, compute.thread_count())
        _finish(new, trainer, resumed_from=0)
    return run


def _finish(run: Run, trainer: Trainer, resumed_from: int) -> Model:
    model = trainer.finish()
    results = results_of(
        trainer.latest,
        trainer.dataset,
        steps=trainer.state.steps,
        kept_step=trainer.stopping.best_step if trainer.stopping else trainer.state.steps,
        advice=advice_after_training(trainer.state.optimizer, model),
        seconds=trainer.seconds,
        resumed_from=resumed_from,
        temperature=trainer.temperature,
    )
    run.end(model, trainer.latest.get("test"), results)
    return model
