"""The flags that say how to read data."""

from collections.abc import Callable
from typing import Any

import click

from glassnet.errors import InputError

_FLAGS = {
    "--test": ("DATA", "The test samples. Otherwise they are the data's own, or a fifth of it."),
    "--label": ("COLUMN", "The column to predict, by its name or its number from 1."),
    "--task": ("classification|regression", "By default, the labels decide."),
    "--column": ("NAME=number|category|drop", "How to take a column."),
    "--image-size": ("N|HxW", "Resize images to this. By default their common size, up to 64."),
    "--encoding": ("NAME", "Of a text file that is not UTF-8, such as cp1252 or shift-jis."),
    "--decimal": (".|,", "The decimal mark, where a file does not show it."),
    "--sheet": ("NAME", "Which sheet of a workbook."),
}


def data_options(*leave_out: str) -> Callable[[Any], Any]:
    def add(command: Any) -> Any:
        for flag, (metavar, help) in reversed(_FLAGS.items()):
            if flag not in leave_out:
                kind = click.Path() if metavar == "DATA" else str
                command = click.option(flag, type=kind, metavar=metavar, help=help, multiple=flag == "--column")(
                    command
                )
        return command

    return add


def take_data_keys(options: dict[str, Any]) -> dict[str, Any]:
    """Takes those flags out of a command's options, and gives the ones that were set as recipe keys."""
    keys = {name: options.pop(name, None) for name in (flag[2:].replace("-", "_") for flag in _FLAGS)}
    pairs = [pair.rpartition("=") for pair in keys.pop("column") or ()]
    if wrong := [kind for name, _, kind in pairs if not name]:
        raise InputError(f"--column takes NAME=KIND, such as zip=category, not {wrong[0]!r}.")
    keys["columns"] = {name: kind for name, _, kind in pairs}
    return {key: value for key, value in keys.items() if value}
