"""glassnet predict"""

import json
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import json_option, plugin_option, run_argument, say, threads_option
from glassnet.cli.data import data_options, take_data_keys
from glassnet.errors import InputError


@click.command()
@run_argument
@click.argument("inputs", type=click.Path(), metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE.csv",
    help="Write the answers here. Images go to a folder, or to FILE.npy.",
)
@click.option("--probabilities", is_flag=True, help="Add each class's probability to --out or --json.")
@click.option("--threshold", type=float, metavar="X", help="Answer yes from this probability on, and not from 0.5.")
@click.option("--positive", metavar="CLASS", help="Which of two classes is the yes of --threshold.")
@data_options("test", "task", "group", "split", "image_size")
@threads_option
@plugin_option
@json_option
def predict(
    run: Path,
    inputs: tuple[str, ...],
    out: Path | None,
    probabilities: bool,
    threshold: float | None,
    positive: str | None,
    threads: int | None,
    plugins: tuple[str, ...],
    as_json: bool,
    **flags: Any,
) -> None:
    """Answer for new rows or images, in the training data's own labels.

    RUN is a run folder or its model file. Each INPUT is a table, an array, an image or a folder of images.
    """
    from glassnet import compute, files
    from glassnet.model import folders
    from glassnet.model.image_files import write_images
    from glassnet.model.loading import load
    from glassnet.model.predictions import predict_all
    from glassnet.training.run import Run

    model = load(run, plugins)
    are_images = model.task.labels_are_inputs
    if are_images and not (out or as_json):
        raise InputError("This model answers with images. Give --out a folder for them, or FILE.npy.")
    if out and out.is_dir() and not are_images:
        raise InputError(f"--out {out} is a folder. Name a file, such as answers.csv.")
    if out and not out.is_dir():
        Run(run).check_output(out, run, *inputs, *plugins)
    if out and not are_images and out.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"--out writes CSV text, which any spreadsheet opens. Give a name such as {out.stem}.csv.")
    with compute.threads(threads):
        found = predict_all(model, inputs, threshold=threshold, positive=positive, **take_data_keys(flags))
        if probabilities:
            _ = found.probabilities  # Worked out on first use, which must be on these threads.
    for note in found.notes:
        say(note)
    if out and are_images:
        write_images(model, found.labels, found.ids, out)
    elif out:
        out = files.replace_table(out, found.to_csv(probabilities), folders.write_output)
    if as_json:
        answers = {"ids": found.ids, "labels": found.labels.tolist(), "confidences": found.confidences}
        if probabilities:
            answers |= {"classes": model.task.probability_names, "probabilities": found.probabilities.tolist()}
        print(json.dumps(answers))
    else:
        print(f"Wrote {len(found.ids):,} answers to {out}" if out else found)
