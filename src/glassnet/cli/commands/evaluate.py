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


def _corruptions(plugins: tuple[str, ...], noise: float | None, corruption: str | None) -> list[Any]:
    from glassnet.model.registry import parse
    from glassnet.perturb.corruptions import Corruption, Noise

    found: list[Any] = []
    if corruption:
        found.append(parse(corruption, Corruption, plugins))
    if noise:
        found.append(Noise(noise))
        if noise < 1:
            say(f"--noise is a percentage, so {noise:g} is less than 1%. For {noise:.0%}, give {100 * noise:g}.")
    return found


def _attack(attack: str | None, certify: bool, **settings: Any) -> Any:
    from glassnet.perturb.attacks import ATTACKS

    settings = {name: value for name, value in settings.items() if value is not None}
    if certify and "epsilon" not in settings:
        raise InputError("--certify needs --epsilon, such as --certify --epsilon 0.1.")
    if certify and settings.get("norm") == "l2":
        raise InputError("--certify bounds each pixel's move, so it works only with --norm linf.")
    if bool(attack or certify) != ("epsilon" in settings):
        raise InputError("--attack and --epsilon go together, such as --attack auto --epsilon 0.1.")
    if attack != "pgd" and settings.keys() & {"steps", "restarts"}:
        raise InputError("--attack-steps and --restarts need --attack pgd.")
    if "norm" in settings and not (attack or certify):
        raise InputError("--norm needs --attack, such as --attack auto --norm l2 --epsilon 2.")
    return ATTACKS[attack](**settings) if attack else None


@click.command()
@run_argument
@click.argument("data", type=click.Path(), required=False)
@click.option(
    "--noise", type=float, metavar="PERCENT", help="Replace this share of each sample's pixels or cells with noise."
)
@click.option("--corruption", metavar="NAME:SEVERITY", help="Such as blur:3. Severities run from 1 to 5.")
@click.option(
    "--attack",
    type=click.Choice(["fgsm", "pgd", "auto"], case_sensitive=False),
    help="Attack each image. auto is the strongest, and the slowest.",
)
@click.option("--certify", is_flag=True, help="Find the share of images that no attack within --epsilon can flip.")
@click.option("--epsilon", type=float, metavar="X", help="How far an attack may go, with the pixels' range as 1.")
@click.option(
    "--norm",
    type=click.Choice(["linf", "l2"], case_sensitive=False),
    help="Whether --epsilon limits each pixel's move (linf, the default), or the length of all the moves.",
)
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
    noise: float | None,
    corruption: str | None,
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
    from glassnet.analysis.certification import certify
    from glassnet.display import short_path
    from glassnet.model.loading import load
    from glassnet.training.run import Run
    from glassnet.training.testing import test_set

    reading = take_data_keys(stress)
    corruptions, attack = _corruptions(plugins, noise, corruption), _attack(**stress)
    if source and not attack:
        raise InputError("--source needs --attack.")
    model = load(run, plugins)
    with compute.threads(threads):
        samples, name, overlap, notes = test_set(Run(run, plugins), model, data, **reading)
        target = load(source, plugins) if source else model
        for each in corruptions:
            samples = target.stressed(samples, each)
        proved = {"certified_accuracy": certify(model, samples, stress["epsilon"]).mean()} if stress["certify"] else {}
        if attack:
            samples = target.stressed(samples, attack, transfer=source is not None)
        result = model.evaluate(samples)
    for note in notes:
        say(note)
    if as_json:
        found = result.scores | proved | {"loss": result.loss, "count": result.count, "overlap": overlap}
        print(json.dumps(found | result.baseline_scores | result.details))
        return
    under = "".join(f", under {each}" for each in (*corruptions, attack) if each)
    under += f" against {source}" if source else ""
    title = model.task.score_name
    score = f"{title[0].upper()}{title[1:]}: {model.task.score_text(result.scores)}"
    doubt = overlap_note(overlap, result.count)
    loss = "" if title == "loss" else f" (loss {result.loss:.4f})"
    print(f"{score} on {result.count:,} test {model.task.sample_noun}s of {short_path(name)}{under}{loss}{doubt}")
    if proved:
        share, epsilon = proved["certified_accuracy"], stress["epsilon"]
        print(f"Certified accuracy: {share:.2%} are proved to stay right if no pixel moves by more than {epsilon:g}")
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
