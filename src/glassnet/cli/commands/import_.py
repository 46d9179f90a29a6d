"""glassnet import"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glassnet.cli.common import draw_safely, json_option
from glassnet.cli.data import data_options, take_data_keys
from glassnet.errors import InputError

if TYPE_CHECKING:
    from glassnet.data.dataset import Dataset
    from glassnet.model.model import Model


@click.command("import")
@click.argument("source", metavar="OWNER/NAME|FOLDER|FILE.npz", type=click.Path())
@click.argument("data", type=click.Path(), required=False)
@click.option("--activation", metavar="NAME", help="For FILE.npz: between the layers, such as relu or sigmoid.")
@click.option("--scale", type=float, metavar="X", help="For FILE.npz: what the inputs were divided by: 255, or 1.")
@click.option("--mean", type=float, metavar="X", help="For FILE.npz: what was taken off the inputs before that (0).")
@click.option("--out", type=click.Path(path_type=Path), metavar="RUN", help="By default, a new folder in runs/.")
@click.option("--overwrite", is_flag=True, help="Replace a run that is already there.")
@click.option("--no-report", is_flag=True, help="Do not draw the report.")
@data_options()
@json_option
def import_(source: str, out: Path | None, overwrite: bool, no_report: bool, as_json: bool, **flags: Any) -> None:
    """Make a run of a model that was trained elsewhere.

    OWNER/NAME is a model on Hugging Face, such as microsoft/resnet-18, facebook/dinov2-small or
    distilbert/distilgpt2, and FOLDER holds such a model's files.

    FILE.npz holds W1, b1, W2, b2 and so on, or a PyTorch Sequential's 0.weight, 0.bias and so on. It may also be
    FILE.safetensors. DATA is what they learnt from, mnist by default.
    """
    from glassnet import interop
    from glassnet.training.run import Run, new_folder

    if out:
        Run(out).check_free(overwrite)  # Before any download.
    is_file = Path(source).is_file() or source.lower().endswith(".npz")
    model, dataset = _arrays(source, **flags) if is_file else (_pretrained(source, **flags), None)
    name = Path(source).stem if is_file else Path(source).resolve().name
    run = interop.save_run(model, dataset, out or new_folder(name), overwrite)
    page = None if no_report else draw_safely(run)
    if as_json:
        print(json.dumps(run.results | {"run": str(run.folder)}))
        return
    if dataset:
        print(f"Test {model.task.score_name}: {model.task.score_text(run.results, 'test_')}")
    else:
        print(f"Imported {model.parameters.count:,} parameters, which {model.task.aim}.")
    print(f"Run: {run.folder}" + (f"\nReport: {page}" if page else ""))


def _arrays(
    file: str, data: str | None, activation: str | None, scale: float | None, mean: float | None, **flags: Any
) -> tuple["Model", "Dataset"]:
    from glassnet import interop
    from glassnet.data.loading import load_dataset

    if file.endswith(".json") or (file.endswith(".safetensors") and Path(file).with_name("config.json").exists()):
        raise InputError(f"{file} is only part of a model. Give the folder that holds it.")
    if activation is None or scale is None:
        raise InputError(f"{file} needs --activation and --scale, such as --activation relu --scale 255.")
    dataset = load_dataset(data or "mnist", **take_data_keys(flags))
    return interop.from_weights(Path(file), dataset, activation=activation, scale=scale, mean=mean or 0.0), dataset


def _pretrained(source: str, **flags: Any) -> "Model":
    from glassnet import interop

    if any(value not in (None, ()) for value in flags.values()):
        raise InputError(
            f"{source} is a whole model, so it takes no data, --activation or --scale. Import it, and then score it "
            "with `glassnet evaluate RUN DATA`."
        )
    return interop.from_pretrained(source)
