"""Safetensors files that carry their own description and format version. Nothing in them is ever run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from glassnet import files
from glassnet.compute import Array
from glassnet.errors import InputError

FORMAT = 2


def check_format(description: Mapping[str, Any], path: Path) -> None:
    if description["format"] > FORMAT:
        raise InputError(
            f"{path} has format {description['format']}, from a newer glassnet. Upgrade glassnet to open it."
        )


def read_record(path: Path) -> dict[str, Any]:
    """A JSON file with a format version."""
    try:
        record = json.loads(path.read_bytes())
        check_format(record, path)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not glassnet's.") from error
    return record


def write(path: Path, kind: str, arrays: Mapping[str, Array], description: Mapping[str, Any]) -> None:
    metadata = {"glassnet": json.dumps({"format": FORMAT, "kind": kind, **description})}
    files.replace(
        path, safetensors.numpy.save({name: np.asarray(each, order="C") for name, each in arrays.items()}, metadata)
    )


def read(path: Path, kind: str) -> tuple[dict[str, Array], dict[str, Any]]:
    if not path.is_file():
        raise InputError(f"There is no {kind} at {path}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = json.loads((file.metadata() or {})["glassnet"])
            check_format(description, path)
            if description["kind"] != kind:
                raise InputError(f"{path} is a {description['kind']}, not a {kind}.")
            return {name: file.get_tensor(name) for name in file.keys()}, description  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, json.JSONDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or is not a {kind} that glassnet saved. Pickles are never loaded."
        ) from error
