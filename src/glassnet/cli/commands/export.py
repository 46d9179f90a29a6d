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
    from glassnet.data.scaling import Scaling
    from glassnet.interop.dense import activation_of
    from glassnet.model.registry import describe
    from glassnet.model.storage import load
    from glassnet.training.run import Run

    model = load(run, plugins)
    Run(run).check_output(file, run, *plugins)
    interop.export(model, file)
    facts: dict[str, object] = {}
    if file.suffix.lower() == ".npz":  # The arrays do not say these.
        scale = model.scaling.high if isinstance(model.scaling, Scaling) else 1
        facts = {"activation": describe(activation_of(model.network)), "scale": scale}
        if not model.is_regression:
            facts["classes"] = model.classes.tolist()
    if as_json:
        print(json.dumps({"file": str(file)} | facts))
    else:
        print(f"Wrote {file}", *(f"  {name}: {value}" for name, value in facts.items()), sep="\n")
