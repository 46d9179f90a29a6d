"""glassnet audit"""

import json
import sys
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import json_option, plugin_option, recipe_keys, say, set_option, threads_option
from glassnet.cli.data import data_options, take_data_keys

_PRINTED = 10


def _progress(done: int, total: int) -> None:
    if done == 1:
        say(f"Training a network for each fold, for up to {total:,} steps.")
    if sys.stderr.isatty() and done % 20 == 0:
        print(f"{done / total:.0%}", end="\r", file=sys.stderr, flush=True)


@click.command()
@click.argument("data", type=click.Path(), default="mnist")
@click.option(
    "--recipe",
    type=click.Path(),
    default="auto",
    metavar="NAME|FILE.toml",
    help="The network that judges the labels. By default, the data decides.",
)
@data_options()
@set_option
@threads_option
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="By default, a new folder in runs/.")
@plugin_option
@json_option
def audit(data: str, recipe: str, settings: tuple[str, ...], out: Path | None, as_json: bool, **options: Any) -> None:
    """Rank the training samples whose labels are probably wrong.

    DATA is as for `glassnet train`. With --test none, no samples are held out, so all are audited.
    """
    from glassnet import compute
    from glassnet.report.audit_page import TABLE, claimed, write_audit
    from glassnet.studies import audit as auditing

    if out:
        claimed(out)  # Before the training, which a refusal would waste.
    keys = recipe_keys(settings) | take_data_keys(options)
    with compute.threads(options["threads"]):
        found = auditing.audit(data, recipe, plugins=options["plugins"], progress=_progress, **keys)
        page = write_audit(found, out)
    for line in found.dataset.summary():
        say(line)
    table = page.with_name(TABLE)
    if as_json:
        scores = {f"out_of_fold_{name}": score for name, score in found.metrics.scores.items()}
        print(json.dumps({"suspects": found.suspects.tolist(), **scores, "table": str(table), "report": str(page)}))
        return
    print(*found.summary, sep="\n")
    heading, text = found.origins.heading or "position", found.dataset.fitted_task.answer_text
    for row, position in zip(found.rows(_PRINTED), found.suspects, strict=False):
        given, likely = text(found.dataset.train.labels[position]), text(found.likely[position])
        print(f"{row['rank']:>4}. {heading} {row[heading]}: given {given}, likely {likely}")
    print(f"Suspects: {table}\nReport: {page}")
