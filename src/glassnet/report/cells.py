"""Picking and naming a study's cells."""

from typing import Any

from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.report.charts import are_numbers
from glassnet.report.sheet import MissingData, NothingToDraw
from glassnet.studies.results import Cell, Results
from glassnet.studies.study import label
from glassnet.training.run import Run


def at_full_size(results: Results) -> dict[str, Any]:
    """The baseline cell, but with the largest training set. A size of None stands for all of it."""
    cell = dict(results.baseline)
    if sizes := results.axes.get("train_size"):
        cell["train_size"] = max(sizes, key=lambda size: size or float("inf"))
    return cell


def require(results: Results, *keys: str) -> None:
    if missing := [key for key in keys if key not in results.varied]:
        raise NothingToDraw(f"This figure needs a study that varies {' and '.join(missing)}.")


def along(results: Results, key: str, *others: str) -> tuple[list[Cell], str]:
    """The cells that differ from `at_full_size` in `key` alone, and a sentence on the axes that this holds still.

    `others` are axes that the figure goes on to vary itself.
    """
    require(results, key, *others)
    base, values = at_full_size(results), results.axes[key]
    held = {name: base[name] for name in results.varied if name not in (key, *others)}
    cells: list[Cell] = [base | {key: value} for value in (sorted(values) if are_numbers(values) else values)]
    return cells, f" All have {label(held)}." if held else ""


def first_run(results: Results) -> Run:
    for cell in results.cells:
        if runs := results.runs(cell):
            return runs[0]
    raise NothingToDraw("Every trial diverged.")


def samples_of(run: Run) -> Split:
    """Its clean test samples."""
    try:
        return run.dataset.test
    except (InputError, OSError) as error:
        raise MissingData(str(error)) from error
