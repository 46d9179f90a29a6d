"""glassnet import"""

import json
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import draw_safely, json_option
from glassnet.cli.data import data_options, take_data_keys


@click.command("import")
@click.argument("weights", metavar="FILE.npz", type=click.Path(path_type=Path))
@click.argument("data", type=click.Path(), default="mnist")
@click.option("--activation", required=True, metavar="NAME", help="Between the layers, such as relu or sigmoid.")
@click.option("--scale", required=True, type=float, metavar="X", help="What the inputs were divided by: 255, or 1.")
@click.option("--mean", default=0.0, metavar="X", help="What was taken off the inputs before that (0).")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="RUN", help="The run folder to write.")
@click.option("--overwrite", is_flag=True, help="Replace a run that is already there.")
@click.option("--no-report", is_flag=True, help="Do not draw the report.")
@data_options()
@json_option
def import_(
    weights: Path,
    data: str,
    activation: str,
    scale: float,
    mean: float,
    out: Path,
    overwrite: bool,
    no_report: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Make a run of weights that were trained elsewhere.

    FILE.npz holds W1, b1, W2, b2 and so on. DATA is what they learnt from, mnist by default.
    """
    from glassnet import interop
    from glassnet.data.loading import load_dataset

    dataset = load_dataset(data, **take_data_keys(flags))
    model = interop.from_weights(weights, dataset, activation=activation, scale=scale, mean=mean)
    run = interop.save_run(model, dataset, out, overwrite)
    page = None if no_report else draw_safely(run)
    if as_json:
        print(json.dumps(run.results | {"run": str(run.folder)}))
        return
    print(f"Test {model.task.score_name}: {model.task.score_text(run.results, 'test_')}")
    print(f"Run: {run.folder}" + (f"\nReport: {page}" if page else ""))
