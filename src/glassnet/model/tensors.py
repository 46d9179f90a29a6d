"""Safetensors files that carry their own description and format version. Nothing in them is ever run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.model import folders, migrations


def encode(kind: str, arrays: Mapping[str, Array], description: Mapping[str, Any]) -> bytes:
    metadata = {"glassnet": json.dumps({"format": migrations.FORMAT, "kind": kind, **description})}
    return safetensors.numpy.save({name: np.asarray(each, order="C") for name, each in arrays.items()}, metadata)


def write(path: Path, kind: str, arrays: Mapping[str, Array], description: Mapping[str, Any]) -> None:
    """To a file that the user named."""
    folders.write_output(path, encode(kind, arrays, description))


def read(path: Path, kind: str) -> tuple[dict[str, Array], dict[str, Any]]:
    if not path.is_file():
        raise InputError(f"There is no {kind} at {path}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = json.loads((file.metadata() or {})["glassnet"])
            description = migrations.upgraded(description, description["kind"], path)
            if description["kind"] != kind:
                raise InputError(f"{path} is a {description['kind']}, not a {kind}.")
            return {name: file.get_tensor(name) for name in file.keys()}, description  # noqa: SIM118
    except (
        safetensors.SafetensorError,
        KeyError,
        TypeError,
        AttributeError,
        json.JSONDecodeError,
        RecursionError,
    ) as error:
        problem = f"{path} is damaged, or is not a {kind} that glassnet saved."
        if path.suffix != ".safetensors":
            problem = f"{path} is not a {kind} that glassnet saved. Give a run or its model, before any data."
        raise InputError(f"{problem} Pickles are never loaded.") from error
