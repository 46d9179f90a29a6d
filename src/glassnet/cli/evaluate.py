"""glassnet evaluate"""

import json
from pathlib import Path

import click

from glassnet.cli.common import json_option, plugin_option, run_argument, threads_option


@click.command()
@run_argument
@click.argument("data", required=False)
@threads_option
@plugin_option
@json_option
def evaluate(run: Path, data: str | None, threads: int | None, plugins: tuple[str, ...], as_json: bool) -> None:
    """Score a saved model on a data set's test split.

    RUN is a run folder or its model file. DATA is the run's own by default.
    """
    from glassnet import compute
    from glassnet.data.catalogue import load_dataset
    from glassnet.model.storage import load
    from glassnet.training.run import Run

    model, saved = load(run, plugins), Run(run, plugins)
    dataset = saved.dataset if data is None and saved.has_begun else load_dataset(data or "mnist")
    with compute.threads(threads):
        result = model.evaluate(dataset.test)
    if as_json:
        tables = {"classes": result.classes.tolist(), "confusion": result.confusion.tolist()}
        print(json.dumps({"accuracy": result.accuracy, "loss": result.loss, "count": result.count} | tables))
        return
    print(
        f"Accuracy: {result.accuracy:.2%} on {result.count:,} test samples of {dataset.source} (loss {result.loss:.4f})"
    )
    names = [str(name) for name in result.classes.tolist()]
    for number, (name, row) in enumerate(zip(names, result.confusion, strict=True)):
        if row.sum():
            print(f"  {name:>{max(map(len, names))}}  {row[number] / row.sum():7.2%}  of {row.sum():,}")
