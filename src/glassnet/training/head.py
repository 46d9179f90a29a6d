"""A new head on a backbone for images, with its weight decay chosen by cross-validation."""

import math
import warnings
from functools import cache
from typing import cast

import numpy as np

from glassnet.compute import Array, Rows, Shape
from glassnet.data.dataset import Dataset
from glassnet.data.split import Split
from glassnet.display import dimensions
from glassnet.errors import InputError, worded
from glassnet.model import backbones
from glassnet.model.assembly import Trained, assembled, parts_of
from glassnet.model.features import Features
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.frozen import Frozen
from glassnet.nn.network import Network
from glassnet.nn.reshaping import Flatten
from glassnet.nn.schedules import SCHEDULES
from glassnet.nn.train_state import TrainState
from glassnet.nn.vision import Scale
from glassnet.training.batches import batches, sample_weights, steps_per_epoch
from glassnet.training.loop import training_loop
from glassnet.training.photos import HEAD_EPOCHS, changes_each_batch, long_enough
from glassnet.training.recipe import Recipe, load_recipe
from glassnet.training.splits import learnt_from

FOLDS = 5
CLOSE_CALL = 0.15  # Between the two highest logits. bfloat16 moves a logit by about a tenth of this.
DECAYS = 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0
_LEAST_DEVIATION = 0.1  # Of the usual one. A feature that hardly varied in training is not blown up.


def with_new_head(backbone: Model, recipe: Recipe, dataset: Dataset) -> Model:
    """The model to train: the recipe's layers, after the backbone's features, which are standardised.

    The frozen layers are its encoder, so they see each photo once, unless every batch brings new ones.
    """
    _check(backbone, recipe, dataset)
    dataset = recipe.splits_of(dataset)
    recipe, train = recipe.for_task(dataset.fitted_task), learnt_from(recipe, dataset)
    task = dataset.fitted_task.for_loss(recipe.loss)
    frozen, unfrozen = backbones.cut(backbone, dataset.sample_shape, recipe.unfreeze)
    encoder, shape = Features(frozen, dataset.encoder), frozen.root.output_shape
    unfrozen += [Trained(Flatten())] if len(shape) > 1 else []
    features = _outputs(unfrozen, shape, encoder.rows(train.inputs, recipe.precision == "bfloat16"))
    head = Network([Frozen(Scale()), *recipe.layers_for(task.output_size)], features.shape[1], recipe.loss, recipe.seed)
    deviations = features.std(axis=0)
    gamma = 1 / np.maximum(deviations, _LEAST_DEVIATION * deviations.mean() or 1)
    head.parameters.update({"gamma1": gamma, "beta1": -gamma * features.mean(axis=0)})
    if recipe.unfreeze or changes_each_batch(recipe):  # A new head's large errors would spoil what was pretrained.
        quick = long_enough(load_recipe("head"), HEAD_EPOCHS, len(train))
        quick = quick.with_keys({"class_weights": recipe.class_weights, "seed": recipe.seed})
        fitting = HeadFitting(head, quick, Rows(features), task.targets(train.labels), train, dataset.classes)
        head = fitting.trained(fitting.best_decay())
    network = assembled([*unfrozen, *parts_of(head)], shape, recipe.loss)
    model = Model(network, task, encoder, schema=dataset.schema)
    return model.whole if changes_each_batch(recipe) else model


def _check(backbone: Model, recipe: Recipe, dataset: Dataset) -> None:
    shape = dataset.sample_shape
    if not (dataset.encoder.may_be_images and len(shape) in (2, 3)) or dataset.fitted_task.labels_are_inputs:
        raise InputError("A backbone is for labelled images or for text. Leave it out, or for a text give --task text.")
    if not backbones.takes_pictures(backbone):
        raise InputError(f"The backbone {recipe.backbone} is no model of labelled images. Choose another --backbone.")
    if recipe.ensemble:
        raise InputError("An ensemble cannot have a backbone. Set ensemble=0, or give --backbone none.")
    if 2 * min(shape[:2]) < min(backbone.sample_shape[:2]):
        warnings.warn(
            worded(
                f"The backbone learnt images of {dimensions(backbone.sample_shape)}, and these are only "
                f"{dimensions(shape)}. For its own size, give --image-size {backbone.sample_shape[0]}."
            ),
            stacklevel=2,
        )


