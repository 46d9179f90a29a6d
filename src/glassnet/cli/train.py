"""glassnet train"""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from glassnet.cli.common import Json, PluginFiles, Threads, say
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


def train(
    data: Annotated[str | None, Argument(metavar="DATA", help="mnist (the default), or a folder of IDX files.")] = None,
    recipe: Annotated[
        str | None, Option(metavar="NAME|FILE.toml", help="mlp (the default), relu-100, sigmoid-50.")
    ] = None,
    hidden: Annotated[str | None, Option(metavar="300,100", help="The hidden layers' widths.")] = None,
    activation: Annotated[str | None, Option(metavar="NAME", help="relu, leaky-relu, sigmoid, tanh, identity.")] = None,
    steps: Annotated[int | None, Option(help="Train for this many batches.")] = None,
    epochs: Annotated[float | None, Option(help="Train for this many passes over the data.")] = None,
    batch_size: Annotated[int | None, Option(help="Samples in a batch.")] = None,
    lr: Annotated[float | None, Option(help="The learning rate.")] = None,
    optimizer: Annotated[str | None, Option(metavar="NAME", help="sgd, momentum, nesterov, adam, adamw.")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set any recipe key.")] = None,
    eval_every: Annotated[str | None, Option(metavar="STEPS", help="Score this often; 0 for only at the end.")] = None,
    seed: Annotated[int | None, Option(help="Decides all that is random.")] = None,
    threads: Threads = None,
    out: Annotated[Path | None, Option(metavar="RUN", help="The run folder. By default a new one in runs/.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out, or the last one stopped.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    no_report: Annotated[bool, Option("--no-report", help="Draw no report.")] = False,
    plugins: PluginFiles = None,
    as_json: Json = False,
) -> None:
    """Train a network, and save it in a run folder with a report. Flags override the recipe."""
    from glassnet.cli.progress import watch
    from glassnet.training import session
    from glassnet.training.run import REPORT

    as_text = {"hidden": hidden, "eval_every": eval_every}
    keys = _settings([*(settings or []), *(f"{key}={text}" for key, text in as_text.items() if text is not None)])
    flags = {"activation": activation, "steps": steps, "epochs": epochs, "batch_size": batch_size, "lr": lr}
    keys |= {key: value for key, value in (flags | {"optimizer": optimizer, "seed": seed}).items() if value is not None}
    try:
        run = session.train(
            data,
            recipe,
            out=out,
            resume=resume,
            overwrite=overwrite,
            threads=threads,
            plugins=plugins or (),
            watcher=watch,
            keys=keys,
        )
    except KeyboardInterrupt:
        say("Stopped. Give the same command with --resume to go on.")
        raise typer.Exit(130) from None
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
    others = ", ".join(
        f"{name} {results[key]:.2%}" for name in ("train", "validation") if (key := f"{name}_accuracy") in results
    )
    kept = f"; early stopping kept step {results['kept_step']:,}" if results["kept_step"] != results["steps"] else ""
    return f"Test accuracy: {results['test_accuracy']:.2%} ({others}), after {results['steps']:,} steps in {results['train_seconds']:.1f} s{kept}"
