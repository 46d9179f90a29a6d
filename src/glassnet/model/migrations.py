"""Upgrades what older versions saved as it is read, so that the rest of the code knows only the newest format."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from glassnet.data.reading import AS_IT_IS
from glassnet.errors import InputError
from glassnet.tasks.classification import MOST_MATRIX_CLASSES

FORMAT = 3

Description = dict[str, Any]

_IMPORT_NOTICE = "These weights were trained outside this run."
_READ_OPTIONS_OF_2 = AS_IT_IS | {"read_version": "2"}


def kind_of(record: Any) -> str | None:
    """Whether parsed JSON is the record of a "run" or a "study". None, if glassnet did not write it."""
    if not isinstance(record, dict) or "format" not in record:
        return None
    if "glassnet" in record:
        return record["glassnet"]
    # Before format 3, a record did not name its kind, and is known by its keys.
    if not re.fullmatch("[0-9a-f]{32,48}", str(record.get("data_checksum"))):
        return None
    if "threads" in record:
        return "run"
    return "study" if {"axes", "trials"} <= record.keys() else None


def upgraded(description: Description, kind: str, path: Path) -> Description:
    """A record, or the description in a safetensors file, in the newest format. The file is not changed."""
    if description["format"] > FORMAT:
        raise InputError(
            f"{path} has format {description['format']}, from a newer glassnet. Upgrade glassnet to open it."
        )
    for version in range(description["format"], FORMAT):
        if step := _STEPS.get((kind, version)):
            description = step(description)
    return description | {"format": FORMAT}


def _model_from_1(model: Description) -> Description:
    return {"schema": {}, "quantity": None} | model


def _model_from_2(model: Description) -> Description:
    """Format 2 knew two tasks and two encoders, and told each pair apart by its keys."""
    names = [name for name, kind in model["schema"].get("kinds", {}).items() if kind == "label"]
    if quantity := model["quantity"]:
        task = ["regression", {"names": names, "means": [quantity["mean"]], "deviations": [quantity["deviation"]]}]
    else:
        task = ["classification", {"names": names, "classes": model["classes"]}]
    encoder = ["tabular" if "names" in model["scaling"] else "scaling", model["scaling"]]
    return model | {"task": task, "encoder": encoder, "schema": model["schema"] | {"read_version": 2}}


def _run_from_1(run: Description) -> Description:
    """Format 1 took every label for a class, and divided all inputs by one number."""
    return run | {"standardises": False}


def _run_from_2(run: Description) -> Description:
    results = run.get("results", {})
    imported = (results.get("advice") or "").startswith(_IMPORT_NOTICE)
    run = {"data_summary": [], "history": "history.csv", "imported": imported} | run
    # `dataset` has the fields that differ from those of the data as it is loaded today.
    run["dataset"] = {} if run.pop("standardises", True) else {"task": "classification", "encoder_name": "scaling"}
    names = ["recipe.toml", "checkpoint.safetensors", "model.safetensors", "history.csv", run["history"]]
    if "test_r2" not in results:
        names.append("confusion.csv")
    if run["imported"]:
        names += ["run-data.npz", "run-train.parquet", "run-test.parquet"]
    if len(classes := results.get("classes", ())) > MOST_MATRIX_CLASSES:
        entries = [
            [true, predicted, count]
            for true, row in zip(classes, results["confusion"], strict=True)
            for predicted, count in zip(classes, row, strict=True)
            if count
        ]
        run["results"] = results | {"confusion": entries}
    # Its fingerprints of the user's code were made in another way, so they cannot be compared with today's.
    return run | {"glassnet": "run", "files": names, "own_code": {}, "read_options": _READ_OPTIONS_OF_2}


def _study_from_2(study: Description) -> Description:
    defaults = {"measure": "accuracy", "is_table": False, "overlap": None, "data_summary": []}
    return defaults | study | {"glassnet": "study", "files": ["results.csv"]}


_STEPS: dict[tuple[str, int], Callable[[Description], Description]] = {
    ("model", 1): _model_from_1,
    ("model", 2): _model_from_2,
    ("run", 1): _run_from_1,
    ("run", 2): _run_from_2,
    ("study", 2): _study_from_2,
}
