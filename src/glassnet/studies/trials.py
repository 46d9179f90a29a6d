"""One trial, from start to finish, in a worker that may share no disk with the study."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits

from glassnet import compute, files
from glassnet.data.dataset import Dataset
from glassnet.errors import DivergedError
from glassnet.model import tensors
from glassnet.model.folders import SCORES
from glassnet.model.model import load
from glassnet.studies.conditions import Conditions
from glassnet.studies.probes import probe
from glassnet.studies.scoring import outcomes
from glassnet.training.recipe import Recipe
from glassnet.training.session import train
from glassnet.training.splits import clean_splits, prepared


class TrialSpec(NamedTuple):
    """All that a worker needs to run one trial, apart from the data."""

    folder: str
    recipe: Recipe
    conditions: Conditions
    probe: bool
    own_classes: list[type]
    tests_fingerprint: str


def run_trial(pickled_spec: bytes, dataset: Dataset) -> tuple[str, dict[str, bytes]]:
    """The folder's name and its files. A trial that diverges has no model, and its scores hold only the reason."""
    spec: TrialSpec = cloudpickle.loads(pickled_spec)
    with tempfile.TemporaryDirectory() as scratch, compute.threads(1), threadpool_limits(1):
        folder = Path(scratch)
        try:
            run = train(dataset, spec.recipe, out=folder, threads=1, plugins=spec.own_classes)
            model = load(folder, spec.own_classes)
            scores = outcomes(model, run.dataset, spec.conditions, f"{spec.tests_fingerprint} {spec.recipe.fold}")
            train_score = f"train_{model.history.measure}"
            measures = {train_score: run.results[train_score]}
            if spec.probe:
                measures |= probe(model, prepared(spec.recipe, run.dataset)["train"], run.dataset.test)
            description = {"samples": scores.shape[1], "measures": measures, "diverged": ""}
            if spec.recipe.train_size:
                description["trained_on"] = len(clean_splits(spec.recipe, run.dataset)["train"])
            are_truths = scores.dtype == bool
            arrays = {"right": np.packbits(scores, axis=1)} if are_truths else {"scores": scores.astype(np.float32)}
            files.replace(folder / SCORES, tensors.encode("trial", arrays, description))
        except DivergedError as error:
            files.replace(folder / SCORES, tensors.encode("trial", {}, {"measures": {}, "diverged": str(error)}))
        return spec.folder, {file.name: file.read_bytes() for file in folder.iterdir() if not file.name.startswith(".")}
