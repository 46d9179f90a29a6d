"""What several commands share: their arguments, recipe keys from the command line, and messages."""

import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glassnet.errors import InputError

if TYPE_CHECKING:
    from glassnet.studies.results import Results
    from glassnet.training.run import Run

run_argument = click.argument("run", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Use at most this many threads."
)
set_option = click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set any key of the recipe.")
pdf_option = click.option("--pdf", is_flag=True, help="Also save each figure as PDF.")
plugin_option = click.option(
    "--plugin",
    "plugins",
    type=click.Path(),
    multiple=True,
    metavar="FILE.py",
    help="A file with your own layers, corruptions and so on.",
)


def say(message: str) -> None:
    """Progress and problems go to stderr, and only results to stdout."""
    print(message, file=sys.stderr, flush=True)


def overlap_note(overlap: int | None, count: int) -> str:
    """On a line of its own, to follow a score."""
    return f"\n{overlap:,} of the {count:,} test samples are also training samples." if overlap else ""


def draw_safely(subject: "Run | Results", pdf: bool = False) -> Path | None:
    """Writes the report of something that is already saved, so a failure to draw is only a warning."""
    try:
        from glassnet.report.page import write_report

        return write_report(subject, pdf=pdf)
    except Exception as error:
        say(f"Warning: the results are saved, but their report failed ({error}). `glassnet report` tries again.")
        return None


def _value(text: str) -> Any:
    """A TOML value, or else the text itself, so that a name needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def recipe_keys(pairs: Iterable[str]) -> dict[str, Any]:
    keys = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as dropout=0.2, not {pair!r}.")
        key, text = key.strip().replace("-", "_"), text.strip()
        is_list = key in ("hidden", "eval_on", "fold", "freeze") and not text.startswith("[")
        keys[key] = [_value(item.strip()) for item in text.split(",") if item.strip()] if is_list else _value(text)
    return keys
