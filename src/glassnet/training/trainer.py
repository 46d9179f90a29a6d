"""Trains a model by a recipe: the training loop, with its scoring, history and early stopping."""

import logging
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from glassnet.compute import Batch, has_fast_bfloat16
from glassnet.data.dataset import Dataset
from glassnet.errors import InputError
from glassnet.model.loading import model_class
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.network import Network
from glassnet.nn.normalisation import BatchNorm
from glassnet.nn.train_state import TrainState
from glassnet.perturb.attacks import PGD
from glassnet.perturb.augmentation import Augmenter
from glassnet.perturb.battery import Inversion
from glassnet.tasks.task import ACCURACY, Task
from glassnet.training import calibrating
from glassnet.training.averaging import update_average
from glassnet.training.batches import (
    attacked,
    augmented,
    corrupted,
    corrupted_cells,
)
from glassnet.training.examples import examples_for
from glassnet.training.loop import Step, diverged, training_loop
from glassnet.training.recipe import Recipe
from glassnet.training.splits import check_robust_training, check_stresses
from glassnet.training.starting import starting_point
from glassnet.training.stepping import stepping_for

RUNAWAY = 10_000  # Times the first loss. Once every ReLU is dead, a ruined network's loss can stay finite for ever.
MOST_STEPS = 100_000_000
MOST_BATCH_SIZE = 1_000_000
MOST_NUMERICAL_PARAMETERS = 100_000


def _new_model(network: Network, task: Task, recipe: Recipe, dataset: Dataset, earlier: Model | None) -> Model:
    first = next((bound.parameters.values() for bound in network.bound_layers if bound.parameters), ())
    start = {} if task.has_context else {name: network.parameters[name].copy() for name in first}
    encoder, schema = dataset.encoder, dataset.schema
    if earlier:
        encoder, task = encoder.for_training_on(earlier.encoder), task.for_training_on(earlier.task)
    if any(isinstance(each, Inversion) for each in recipe.corruptions):  # It then learns light backgrounds too.
        schema = replace(schema, is_on_black=False)
    return model_class(task)(network, task, encoder, start, schema=schema)


