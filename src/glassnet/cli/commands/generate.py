"""glassnet generate"""

import json
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import json_option, plugin_option, run_argument, threads_option
from glassnet.errors import InputError

FLUSH_SECONDS = 0.03  # A terminal would be slower than a small model, if it were sent each token apart.


@click.command()
@run_argument
@click.option("--prompt", default="", metavar="TEXT", help="The text to continue.")
@click.option("--length", default=500, type=click.IntRange(min=0), metavar="N", help="How many tokens to add (500).")
@click.option(
    "--temperature", default=0.8, metavar="X", help="Higher is wilder, and 0 takes the likeliest token (0.8)."
)
@click.option("--top-k", default=0, type=click.IntRange(min=0), metavar="N", help="Draw only from the N likeliest.")
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="The same seed gives the same text.")
@threads_option
@plugin_option
@json_option
def generate(
    run: Path, prompt: str, threads: int | None, plugins: tuple[str, ...], as_json: bool, **sampling: Any
) -> None:
    """Write text with a language model.

    RUN is a run folder or its model file, from training on a text or from `glassnet import`.
    """
    from glassnet import compute
    from glassnet.model.language import LanguageModel
    from glassnet.model.loading import load

    model = load(run, plugins)
    if not isinstance(model, LanguageModel):
        raise InputError(f"{run} was trained to {model.task.aim}, so it cannot write. Train on a text file.")
    with compute.threads(threads):
        if as_json:
            print(json.dumps({"text": model.generate(prompt, **sampling)}))
        else:
            _print_as_it_comes(prompt, model.stream(prompt, **sampling))


def _print_as_it_comes(prompt: str, pieces: Iterable[str]) -> None:
    due = 0.0
    sys.stdout.write(prompt)
    for piece in pieces:
        sys.stdout.write(piece)
        if (now := time.monotonic()) >= due:
            sys.stdout.flush()
            due = now + FLUSH_SECONDS
    print(flush=True)
