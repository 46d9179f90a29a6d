"""glassnet train"""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import json_option, plugin_option, say, threads_option
from glassnet.errors import InputError


def _value(text: str) -> Any:
    """A TOML value, or else the text itself, so that a name needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _settings(pairs: list[str]) -> dict[str, Any]:
    keys = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as dropout=0.2, not {pair!r}.")
        key, text = key.strip().replace("-", "_"), text.strip()
        is_list = key in ("hidden", "eval_on") and not text.startswith("[")
        keys[key] = [_value(item.strip()) for item in text.split(",") if item.strip()] if is_list else _value(text)
    return keys


@click.command()
@click.argument("data", required=False)
@click.option("--recipe", metavar="NAME|FILE.toml", help="mlp (the default), relu-100, sigmoid-50, or your own.")
@click.option("--hidden", metavar="300,100", help="The hidden layers' widths.")
@click.option("--activation", metavar="NAME", help="relu, leaky-relu, sigmoid, tanh or identity.")
@click.option("--steps", metavar="N", help="Train for this many batches.")
@click.option("--epochs", metavar="N", help="Train for this many passes over the data.")
@click.option("--batch-size", metavar="N", help="Samples in a batch.")
@click.option("--lr", type=float, metavar="X", help="The learning rate.")
@click.option("--optimizer", metavar="NAME", help="sgd, momentum, nesterov, adam or adamw.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set any key of the recipe.")
@click.option("--eval-every", metavar="STEPS", help="Score this often, each 'epoch', or with 0 only at the end.")
@click.option("--seed", metavar="N", help="Decides all that is random.")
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

    DATA is mnist (the default), or a folder of IDX files. Flags override the recipe.
    """
    from glassnet.cli.progress import watch
    from glassnet.training import session
    from glassnet.training.run import REPORT

    keys = _settings([*settings, *(f"{key}={value}" for key, value in flags.items() if value is not None)])
    try:
        run = session.train(
            data,
            recipe,
            out=out,
            resume=resume,
            overwrite=overwrite,
            threads=threads,
            plugins=plugins,
            watcher=watch,
            keys=keys,
        )
    except KeyboardInterrupt:
        say("Stopped. Give the same command with --resume to go on.")
        sys.exit(130)
    results = run.results
    if results["advice"]:
        say(f"Warning: {results['advice']}")
    print(json.dumps(results | {"run": str(run.folder)}) if as_json else _summary(results), flush=True)
    if not no_report:
        try:
            from glassnet.report.page import write_report

            write_report(run)
        except Exception as error:
            say(f"Warning: the model is saved, but its report failed ({error}). `glassnet report` tries again.")
            no_report = True
    if not as_json:
        print(f"Run: {run.folder}" if no_report else f"Report: {run.folder / REPORT}")


def _summary(results: dict[str, Any]) -> str:
    others = [
        f"{name} {results[key]:.2%}" for name in ("train", "validation") if (key := f"{name}_accuracy") in results
    ]
    text = f"Test accuracy: {results['test_accuracy']:.2%} ({', '.join(others)})"
    text += f", after {results['steps']:,} steps in {results['train_seconds']:.1f} s"
    if results["kept_step"] != results["steps"]:
        text += f"; early stopping kept step {results['kept_step']:,}"
    return text
