"""One trial, from start to finish, in a worker that may share no disk with the study."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits

from glassnet import compute, files
from glassnet.analysis.calibration import reliability
from glassnet.analysis.responses import confidences
from glassnet.analysis.signals import layer_signals
from glassnet.data.dataset import Dataset
from glassnet.errors import DivergedError
from glassnet.model import tensors
from glassnet.model.folders import SCORES
from glassnet.model.loading import load
from glassnet.model.model import Model
from glassnet.studies import denoising
from glassnet.studies.conditions import Conditions
from glassnet.studies.probes import probe
from glassnet.studies.scoring import outcomes
from glassnet.training.recipe import Recipe
from glassnet.training.run import Run
from glassnet.training.session import train
from glassnet.training.splits import learnt_from, prepared
from glassnet.training.trainer import Trainer


class TrialSpec(NamedTuple):
    """All that a worker needs to run one trial, apart from the data."""

    folder: str
    recipe: Recipe
    conditions: Conditions
    probe: bool
    own_classes: list[type]
    tests_fingerprint: str
    is_denoised: bool  # The recipe's noise is then for a denoiser, and the network learns clean images.
    has_gradients: bool  # Whether to record each layer's gradient norm.


def run_trial(pickled_spec: bytes, dataset: Dataset) -> tuple[str, dict[str, bytes]]:
    """The folder's name and its files. A trial that diverges has no model, and its scores hold only the reason."""
    spec: TrialSpec = cloudpickle.loads(pickled_spec)
    with tempfile.TemporaryDirectory() as scratch, compute.threads(1), threadpool_limits(1):
        folder = Path(scratch)
        try:
            recipe = spec.recipe.with_keys({"noise": 0}) if spec.is_denoised else spec.recipe
            trainers: list[Trainer] = []

            def watcher(run: Run, trainer: Trainer) -> Trainer:
                trainers.append(trainer)
                return trainer

            run = train(dataset, recipe, out=folder, threads=1, plugins=spec.own_classes, watcher=watcher)
            model = load(folder, spec.own_classes)
            denoiser = denoising.train_denoiser(spec.recipe, dataset) if spec.is_denoised else None
            scores = outcomes(model, run.dataset, spec.conditions, f"{spec.tests_fingerprint} {recipe.fold}", denoiser)
            measures = _measures(model, trainers.pop())
            if spec.probe:
                measures |= probe(model, prepared(recipe, run.dataset)["train"], run.dataset.test)
            description = {"samples": scores.shape[1], "measures": measures, "diverged": ""}
            if spec.recipe.train_size:
                description["trained_on"] = len(learnt_from(recipe, run.dataset))
            are_truths = scores.dtype == bool
            arrays = {"right": np.packbits(scores, axis=1)} if are_truths else {"scores": scores.astype(np.float32)}
            if spec.has_gradients:
                samples = learnt_from(recipe, run.dataset)
                for moment, seed in (("before", recipe.seed), ("after", None)):
                    arrays[f"gradient_norms_{moment}"] = layer_signals(model, samples, seed).gradient_norms
            if denoiser:
                denoiser.save(folder / denoising.FILE_NAME)
            files.replace(folder / SCORES, tensors.encode("trial", arrays, description))
        except DivergedError as error:
            files.replace(folder / SCORES, tensors.encode("trial", {}, {"measures": {}, "diverged": str(error)}))
        return spec.folder, {file.name: file.read_bytes() for file in folder.iterdir() if not file.name.startswith(".")}


def _measures(model: Model, trainer: Trainer) -> dict[str, float]:
    """The finished model's train score, its train and clean test losses, and for classes its ECE on the test set."""
    train, test, samples = trainer.latest["train"], trainer.latest["test"], trainer.dataset.test
    if trainer.temperature is not None:  # Training took that loss before it calibrated the model.
        train = model.evaluate(prepared(trainer.recipe, trainer.dataset)["train"])
    found = {f"train_{train.measure}": train.scores[train.measure], "train_loss": train.loss, "test_loss": test.loss}
    if model.task.has_classes:
        found["ece"] = reliability(confidences(model, samples.inputs), test.sample_scores).ece
    return found
