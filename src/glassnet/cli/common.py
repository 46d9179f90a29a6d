"""The arguments that several commands take, and their way of speaking."""

import sys
from pathlib import Path

import click

run_argument = click.argument("run", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Use at most this many threads."
)
plugin_option = click.option(
    "--plugin", "plugins", multiple=True, metavar="FILE.py", help="A file with your own layers, losses or optimizers."
)


def say(message: str) -> None:
    """Progress and problems go to stderr, and only results to stdout."""
    print(message, file=sys.stderr, flush=True)
