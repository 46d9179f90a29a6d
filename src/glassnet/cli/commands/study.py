"""glassnet study"""

import json
import sys
from pathlib import Path
from typing import Any

import click

from glassnet.cli.common import draw_safely, json_option, pdf_option, plugin_option, recipe_keys, say, set_option
from glassnet.cli.data import data_options, take_data_keys
from glassnet.cli.paper import figures_at, pdf_width_option


def _progress(folder: Path, done: int, total: int) -> None:
    line = f"[{'#' * (20 * done // total):<20}] {done:,}/{total:,} trials in {folder}"
    print(line, end="\r" if sys.stderr.isatty() and done < total else "\n", file=sys.stderr, flush=True)


def _numbers(results: Any) -> dict[str, Any]:
    """`accuracy[cell][test]`, or `r2`. The noise study leaves out the clean test, which is its level 0."""
    tests = results.tests
    found: dict[str, Any] = {"cells": results.cells}
    if list(results.axes) == ["noise"] and {test.name for test in tests} == {"clean", "noise"}:
        tests = tests[1:]
        found |= {"train_noise": results.axes["noise"], "test_noise": [test.level for test in tests]}
    estimates = [[results.score(cell, test) for test in tests] for cell in results.cells]
    for key, part in ((results.measure.key, "mean"), ("low", "low"), ("high", "high")):
        found[key] = [[getattr(each, part) if each.seeds else None for each in row] for row in estimates]
    return found | {"tests": tests}


@click.command()
@click.argument("name", type=click.Path(), metavar="noise|width|depth|double-descent|robustness|FILE.toml")
@click.argument("data", type=click.Path(), required=False)
@click.option(
    "--recipe",
    type=click.Path(),
    metavar="NAME|FILE.toml",
    help="By default the study's own, or else relu-100 on mnist and auto on other data.",
)
@click.option("--repeats", type=int, metavar="N", help="Seeds for each setting. Most studies have 3.")
@click.option("--folds", type=int, metavar="K", help="Repeat it over K stratified splits of all the data.")
@click.option("--train-sizes", is_flag=True, help="Also vary the training set's size, with and without noise.")
@click.option("--denoise", is_flag=True, help="Also try an autoencoder that cleans the noise away first.")
@click.option(
    "--baseline", multiple=True, metavar="KEY=VALUE", help="The cell to compare the others with. By default, the first."
)
@data_options()
@set_option
@click.option("--jobs", type=int, metavar="N", help="Trials at a time. By default, one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the trials on this Dask cluster.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="By default, a folder in studies/.")
@click.option("--overwrite", is_flag=True, help="Replace the results of another study in --out.")
@click.option("--no-report", is_flag=True, help="Draw no report.")
@pdf_option
@pdf_width_option
@plugin_option
@json_option
def study(name: str, data: str | None, settings: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Train a grid of networks, score them, and report with error bars.

    DATA is as for `glassnet train`. A stopped study goes on from its finished trials when it is given again.
    """
    from glassnet.studies.findings import findings
    from glassnet.studies.runner import run_study
    from glassnet.studies.study import load_study, with_scarce_data

    chosen = load_study(name).changed(
        recipe_keys(settings) | take_data_keys(options), **{key: options[key] for key in ("recipe", "repeats", "folds")}
    )
    chosen = chosen.changed(denoise=options["denoise"] or None, baseline=recipe_keys(options["baseline"]) or None)
    dataset = chosen.dataset(data, options["plugins"])
    if options["train_sizes"]:
        chosen = with_scarce_data(chosen, len(dataset.train))
    try:
        results = run_study(
            chosen,
            dataset,
            progress=_progress,
            **{key: options[key] for key in ("out", "overwrite", "jobs", "scheduler", "plugins")},
        )
    except KeyboardInterrupt:
        say("\nStopped. Give the same command to go on from the finished trials.")
        sys.exit(130)
    if as_json:
        print(json.dumps(_numbers(results) | {"findings": findings(results), "study": str(results.folder)}), flush=True)
    else:
        print(*findings(results), f"Results: {results.folder / 'results.csv'}", sep="\n", flush=True)
    if options["no_report"]:
        return
    with figures_at(options["pdf_width"]):
        page = draw_safely(results, options["pdf"] or bool(options["pdf_width"]))
    if page and not as_json:
        print(f"Report: {page}")
