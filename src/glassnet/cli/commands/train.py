"""glassnet train"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glassnet.cli.common import (
    draw_safely,
    json_option,
    overlap_note,
    plugin_option,
    recipe_keys,
    say,
    set_option,
    threads_option,
)
from glassnet.cli.data import data_options, take_data_keys
from glassnet.errors import InputError

if TYPE_CHECKING:
    from glassnet.tasks import Task
    from glassnet.training.run import Run


@click.command()
@click.argument("data", type=click.Path(), required=False)
@click.option(
    "--recipe",
    type=click.Path(),
    metavar="NAME|FILE.toml",
    help="auto (the default), mlp, cnn and others, or your own.",
)
@click.option(
    "--backbone",
    metavar="NAME|RUN|none",
    help="A trained model to build on, such as microsoft/resnet-18. Photos get one by default.",
)
@click.option("--hidden", metavar="300,100", help="The hidden layers' widths.")
@click.option("--activation", metavar="NAME", help="relu, leaky-relu, sigmoid, tanh, gelu and others.")
@click.option("--steps", metavar="N", help="Train for this many batches.")
@click.option("--epochs", metavar="N", help="Train for this many passes over the data.")
@click.option("--batch-size", metavar="N", help="Samples in a batch.")
@click.option("--lr", type=float, metavar="X", help="The learning rate.")
@click.option("--optimizer", metavar="NAME", help="sgd, momentum, nesterov, rmsprop, adam, adamw or muon.")
@click.option(
    "--noise", metavar="PERCENT", help="Replace this share of each training sample's pixels or cells with noise."
)
@click.option("--class-weights", metavar="balanced|none", help="With balanced, each class weighs the same in all.")
@data_options()
@set_option
@click.option("--eval-every", metavar="STEPS", help="Score this often, each 'epoch', or with 0 only at the end.")
@click.option("--seed", metavar="N", help="Decides all that is random.")
@click.option("--eager", is_flag=True, help="Compile nothing: train in plain NumPy, for print and a debugger.")
@threads_option
@click.option("--out", type=click.Path(path_type=Path), metavar="RUN", help="By default, a new folder in runs/.")
@click.option("--resume", is_flag=True, help="Go on with the run in --out, or else the last one stopped.")
@click.option("--overwrite", is_flag=True, help="Replace the run in --out.")
@click.option("--no-report", is_flag=True, help="Draw no report.")
@plugin_option
@json_option
def train(
    data: str | None,
    recipe: str | None,
    settings: tuple[str, ...],
    eager: bool,
    threads: int | None,
    out: Path | None,
    resume: bool,
    overwrite: bool,
    no_report: bool,
    plugins: tuple[str, ...],
    as_json: bool,
    **flags: Any,
) -> None:
    """Train a network, and save it in a run folder with a report.

    DATA is a table, a text, a folder of images for each class, arrays, IDX files, or mnist (the default),
    fashion-mnist, kmnist, emnist, cifar-10, shakespeare, or a toy set such as xor. Flags override the recipe.
    """
    from glassnet import compute
    from glassnet.cli.progress import watch
    from glassnet.training import session

    verbatim = take_data_keys(flags)  # These are not TOML: a backbone may be a run that is called 2024.
    if backbone := flags.pop("backbone"):
        verbatim["backbone"] = backbone
    keys = recipe_keys([*settings, *(f"{key}={value}" for key, value in flags.items() if value is not None)])
    try:
        with compute.eager(eager):
            run = session.train(
                data,
                recipe,
                out=out,
                resume=resume,
                overwrite=overwrite,
                threads=threads,
                plugins=plugins,
                watcher=watch,
                keys=keys | verbatim,
            )
    except KeyboardInterrupt:
        say("Stopped. Give the same command with --resume to go on.")
        sys.exit(130)
    results = run.results
    print(json.dumps(results | {"run": str(run.folder)}) if as_json else _summary(results, run.head.task), flush=True)
    _say_diagnoses(run)
    page = None if no_report else draw_safely(run)
    if not as_json:
        print(f"Report: {page}" if page else f"Run: {run.folder}")


def _say_diagnoses(run: "Run") -> None:
    """The same findings as the report's."""
    from glassnet.analysis.diagnoses import diagnose
    from glassnet.training.splits import learnt_from

    try:
        found = diagnose(run.head, learnt_from(run.recipe, run.dataset), run.dataset.test, run.recipe.optimizer)
    except (InputError, OSError) as error:  # A finished run can be resumed after its data has gone.
        say(f"The run could not be diagnosed: {error}")
        return
    for diagnosis in found:
        say(f"Warning: {diagnosis}")


def _summary(results: dict[str, Any], task: "Task") -> str:
    from glassnet.display import counted

    splits = [name for name in ("test", "train", "validation", "noisy_test") if f"{name}_{task.measure.key}" in results]
    scores = {name: task.score_text(results, f"{name}_") for name in splits}
    others = [f"{name} {scores[name]}" for name in ("train", "validation") if name in scores]
    headline = f"Test {task.score_name}: {scores['test']}" if "test" in scores else "No test score"
    text = f"{headline} ({'; '.join(others)})"
    if "noisy_test" in scores:
        text += f", and {scores['noisy_test']} on test samples damaged as in training"
    seconds = results["train_seconds"]
    text += f", after {counted(results['steps'], 'step')} in {seconds:,.{1 if seconds >= 1 else 3}f} s"
    if results["kept_step"] != results["steps"]:
        text += f"; early stopping kept step {results['kept_step']:,}"
    text += overlap_note(results.get("overlap"), results.get("test_count", 0))
    return f"{text}\n{task.baseline_text(results)}".rstrip()
