"""glassnet evaluate"""

import json
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import json_option, plugin_option, run_argument, threads_option
from glassnet.errors import InputError


def _stresses(
    plugins: tuple[str, ...], noise: float | None, corruption: str | None, attack: str | None, **settings: Any
) -> list[Any]:
    from glassnet.model.parts import parse
    from glassnet.perturb.attacks import FGSM, PGD
    from glassnet.perturb.corruptions import Corruption, Noise

    settings = {name: value for name, value in settings.items() if value is not None}
    if bool(attack) != ("epsilon" in settings):
        raise InputError("--attack and --epsilon go together, such as --attack pgd --epsilon 0.1.")
    if attack != "pgd" and settings.keys() - {"epsilon"}:
        raise InputError("--attack-steps and --restarts need --attack pgd.")
    found: list[Any] = [parse(corruption, Corruption, plugins)] if corruption else []
    found += [Noise(noise)] if noise else []
    return found + ([{"fgsm": FGSM, "pgd": PGD}[attack](**settings)] if attack else [])


@click.command()
@run_argument
@click.argument("data", required=False)
@click.option("--noise", type=float, metavar="PERCENT", help="Replace this share of each image's pixels with noise.")
@click.option("--corruption", metavar="NAME:SEVERITY", help="Such as blur:3. Severities run from 1 to 5.")
@click.option("--attack", type=click.Choice(["fgsm", "pgd"], case_sensitive=False), help="Attack each image.")
@click.option("--epsilon", type=float, metavar="X", help="How far an attack may move a pixel, as a share of its range.")
@click.option("--attack-steps", "--steps", "steps", type=int, metavar="N", help="PGD's steps (40).")
@click.option("--restarts", type=int, metavar="N", help="PGD's random starts (1).")
@click.option("--source", type=click.Path(path_type=Path), metavar="RUN", help="Attack that model, and score this one.")
@threads_option
@plugin_option
@json_option
def evaluate(
    run: Path,
    data: str | None,
    source: Path | None,
    threads: int | None,
    plugins: tuple[str, ...],
    as_json: bool,
    **stress: Any,
) -> None:
    """Score a saved model on a data set's test split.

    RUN is a run folder or its model file. DATA is the run's own by default.
    """
    from glassnet import compute
    from glassnet.data.catalogue import load_dataset
    from glassnet.model.storage import load
    from glassnet.training.run import Run

    stresses = _stresses(plugins, **stress)
    if source and not stress["attack"]:
        raise InputError("--source needs --attack.")
    model, saved = load(run, plugins), Run(run, plugins)
    dataset = saved.dataset if data is None and saved.has_begun else load_dataset(data or "mnist")
    with compute.threads(threads):
        samples, target = dataset.test, load(source, plugins) if source else model
        for each in stresses:
            samples = target.stressed(samples, each, transfer=source is not None)
        result = model.evaluate(samples)
    if as_json:
        tables = {"classes": result.classes.tolist(), "confusion": result.confusion.tolist()}
        print(json.dumps({"accuracy": result.accuracy, "loss": result.loss, "count": result.count} | tables))
        return
    under = "".join(f", under {each}" for each in stresses) + (f" against {source}" if source else "")
    samples_named = f"{result.count:,} test samples of {dataset.source}{under}"
    print(f"Accuracy: {result.accuracy:.2%} on {samples_named} (loss {result.loss:.4f})")
    names = [str(name) for name in result.classes.tolist()]
    for number, (name, row) in enumerate(zip(names, result.confusion, strict=True)):
        if row.sum():
            print(f"  {name:>{max(map(len, names))}}  {row[number] / row.sum():7.2%}  of {row.sum():,}")
