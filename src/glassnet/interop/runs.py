"""A run folder for a model that was trained elsewhere, so that the report, the lab and the commands can open it."""

import copy
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet import compute, files
from glassnet.data.dataset import Dataset
from glassnet.data.loading import load_dataset, locate
from glassnet.data.reading import AS_IT_IS
from glassnet.data.schema import CATEGORY, NUMBER, TEXT
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.interop.inputs import image_shape
from glassnet.interop.weights import as_dataset
from glassnet.model.model import Model
from glassnet.nn.binding import walk
from glassnet.training.default import default_for
from glassnet.training.recipe import Recipe
from glassnet.training.results import results_of
from glassnet.training.run import Run

ARRAYS, TRAIN_TABLE, TEST_TABLE = "run-data.npz", "run-train.parquet", "run-test.parquet"
NOTICE = "These weights were trained outside this run. Of its recipe, only the data and the layers describe them."


def save_run(model: Model, data: Any, out: str | Path, overwrite: bool = False) -> Run:
    """Scores the model on `data`, a `Dataset` or its name or path. Data that is only in memory is saved with it.

    A pretrained model comes with no data, and takes None.
    """
    if Path(out).is_file():
        raise InputError(f"{out} is a file. Name a folder.")
    if data is None:
        return _save_without_data(model, Run(out), overwrite)
    if model.task.has_context:
        raise InputError("A language model's run has no data. Give None, and score a text with model.evaluate(FILE).")
    dataset = as_dataset(data, model.task.name)
    if dataset.task != model.task.name:
        raise InputError(f"The data is read for {dataset.task}, which the model is not for. Load it with another task.")
    if len(model.sample_shape) == 1 and image_shape(dataset.train.inputs):
        raise InputError("These are images, but the model takes rows. Give the data to from_weights or from_sklearn.")
    if not dataset.source and isinstance(dataset.train.inputs, Table) and dataset.train.labels.ndim > 1:
        raise InputError("A data frame with several labels cannot be stored in a run. Give the data as a file.")
    dataset.require_test("An import")
    evaluations = {"train": model.evaluate(dataset.train), "test": model.evaluate(dataset.test)}
    run = Run(out, [type(part) for part in (*walk(model.network.root.layer), model.network.loss_function)])
    with run.writing(overwrite, () if dataset.source else _data_files(dataset)) as new:
        if not dataset.source:
            dataset = _relocated(_stored(dataset, model, new.folder), run.folder)
        model = replace(model, history=copy.deepcopy(model.history))
        results = _results(model, evaluations, dataset)
        known: dict[str, Any] = {"layers": model.network.layers, "loss": model.network.loss_function}
        known["calibrate"] = False  # No samples were held out for it.
        recipe = replace(default_for(dataset, {"ensemble": 0}), data=dataset.source, reading=dataset.reading, **known)
        new.begin(recipe, dataset, compute.thread_count())
        new.end(model, evaluations["test"], results, imported=True)
    return run


def _save_without_data(model: Model, run: Run, overwrite: bool) -> Run:
    network = model.network
    context = network.input_size if model.task.has_context else None
    recipe = Recipe(data="", layers=network.layers, loss=network.loss_function, context=context)
    with run.writing(overwrite) as new:
        new.begin(recipe, None, compute.thread_count())
        new.end(model, None, results_of({}, None, steps=0, kept_step=0, advice=NOTICE), imported=True)
    return run


def _results(model: Model, evaluations: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """As training would give them. The scores also join the model's history."""
    history = model.history
    watched, scores = history[f"validation_{history.measure}"]
    kept_step = int(watched[scores.argmax()]) if len(watched) else len(history)
    results = results_of(evaluations, dataset, steps=len(history), kept_step=kept_step, advice=NOTICE)
    for split, found in evaluations.items():
        # A quantity may have been learnt under another loss, such as Poisson's, which would not fit the curve.
        loss = {f"{split}_loss": found.loss} if model.task.has_classes else {}
        history.add_scores(kept_step, loss | {f"{split}_{found.measure}": found.scores[found.measure]})
    return results


def _data_files(dataset: Dataset) -> tuple[str, ...]:
    return (TRAIN_TABLE, TEST_TABLE) if isinstance(dataset.train.inputs, Table) else (ARRAYS,)


def _relocated(dataset: Dataset, folder: Path) -> Dataset:
    """The stored data set, with the paths that its files will have once the run is in this folder."""
    source, test = (path and locate(folder / Path(path).name) for path in (dataset.source, dataset.reading.test))
    return replace(dataset, source=source, reading=replace(dataset.reading, test=test))


def _stored(dataset: Dataset, model: Model, folder: Path) -> Dataset:
    """The data set as it is read from files in the folder."""
    table = dataset.train.inputs
    if not isinstance(table, Table):
        arrays: dict[str, Any] = {}
        for name, split in (("train", dataset.train), ("test", dataset.test)):
            arrays |= {f"x_{name}": split.inputs.reshape(-1, *model.sample_shape), f"y_{name}": split.labels}
        np.savez_compressed(content := io.BytesIO(), **arrays)
        files.replace(folder / ARRAYS, content.getvalue())
        return load_dataset(folder / ARRAYS, task=dataset.task)
    label = dataset.schema.label or "label"
    while label in table.names:
        label += "_"
    files.replace(folder / TRAIN_TABLE, _parquet(dataset.train, label))
    files.replace(folder / TEST_TABLE, _parquet(dataset.test, label))
    kinds = {name: CATEGORY if name in table.words else TEXT if name in table.texts else NUMBER for name in table.names}
    return load_dataset(
        folder / TRAIN_TABLE, test=folder / TEST_TABLE, label=label, task=dataset.task, columns=kinds, **AS_IT_IS
    )


def _parquet(split: Split, label: str) -> bytes:
    import polars as pl

    columns = {name: split.inputs.column(name) for name in split.inputs.names} | {label: split.labels}
    pl.DataFrame(columns, nan_to_null=True).write_parquet(content := io.BytesIO())
    return content.getvalue()
