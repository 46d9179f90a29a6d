"""What a run learns from and is scored on: its splits as a network takes them, and each ensemble member's share."""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from glassnet.analysis.calibration import fit_temperature
from glassnet.compute import Array, Batch, NamedArrays
from glassnet.data.dataset import Dataset
from glassnet.data.split import Split
from glassnet.display import dimensions
from glassnet.errors import worded
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.convolution import Conv
from glassnet.nn.layer import BoundLayer
from glassnet.tasks import Metrics
from glassnet.training.batches import batches, sample_weights, steps_per_epoch
from glassnet.training.calibrating import ENSEMBLE_TEMPERATURES
from glassnet.training.folds import OutOfFold, is_scored, member_folds
from glassnet.training.recipe import Recipe
from glassnet.training.splits import prepared
from glassnet.training.stopping import EarlyStopping, GrowingPatience


class Examples:
    """For one network. It learns from the whole training split, and any validation samples are a split of their own."""

    members: Sequence[Array] = ()  # The samples that each member of an ensemble learns from.

    def __init__(self, recipe: Recipe, model: Model, splits: dict[str, Split], weights: Array | None) -> None:
        self.recipe, self.model, self.weights = recipe, model, weights
        self.splits = self._excerpts = {name: model.examples(split, name == "train") for name, split in splits.items()}
        if size := model.task.excerpt_size:
            self._excerpts = {name: model.examples(split.some(size)) for name, split in splits.items()}
        self.source, self.stored = self.splits["train"][0], splits["train"].inputs
        self.sizes = {name: len(split) for name, split in splits.items()}
        self.scored = list(splits)
        self.calibration_size = self.sizes.get("validation", 0)
        self.epoch_size, self.batch_size = len(self.source), recipe.batch_size

    @property
    def steps_per_epoch(self) -> int:
        positions = math.prod(self.model.network.logits_shape[:-1])  # An epoch is one pass of a text.
        return steps_per_epoch(self.epoch_size, self.batch_size * positions)

    def batches(self, start: int, stop: int) -> Iterator[Batch]:
        (source, targets), sampling, seed = self.splits["train"], self.recipe.sampling, self.recipe.seed
        return batches(source, targets, self.batch_size, sampling, seed, start, stop, self.weights, self.members)

    def smallest_batch(self) -> Batch:
        """One sample for each member."""
        source, targets = self.splits["train"]
        indices = np.zeros(max(1, len(self.members)), np.intp)
        return Batch(source, indices, targets[indices])

    def watching(self) -> tuple[int, list[str]]:
        """The steps between scorings, or 0 for none, and the splits to score."""
        every = self.steps_per_epoch if self.recipe.eval_every == "epoch" else int(self.recipe.eval_every)
        return every, [name for name in self.scored if name in self.recipe.eval_on or name == "validation"]

    def is_due(self, scoring: int) -> bool:
        return True

    def early_stopping(self, parameters: NamedArrays, total_steps: int) -> EarlyStopping | None:
        return EarlyStopping(self.recipe.patience, parameters.copy()) if self.recipe.patience else None

    def score(self, name: str, is_last: bool, calibrated: bool) -> Metrics:
        # Early stopping compares validation losses, so they must all be of the same samples.
        return self.model.score(*(self.splits if is_last and name == "test" else self._excerpts)[name])

    def temperature(self) -> float:
        rows, true = self.splits["validation"]
        (logits,) = inference.predict(self.model.network, inference.output(-1), rows).results
        return fit_temperature(logits, true)


class EnsembleExamples(Examples):
    """Each member leaves out one fold of the training split."""

    def __init__(self, recipe: Recipe, model: Model, splits: dict[str, Split], weights: Array | None) -> None:
        super().__init__(recipe, model, splits, weights)
        self.left_out = member_folds(splits["train"], recipe.ensemble, recipe.seed)
        self.members = [np.flatnonzero(~each) for each in self.left_out]
        self.epoch_size = max(map(len, self.members))
        self.batch_size = min(recipe.batch_size, self.epoch_size)

    def is_due(self, scoring: int) -> bool:
        return self.recipe.eval_every not in ("epoch", 0) or is_scored(scoring)


class OutOfFoldExamples(EnsembleExamples):
    """The folds that the members leave out are the validation samples."""

    def __init__(self, recipe: Recipe, model: Model, splits: dict[str, Split], weights: Array | None) -> None:
        super().__init__(recipe, model, splits, weights)
        self._folds = OutOfFold(model, splits["train"], self.left_out, weights)
        self.scored.append("validation")
        # Each sample counts the same for a temperature, which would then stop the run as if there were no weights.
        self.calibration_size = self.sizes["train"] if weights is None else 0

    def watching(self) -> tuple[int, list[str]]:
        """Its early stopping cannot do without."""
        return super().watching() if self.recipe.eval_every else (self.steps_per_epoch, ["validation"])

    def early_stopping(self, parameters: NamedArrays, total_steps: int) -> EarlyStopping | None:
        asked_for = super().early_stopping(parameters, total_steps)
        return asked_for or GrowingPatience(8 * self.steps_per_epoch, parameters.copy(), least=total_steps // 4)

    def score(self, name: str, is_last: bool, calibrated: bool) -> Metrics:
        return self._folds.score(calibrated) if name == "validation" else super().score(name, is_last, calibrated)

    def temperature(self) -> float:
        return float(np.clip(fit_temperature(self._folds.logits, self._folds.targets), *ENSEMBLE_TEMPERATURES))


def _warn_of_unseen_edges(first: BoundLayer) -> None:
    """A first layer that cuts images into patches leaves out any pixels that fill no whole patch."""
    if not isinstance(first.layer, Conv) or first.layer.windows.size != first.layer.windows.stride:
        return
    (patch, _, padding), sides = first.layer.windows, first.input_shape[:2]
    seen = np.minimum(np.multiply(first.output_shape[:2], patch) - padding, sides)
    if (seen < sides).any():
        whole = np.ceil(np.divide(sides, patch)).astype(int) * patch
        message = (
            f"Patches of {dimensions(patch)} pixels cover only {dimensions(seen)} of these {dimensions(sides)} images, "
            f"so the network never sees the rest. Give --image-size {whole[0]}x{whole[1]}, or change the patches."
        )
        warnings.warn(worded(message), stacklevel=3)


def examples_for(recipe: Recipe, dataset: Dataset, model: Model) -> Examples:
    _warn_of_unseen_edges(model.network.bound_layers[0])
    splits = prepared(recipe, dataset)
    weights = sample_weights(recipe.class_weights, dataset.classes, splits["train"].labels)
    kind = OutOfFoldExamples if recipe.validates_out_of_fold else EnsembleExamples if recipe.ensemble else Examples
    return kind(recipe, model, splits, weights)
