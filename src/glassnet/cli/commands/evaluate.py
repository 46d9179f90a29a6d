"""glassnet evaluate"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glassnet.cli.common import json_option, overlap_note, plugin_option, run_argument, say, threads_option
from glassnet.cli.data import data_options, take_data_keys
from glassnet.errors import InputError

if TYPE_CHECKING:
    from glassnet.tasks.task import Breakdown


def _stresses(
    plugins: tuple[str, ...], noise: float | None, corruption: str | None, attack: str | None, **settings: Any
) -> list[Any]:
    from glassnet.model.registry import parse
    from glassnet.perturb.attacks import FGSM, PGD
    from glassnet.perturb.corruptions import Corruption, Noise

    settings = {name: value for name, value in settings.items() if value is not None}
    if bool(attack) != ("epsilon" in settings):
        raise InputError("--attack and --epsilon go together, such as --attack pgd --epsilon 0.1.")
    if attack != "pgd" and settings.keys() - {"epsilon"}:
        raise InputError("--attack-steps and --restarts need --attack pgd.")
    found: list[Any] = []
    if corruption:
        found.append(parse(corruption, Corruption, plugins))
    if noise:
        found.append(Noise(noise))
    if attack:
        found.append(PGD(**settings) if attack == "pgd" else FGSM(**settings))
    return found


@click.command()
@run_argument
@click.argument("data", type=click.Path(), required=False)
@click.option(
    "--noise", type=float, metavar="PERCENT", help="Replace this share of each sample's pixels or cells with noise."
)
@click.option("--corruption", metavar="NAME:SEVERITY", help="Such as blur:3. Severities run from 1 to 5.")
@click.option("--attack", type=click.Choice(["fgsm", "pgd"], case_sensitive=False), help="Attack each image.")
@click.option("--epsilon", type=float, metavar="X", help="How far an attack may move a pixel, as a share of its range.")
@click.option("--attack-steps", "--steps", "steps", type=int, metavar="N", help="PGD's steps (40).")
@click.option("--restarts", type=int, metavar="N", help="PGD's random starts (1).")
@click.option("--source", type=click.Path(path_type=Path), metavar="RUN", help="Attack that model, and score this one.")
@data_options("task", "group", "split", "image_size")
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
    """Score a saved model on test samples.

    RUN is a run folder or its model file. DATA is the run's own by default. Of other data it scores the test part,
    or if there is none, all of it.
    """
    from glassnet import compute
    from glassnet.model.loading import load
    from glassnet.training.run import Run
    from glassnet.training.testing import test_set

    reading = take_data_keys(stress)
    stresses = _stresses(plugins, **stress)
    if source and not stress["attack"]:
        raise InputError("--source needs --attack.")
    model = load(run, plugins)
    with compute.threads(threads):
        samples, name, overlap, notes = test_set(Run(run, plugins), model, data, **reading)
        target = load(source, plugins) if source else model
        for each in stresses:
            samples = target.stressed(samples, each, transfer=source is not None)
        result = model.evaluate(samples)
    for note in notes:
        say(note)
    if as_json:
        found = result.scores | {"loss": result.loss, "count": result.count, "overlap": overlap}
        print(json.dumps(found | result.baseline_scores | result.details))
        return
    under = "".join(f", under {each}" for each in stresses) + (f" against {source}" if source else "")
    title = model.task.score_name
    score = f"{title[0].upper()}{title[1:]}: {model.task.score_text(result.scores)}"
    doubt = overlap_note(overlap, result.count)
    loss = "" if title == "loss" else f" (loss {result.loss:.4f})"
    print(f"{score} on {result.count:,} test {model.task.sample_noun}s of {name}{under}{loss}{doubt}")
    if baseline := model.task.baseline_text(result.baseline_scores):
        print(baseline)
    if result.breakdown:
        _print_breakdown(result.breakdown)


def _print_breakdown(breakdown: "Breakdown") -> None:
    columns = [_aligned([str(name) for name in breakdown.names])]
    columns += [[f"{heading} {cell}" for cell in _aligned(cells)] for heading, cells in breakdown.columns.items()]
    for row in zip(*columns, strict=True):
        print("  " + "  ".join(row))


def _aligned(cells: list[str]) -> list[str]:
    width = max(map(len, cells))
    return [cell.rjust(width) for cell in cells]
