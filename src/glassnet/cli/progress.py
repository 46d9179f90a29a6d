"""Shows a training run as it goes."""

import sys
import textwrap
import time
from collections.abc import Iterator

from glassnet.cli.common import say
from glassnet.training import advice
from glassnet.training.loop import Step
from glassnet.training.run import Run
from glassnet.training.trainer import Trainer

_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 20


def watch(run: Run, trainer: Trainer) -> Iterator[Step]:
    _introduce(run, trainer)
    yield from _live_bar(trainer) if sys.stderr.isatty() else _logged_bar(trainer)


def _introduce(run: Run, trainer: Trainer) -> None:
    recipe, dataset = trainer.recipe, trainer.dataset
    purposes = {"train": "train", "validation": "validate", "test": "test"}
    splits = ", ".join(f"{trainer.sizes[name]:,} to {verb}" for name, verb in purposes.items() if name in trainer.sizes)
    say(f"{dataset.source}: {splits}, {len(dataset.classes)} classes")
    say(textwrap.indent(repr(trainer.model.network), "  "))
    optimizer = recipe.optimizer
    decay = f", weight decay {optimizer.weight_decay:g}" if optimizer.weight_decay else ""
    say(f"{type(optimizer).__name__} at rate {optimizer.lr:g} ({recipe.schedule}){decay}")
    if recipe.corruptions:
        renewal = "new in every batch" if recipe.fresh_noise else "the same in every epoch"
        say(f"Training images get {' and '.join(map(repr, recipe.corruptions))}, {renewal}")
    if recipe.adversarial:
        say(f"Each batch is attacked by {recipe.adversarial_steps} steps of PGD, at ε up to {recipe.adversarial:g}")
    epochs = trainer.total_steps / trainer.steps_per_epoch
    say(f"{trainer.total_steps:,} steps of {recipe.batch_size:,} samples ({epochs:.3g} epochs), into {run.folder}")
    if doubt := advice.before_training(optimizer):
        say(f"Warning: {doubt}")
    if trainer.descent.steps:
        say(f"Resuming from step {trainer.descent.steps:,}.")


def _status(trainer: Trainer, step: Step) -> str:
    scores = "".join(
        f"  {name} {result.accuracy:.2%}" for name, result in trainer.latest.items() if trainer.scored_step
    )
    return f"step {step.number:,}/{trainer.total_steps:,}  loss {step.loss:.3f}{scores}"


def _live_bar(trainer: Trainer) -> Iterator[Step]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = (BarColumn(_BAR_WIDTH), TimeRemainingColumn(elapsed_when_finished=True), "{task.description}")
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as bar:
        task, due = bar.add_task("", total=trainer.total_steps, completed=trainer.descent.steps), 0.0
        for step in trainer:
            if time.monotonic() >= due or step.number == trainer.total_steps:
                bar.update(task, completed=step.number, description=_status(trainer, step), refresh=True)
                due = time.monotonic() + _REDRAW_SECONDS
            yield step


def _logged_bar(trainer: Trainer) -> Iterator[Step]:
    """A line for each tenth, as a log cannot be redrawn."""
    shown = 10 * trainer.descent.steps // trainer.total_steps
    for step in trainer:
        if (tenths := 10 * step.number // trainer.total_steps) > shown:
            shown = tenths
            say(f"[{'#' * (_BAR_WIDTH * tenths // 10):<{_BAR_WIDTH}}] {_status(trainer, step)}")
        yield step