class Trainer:
    """Iterate over it to train: it yields each `Step`, and can be saved or left at any of them. Then call `finish`.

    With `network`, that one is trained further, in place, and the recipe's layers and loss are not used.
    """

    def __init__(self, recipe: Recipe, dataset: Dataset, network: Network | Model | None = None) -> None:
        earlier, network = None, starting_point(recipe, dataset, network)
        if isinstance(network, Model):
            earlier, network = network, network.network
        if network and recipe.ensemble:
            raise InputError("ensemble makes new networks, so it cannot train one further. Set ensemble=0.")
        self.recipe = recipe = recipe.for_task(dataset.fitted_task)
        dataset = recipe.splits_of(dataset)
        self.dataset = dataset = dataset.for_layer(network.takes) if network else dataset
        task = dataset.fitted_task.for_loss(network.loss_function if network else recipe.loss)
        network = network or Network(recipe.layers_for(task.output_size), dataset.input_shape, recipe.loss, recipe.seed)
        self.model = model = _new_model(network, task, recipe, dataset, earlier)
        check_robust_training(recipe, model.encoder, model.sample_shape, task)  # The loss may have changed the outputs.
        self._examples = examples = examples_for(recipe, dataset, model)
        self.sizes, self.steps_per_epoch = examples.sizes, examples.steps_per_epoch
        self.total_steps = recipe.steps or math.ceil(min((recipe.epochs or 0) * self.steps_per_epoch, 1e18))
        self._check_limits()
        if recipe.precision == "bfloat16" and not has_fast_bfloat16():
            logging.getLogger("glassnet").warning("This CPU would gain nothing from bfloat16, so the run uses float32.")
        self._stepping = stepping_for(recipe, self.total_steps, examples.source)
        self._stepped = network.copy() if recipe.average else network  # The model then holds the average.
        self.state = self._stepping.new_state(self._stepped)
        self.stopping = examples.early_stopping(model.parameters, self.total_steps)
        augmentation = recipe.augmentation
        self._augmenter = Augmenter(augmentation, dataset.sample_shape, recipe.seed) if augmentation else None
        self.seconds = 0.0  # Spent on steps and scoring, without compiling.
        self.scored_step = 0
        self.temperature: float | None = None  # Set by `finish`, if it calibrates.
        self.latest: dict[str, Any] = {}
        self._follow_changes()

    def _check_limits(self) -> None:
        count = self.model.parameters.count
        if not count:
            raise InputError("These layers have no parameters to train. Add a Dense layer.")
        if self.recipe.batch_size == 1 and any(
            isinstance(each.layer, BatchNorm) and len(each.input_shape) == 1 for each in self.model.network.bound_layers
        ):
            raise InputError("With a batch_size of 1, batch normalisation would turn every sample into zeros.")
        if self.total_steps > MOST_STEPS:
            raise InputError(f"{self.total_steps:,} steps are more than the limit of {MOST_STEPS:,}.")
        if self.recipe.sampling == "replacement" and self.recipe.batch_size > MOST_BATCH_SIZE:
            raise InputError(f"A batch_size of {self.recipe.batch_size:,} is over the limit of {MOST_BATCH_SIZE:,}.")
        if self.recipe.gradients == "numerical" and count > MOST_NUMERICAL_PARAMETERS:
            raise InputError(
                f"Numerical gradients take two passes for each of {count:,} parameters, at every step. "
                f"The limit is {MOST_NUMERICAL_PARAMETERS:,}: try --hidden 10."
            )

    def change(self, **keys: float) -> None:
        """Sets `lr` or `noise` from the next step on. `self.recipe` notes it, and so still repeats the run."""
        recipe = self.recipe.with_keys({"changes": [*self.recipe.changes, {"step": self.state.steps, **keys}]})
        check_stresses(recipe, self.dataset)
        self.recipe = recipe
        self._follow_changes()

    def _follow_changes(self) -> None:
        now = self.recipe.after(self.state.steps)
        self.state.optimizer, self._corruptions = now.optimizer, now.corruptions
        self._change_steps = {change["step"] for change in self.recipe.changes}

    def __iter__(self) -> Iterator[Step]:
        recipe, history, total = self.recipe, self.model.history, self.total_steps
        every, watched = self._examples.watching()
        if every and self.state.steps == 0:
            self._watch(watched)
        self._follow_changes()  # A checkpoint may have been restored.
        steps = training_loop(self.state, self._batches(), self._stepping.rate_factor, self._stepping.hyperparameters)
        began, has_accuracy = None, self.model.task.measure == ACCURACY
        while not (self.stopping and self.stopping.should_stop(self.state.steps)) and (step := next(steps, None)):
            accuracy = step.accuracy if has_accuracy else math.nan
            history.add_batch(step.number / self.steps_per_epoch, step.lr, step.loss, accuracy)
            if step.loss > RUNAWAY * max(1, abs(history.first_loss)):
                raise diverged(step.number, f"the loss has grown to {step.loss:.3g}", self.state.optimizer.lr)
            if recipe.average:
                update_average(self.model.parameters, self.state.network.parameters, step.number, total, recipe.average)
            is_due = every and step.number % every == 0 and self._examples.is_due(step.number // every)
            if is_due or (every and step.number == total):
                self._watch(watched)
            if step.number in self._change_steps:
                self._follow_changes()
            if began is None:  # The clock starts after the first step, which compiles.
                began = time.perf_counter() - self.seconds
            self.seconds = time.perf_counter() - began
            yield step

    def _batches(self) -> Iterator[Batch]:
        recipe, start, stop = self.recipe, self.state.steps, self.total_steps
        drawn = self._examples.batches(start, stop)
        if self._augmenter:
            drawn = augmented(drawn, self._augmenter, start, self.model.task.labels_are_inputs)
        if recipe.fresh_noise and self.model.encoder.has_columns:
            table, encoder = self._examples.stored, self.model.encoder
            drawn = corrupted_cells(drawn, lambda: self._corruptions, table, encoder, recipe.seed, start)
        elif recipe.fresh_noise:
            drawn = corrupted(drawn, lambda: self._corruptions, self.dataset.sample_shape, recipe.seed, start)
        if recipe.adversarial:
            attack = PGD(recipe.adversarial, recipe.adversarial_steps)
            drawn = attacked(drawn, self._stepped, attack, recipe.seed, start, stop)
        return drawn

    def finish(self) -> Model:
        """The finished model, scored on every split. Early stopping first takes it back to its best parameters.

        A calibrated model is a copy, so `self.model` and the history stay as training left them.
        """
        self._watch(self._examples.scored, is_last=True)
        if self.stopping and self.state.steps and self.stopping.best_step != self.state.steps:
            self.model.parameters.vector[:] = self.stopping.best.vector
            self._score(self._examples.scored, is_last=True)
        return self._calibrated() if self._calibrates() else self.model

    def _calibrates(self) -> bool:
        network = self.model.network
        if not (self.recipe.calibrate and calibrating.can_calibrate(network.layers, network.loss_function)):
            return False
        is_trained = calibrating.last_parameters(network.root) <= set(self.state.trainable)
        return is_trained and self._examples.calibration_size >= calibrating.FEWEST_SAMPLES

    def _calibrated(self) -> Model:
        self.temperature = self._examples.temperature()
        model = calibrating.with_temperature(self.model, self.temperature)
        # The answers are the same, so the largest split is not scored again for a loss that no result holds.
        splits = self._examples.splits
        self.latest |= {name: model.score(*split) for name, split in splits.items() if name != "train"}
        return model

    def dry_run(self) -> None:
        """Takes a step on a copy, so that a fault in the user's own code shows before anything is written."""
        state = TrainState(self.model.network.copy(), self.recipe.optimizer)
        state.step(self._examples.smallest_batch(), 0.0)

    def check_parameters(self) -> None:
        if name := inference.non_finite(self.state.network):
            raise diverged(self.state.steps, f"{name} is not finite", self.state.optimizer.lr)

    def _watch(self, names: Iterable[str], is_last: bool = False) -> None:
        scores, self.scored_step = self._score(names, is_last), self.state.steps
        if text := self.model.text_sample():
            self.model.history.samples[self.state.steps] = text
        self.model.history.add_scores(self.state.steps, scores)
        if self.stopping and self.state.steps:
            self.stopping.observe(self.state.steps, scores["validation_loss"], self.model.parameters)

    def _score(self, names: Iterable[str], is_last: bool = False) -> dict[str, float]:
        self.check_parameters()
        self._stepping.settle(self.model.network, self.state.steps)
        scores: dict[str, float] = {}
        for name in names:
            result = self.latest[name] = self._examples.score(name, is_last, self._calibrates())
            if not math.isfinite(result.loss):
                raise diverged(self.state.steps, f"the {name} loss is not finite", self.state.optimizer.lr)
            scores |= {f"{name}_loss": result.loss, f"{name}_{result.measure}": result.scores[result.measure]}
        return scores
