"""The flags that say how to read data."""

from collections.abc import Callable
from typing import Any

import click

from glassnet.errors import InputError

_OPTIONS = {
    "test": click.option(
        "--test",
        type=click.Path(),
        metavar="DATA|none",
        help="The test samples. Otherwise they are the data's own, or a fifth of it. none holds nothing out.",
    ),
    "label": click.option(
        "--label",
        multiple=True,
        metavar="COLUMN",
        help="The column to predict, by its name or its number from 1. Repeat it for several.",
    ),
    "task": click.option(
        "--task",
        metavar="NAME",
        help="classification, regression, multilabel, reconstruct or text. By default, the labels decide.",
    ),
    "columns": click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=KIND",
        help="Take a column as number, category, text, date, date-dmy, date-mdy or date-ymd, or drop it.",
    ),
    "group": click.option(
        "--group", metavar="COLUMN|none", help="Keep the rows that share this column's code on one side of every split."
    ),
    "split": click.option(
        "--split",
        metavar="random|time",
        help="Hold out random rows, or the latest. By default, the rows' order decides.",
    ),
    "missing": click.option(
        "--missing", multiple=True, metavar="VALUE|none", help="A value that stands for an empty cell, such as -9999."
    ),
    "header_row": click.option(
        "--header-row", metavar="N", help="The row with the columns' names, or 0 if there is none."
    ),
    "image_size": click.option(
        "--image-size", metavar="N|HxW", help="Resize images to this. By default a backbone's, or their own up to 64."
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="Of a text file that is not UTF-8, such as cp1252 or shift-jis."
    ),
    "decimal": click.option("--decimal", metavar=".|,", help="The decimal mark, where a file does not show it."),
    "sheet": click.option("--sheet", metavar="NAME", help="Which sheet of a workbook."),
}


def data_options(*leave_out: str) -> Callable[[Any], Any]:
    def add(command: Any) -> Any:
        for key, option in reversed(_OPTIONS.items()):
            if key not in leave_out:
                command = option(command)
        return command

    return add


def take_data_keys(options: dict[str, Any]) -> dict[str, Any]:
    """Takes those flags out of a command's options, and gives the ones that were set as recipe keys."""
    keys = {key: value for key in _OPTIONS if (value := options.pop(key, None))}
    if "columns" in keys:
        keys["columns"] = dict(map(_name_and_kind, keys["columns"]))
    return keys


def _name_and_kind(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name:
        raise InputError(f"--column takes NAME=KIND, such as zip=category, not {text!r}.")
    return name, kind