def _outputs(parts: list[Trained], shape: Shape, rows: Rows) -> Array:
    return inference.predict(assembled(parts, shape), inference.output(-1), rows).results[0] if parts else rows.values


class HeadFitting:
    """Trains copies of a head on features that are at hand, which takes a small fraction of a second."""

    def __init__(self, head: Network, recipe: Recipe, rows: Rows, targets: Array, train: Split, classes: Array) -> None:
        self.head, self.recipe, self.rows, self.targets, self.train = head, recipe, rows, targets, train
        weights = sample_weights(recipe.class_weights, classes, train.labels)
        self.weights = np.ones(len(train)) if weights is None else weights

    def trained(self, decay: float, shares: Array | float = 1.0) -> Network:
        """`shares` multiplies each sample's weight."""
        recipe, head = self.recipe.with_keys({"weight_decay": decay}), self.head.copy()
        steps = recipe.steps or math.ceil((recipe.epochs or 0) * steps_per_epoch(len(self.rows), recipe.batch_size))
        weights, schedule = self.weights * shares, SCHEDULES[recipe.schedule]
        drawn = batches(self.rows, self.targets, recipe.batch_size, recipe.sampling, recipe.seed, 0, steps, weights)
        state = TrainState(head, recipe.optimizer, recipe.seed, recipe.freeze)
        for _ in training_loop(state, drawn, lambda done: schedule(done / steps)):
            pass
        return head

    def best_decay(self) -> float:
        """The weight decay with the lowest cross-validated loss, found by walking downhill from the recipe's."""
        usual = self.recipe.optimizer.weight_decay
        try:
            folds = self.train.folds(FOLDS, self.recipe.seed)
        except InputError:  # There are too few samples or groups.
            return usual

        @cache
        def loss(place: int) -> float:
            return sum(self._held_out_loss(DECAYS[place], folds == fold) for fold in range(FOLDS))

        place = int(np.abs(np.array(DECAYS) - usual).argmin())
        for step in (1, -1):
            while 0 <= place + step < len(DECAYS) and loss(place + step) < loss(place):
                place += step
        return DECAYS[place]

    def _held_out_loss(self, decay: float, is_held: Array) -> float:
        """A held-out sample gets a weight of 0, so every fold has the same shapes, and one compiled step."""
        head = self.trained(decay, ~is_held / np.mean(~is_held))
        losses, _ = inference.predict(head, inference.losses_and_logits, self.rows, self.targets).results
        return float((self.weights * losses[:, 0])[is_held].sum())


def ready_head(recipe: Recipe, dataset: Dataset, model: Model, tunes: bool) -> Recipe:
    """Finds the test images' features, for the model of `with_new_head`, and gives the recipe to train it by.

    If it `tunes`, that recipe has the best weight decay for the training samples.
    """
    if recipe.unfreeze:
        return recipe
    dataset = recipe.splits_of(dataset)
    train = learnt_from(recipe, dataset)
    fitting = HeadFitting(model.network, recipe, *model.examples(train), train, model.classes)
    encoder = cast(Features, model.encoder)
    in_bfloat16 = recipe.precision == "bfloat16" and model.task.has_class_logits and not recipe.corruptions
    test = encoder.rows(dataset.test.inputs, in_bfloat16)  # Now, while the backbone's program is still loaded.
    encoder.release_programs()
    recipe = recipe.with_keys({"weight_decay": fitting.best_decay()}) if tunes else recipe
    if in_bfloat16:  # The close calls are found again in float32, so that the saved model scores as training does.
        (Z,) = inference.predict(fitting.trained(recipe.optimizer.weight_decay), inference.output(-1), test).results
        second, first = np.sort(Z, axis=1)[:, -2:].T
        encoder.forget(dataset.test.inputs[np.flatnonzero(first - second < CLOSE_CALL)])
    return recipe
