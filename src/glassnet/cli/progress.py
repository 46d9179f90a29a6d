"""Shows a training run as it goes."""

import sys
import textwrap
from collections.abc import Iterator

from glassnet.analysis.diagnoses import unusual_rate
from glassnet.cli.common import say
from glassnet.display import counted, short_path
from glassnet.training.loop import Step
from glassnet.training.run import Run
from glassnet.training.trainer import Trainer

_BAR_WIDTH = 20


def watch(run: Run, trainer: Trainer) -> Iterator[Step]:
    _introduce(run, trainer)
    yield from _live_bar(trainer) if sys.stderr.isatty() else _logged_bar(trainer)


def _introduce(run: Run, trainer: Trainer) -> None:
    recipe, dataset = trainer.recipe, trainer.dataset
    purposes = {"train": "train", "validation": "validate", "test": "test"}
    splits = ", ".join(f"{trainer.sizes[name]:,} to {verb}" for name, verb in purposes.items() if name in trainer.sizes)
    say(f"{short_path(dataset.source)}: {splits}")
    for sentence in run.record["data_summary"]:
        say(f"  {sentence}")
    if trainer.model.encoder.is_pretrained:
        say(f"  {recipe.backbone}: {trainer.model.encoder.summary(dataset.sample_shape)}")
    say(textwrap.indent(repr(trainer.model.network), "  "))
    optimizer = recipe.optimizer
    decay = f", weight decay {optimizer.weight_decay:g}" if optimizer.weight_decay else ""
    say(f"{type(optimizer).__name__} at rate {optimizer.lr:g} ({recipe.schedule}){decay}")
    if recipe.validates_out_of_fold:
        say(f"Each of the {recipe.ensemble} members leaves out a part of the samples, by which all are stopped early")
    if recipe.class_weights != "none":
        say(f"Class weights: {recipe.class_weights}")
    if recipe.corruptions:
        renewal = "new in every batch" if recipe.fresh_noise else "the same in every epoch"
        say(f"Training samples get {' and '.join(map(repr, recipe.corruptions))}, {renewal}")
    if recipe.adversarial:
        say(f"Each batch is attacked by {recipe.adversarial_steps} steps of PGD, at ε up to {recipe.adversarial:g}")
    if recipe.certified:
        say(f"Each step descends the worst loss that the bounds allow, at ε up to {recipe.certified:g}")
    epochs = trainer.total_steps / trainer.steps_per_epoch
    size = min(recipe.batch_size, trainer.sizes["train"]) if recipe.sampling == "shuffle" else recipe.batch_size
    steps, samples = counted(trainer.total_steps, "step"), counted(size, "sample")
    say(f"{steps} of {samples} ({epochs:.3g} epochs), into {run.folder}")
    if doubt := unusual_rate(optimizer):
        say(f"Warning: {doubt}")
    if trainer.state.steps:
        say(f"Resuming from step {trainer.state.steps:,}.")


def _status(trainer: Trainer, step: Step) -> str:
    task = trainer.model.task
    measure = "" if task.measure.is_share else f"{task.score_name} "
    latest = trainer.latest if trainer.scored_step else {}
    scores = "".join(f"  {name} {measure}{task.score_text(result.scores)}" for name, result in latest.items())
    return f"step {step.number:,}/{trainer.total_steps:,}  loss {step.loss:.3f}{scores}"


def _live_bar(trainer: Trainer) -> Iterator[Step]:
    from tqdm import tqdm

    look = f"{{bar:{_BAR_WIDTH}}} {{remaining}} {{desc}}"
    with tqdm(total=trainer.total_steps, initial=trainer.state.steps, bar_format=look, dynamic_ncols=True) as bar:
        for step in trainer:
            if bar.update() or step.number == trainer.total_steps:
                bar.set_description_str(_status(trainer, step))
            yield step


def _logged_bar(trainer: Trainer) -> Iterator[Step]:
    """A line for each tenth, as a log cannot be redrawn."""
    shown = 10 * trainer.state.steps // trainer.total_steps
    for step in trainer:
        if (tenths := 10 * step.number // trainer.total_steps) > shown:
            shown = tenths
            say(f"[{'#' * (_BAR_WIDTH * tenths // 10):<{_BAR_WIDTH}}] {_status(trainer, step)}")
        yield step
