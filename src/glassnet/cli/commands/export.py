"""glassnet export"""

import json
from pathlib import Path

import click

from glassnet.cli.common import json_option, plugin_option, run_argument


@click.command()
@run_argument
@click.argument("file", metavar="FILE.onnx|FILE.npz", type=click.Path(path_type=Path, dir_okay=False))
@plugin_option
@json_option
def export(run: Path, file: Path, plugins: tuple[str, ...], as_json: bool) -> None:
    """Write a model as ONNX, or its weights as plain arrays.

    RUN is a run folder or its model file. An .onnx file takes the data as stored, and has the scaling and the class
    names inside. An .npz file holds W1, b1, W2, b2 and so on.
    """
    from glassnet import interop
    from glassnet.interop.dense import activation_of
    from glassnet.model.loading import load
    from glassnet.model.registry import describe
    from glassnet.training.run import Run

    model = load(run, plugins)
    Run(run).check_output(file, run, *plugins)
    interop.export(model, file)
    facts: dict[str, object] = {}
    if file.suffix.lower() == ".npz":  # The arrays do not say these.
        facts = {"activation": describe(activation_of(model.network)), "scale": model.encoder.high}
        if model.task.has_classes:
            facts["classes"] = model.classes.tolist()
    if as_json:
        print(json.dumps({"file": str(file)} | facts))
    else:
        print(f"Wrote {file}", *(f"  {name}: {value}" for name, value in facts.items()), sep="\n")
