"""The arguments that several commands take, and their way of speaking."""

import sys
from pathlib import Path
from typing import Annotated

import typer

RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or its model file.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as one JSON object.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Use at most this many threads.")]
PluginFiles = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", help="A Python file with your own layers, losses or optimizers."),
]


def say(message: str) -> None:
    """Progress and problems go to stderr, and only results to stdout."""
    print(message, file=sys.stderr, flush=True)
