"""glassnet read"""

import json
import sys
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import json_option, plugin_option, say, threads_option
from glassnet.errors import InputError

_EXPLANATION_HEADINGS = (b">3. What the network saw", b">No digit was found")


def _with_folders_listed(names: tuple[str, ...]) -> tuple[str, ...]:
    from glassnet.data.readers.images import picture_files

    images = []
    for name in names:
        found = picture_files(Path(name)) if Path(name).is_dir() else [name]
        if not found:
            raise InputError(f"The folder {name} holds no pictures.")
        images += found
    return tuple(images)


def _figure_names(images: tuple[str, ...]) -> list[str]:
    """Each image's own name, numbered if two of them share one."""
    stems = [Path(image).stem for image in images]
    are_distinct = len({stem.casefold() for stem in stems}) == len(stems)
    return [f"{stem}.svg" if are_distinct else f"{number}-{stem}.svg" for number, stem in enumerate(stems, 1)]


def _check_is_explanation(path: Path) -> None:
    """The user named only the folder, so a drawing of their own in it is not replaced."""
    if path.is_file() and not any(heading in path.read_bytes() for heading in _EXPLANATION_HEADINGS):
        raise InputError(f"{path} is not an explanation, and would be lost. Give --explain another folder.")


def _check_table(path: Path, inputs: list[str | Path]) -> None:
    from glassnet.model import folders

    if path.suffix.lower() != ".csv":  # In `--out *.jpg`, it would be a photo.
        raise InputError(f"--out writes a CSV file, so {path} must end in .csv. Give a name such as lines.csv.")
    folders.check_output(path, inputs)
    path.parent.mkdir(parents=True, exist_ok=True)


@click.command()
@click.argument("images", type=click.Path(readable=False), nargs=-1, required=True, metavar="IMAGE...")
@click.option("--model", "run", type=click.Path(path_type=Path), metavar="RUN", help="Use your own model.")
@click.option("--single", is_flag=True, help="Each image holds one digit.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.csv", help="Write a row for each line."
)
@click.option(
    "--explain", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Draw each stage in this folder."
)
@threads_option
@plugin_option
@json_option
def read(
    images: tuple[str, ...],
    run: Path | None,
    single: bool,
    out: Path | None,
    explain: Path | None,
    threads: int | None,
    plugins: tuple[str, ...],
    as_json: bool,
) -> None:
    """Read handwritten numbers, dates and sums in photos, scans or drawings.

    A folder stands for all the pictures in it. A doubtful character is printed as [7?].
    """
    from glassnet import compute, files
    from glassnet.handwriting.classifier import image_format
    from glassnet.handwriting.reader import read_digits
    from glassnet.handwriting.table import to_csv
    from glassnet.model import folders
    from glassnet.model.loading import load

    images = _with_folders_listed(images)
    model = load(run, plugins) if run else None
    if model:
        image_format(model)  # Refuses an unsuitable model once, and not for every image.
    if out:
        _check_table(out, [*images, *plugins])
    if explain:
        from glassnet.report.explanation import explanation

        for name in _figure_names(images):
            folders.check_output(explain / name, images)
            _check_is_explanation(explain / name)
        explain.mkdir(parents=True, exist_ok=True)
    results: list[dict[str, Any]] = []
    pages = []
    for image, figure_name in zip(images, _figure_names(images), strict=True):
        try:
            with compute.threads(threads):
                reading = read_digits(image, single, model)
        except InputError as error:
            say(f"Error: {error}")
            results.append({"path": image, "text": "", "error": str(error)})
            continue
        results.append({"path": image} | reading.as_dict())
        pages.append((image, reading.lines))
        if not as_json:
            heading = f"{image}:\n" if len(reading.lines) > 1 else f"{image}: "
            print(f"{heading if len(images) > 1 else ''}{reading}", flush=True)
        if explain:
            folders.write_output(explain / figure_name, explanation(reading).to_svg())
            say(f"Explanation: {explain / figure_name}")
    if out and pages:  # If nothing could be opened, an earlier table is kept.
        written = files.replace_table(out, to_csv(pages), folders.write_output)
        say(f"Table: {written}")
    if as_json:
        print(json.dumps({"images": results}))
    if any("error" in result for result in results):
        sys.exit(2)
