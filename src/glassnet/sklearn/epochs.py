"""Training by Adam or SGD, with scikit-learn's batches and its rules for stopping."""

import math
import warnings
from typing import TYPE_CHECKING

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from glassnet.compute import Array
from glassnet.errors import DivergedError, InputError
from glassnet.nn import inference
from glassnet.nn.train_state import TrainState
from glassnet.sklearn.inputs import Samples, total_weight
from glassnet.sklearn.networks import copy_out

if TYPE_CHECKING:
    from glassnet.sklearn.base import BaseMLP

AUTO_BATCH = 200


class Epochs:
    """One call of `fit` or `partial_fit`. It keeps the estimator's record of progress up to date."""

    def __init__(self, mlp: "BaseMLP", samples: Samples, validation: Samples | None, rng: np.random.RandomState):
        self.mlp, self.samples, self.validation, self.rng = mlp, samples, validation, rng
        self.order = np.arange(len(samples.targets))
        if mlp.early_stopping and validation is None:
            self._hold_out()
        self.batch_size = AUTO_BATCH if mlp.batch_size == "auto" else int(mlp.batch_size)
        if mlp.batch_size != "auto" and self.batch_size > len(self.order):
            warnings.warn(f"batch_size is larger than the {len(self.order):,} samples, and is clipped.", stacklevel=4)
        self.best = mlp._weights()  # By the validation score.

    def _hold_out(self) -> None:
        strata = self.mlp._strata(self.samples.targets)
        self.order, held = train_test_split(
            self.order, test_size=self.mlp.validation_fraction, random_state=self.rng, stratify=strata
        )
        if len(held) < 2:
            raise InputError("The validation set is too small. Raise validation_fraction, or give more samples.")
        self.validation = self.samples.some(held)

    def run(self, only_one: bool) -> list[Array]:
        """Gives the weights to keep."""
        mlp = self.mlp
        state = mlp._optimizer.resume(mlp._architecture(self.samples.source.values), self.best)
        if mlp.dropout:
            state.first_key = int(self.rng.randint(2**47, dtype=np.int64))
        try:
            self._repeat(state, only_one)
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=4)
        except DivergedError:
            if self.validation is None:
                raise
            mlp.validation_scores_.append(math.nan)
            message = "Training diverged, and the best weights before that are kept. Lower learning_rate_init."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return copy_out(state.network.parameters) if self.validation is None else self.best

    def _repeat(self, state: TrainState, only_one: bool) -> None:
        mlp = self.mlp
        mlp.n_iter_ = 0
        while mlp.n_iter_ < mlp.max_iter:
            mlp.loss_ = self._epoch(state)
            mlp.n_iter_ += 1
            mlp.t_ += len(self.order)
            mlp.loss_curve_.append(mlp.loss_)
            self._say(f"Iteration {mlp.n_iter_}, loss = {mlp.loss_:.8f}")
            has_improved = self._loss_fell() if self.validation is None else self._score_rose(state, self.validation)
            mlp._no_improvement_count = 0 if has_improved else mlp._no_improvement_count + 1
            mlp._optimizer.end_epoch(mlp.t_)
            if self._should_stop() or only_one:
                return
        # Programs filter this warning by its first words, so they are scikit-learn's.
        message = f"Stochastic Optimizer: Maximum iterations ({mlp.max_iter}) reached before the loss had settled."
        warnings.warn(message, ConvergenceWarning, stacklevel=5)

    def _epoch(self, state: TrainState) -> float:
        """Gives the mean loss."""
        if self.mlp.shuffle:
            self.order = self.order[self.rng.permutation(len(self.order))]
        history, epochs_before = self.mlp._history, len(self.mlp.loss_curve_)
        count, seen, total = len(self.order), 0, 0.0
        solver, alpha = self.mlp._optimizer, float(self.mlp.alpha)
        for batch in self.samples.batches(self.order, self.batch_size):
            weight, lr = total_weight(batch), solver.rate(state.steps)
            loss, accuracy = state.step(batch, lr, l2=alpha / weight if weight else 0.0, **solver.settings)
            if not math.isfinite(loss):
                raise DivergedError
            size = min(self.batch_size, count - seen)
            seen += size
            total += size * loss
            history.add_batch(epochs_before + seen / count, lr, loss, accuracy)
        return total / count

    def _loss_fell(self) -> bool:
        mlp, before = self.mlp, self.mlp.best_loss_
        mlp.best_loss_ = min(before, mlp.loss_)
        return mlp.loss_ <= before - mlp.tol

    def _score_rose(self, state: TrainState, validation: Samples) -> bool:
        mlp, before = self.mlp, self.mlp.best_validation_score_
        if inference.non_finite(state.network):
            raise DivergedError
        with np.errstate(all="ignore"):
            (logits,) = inference.predict(state.network, inference.output(-1), validation.source).results
            score = mlp._score(logits, validation.targets, validation.weights)
        mlp.validation_scores_.append(score)
        mlp._history.add_scores(len(mlp._history), {f"validation_{mlp._history.measure}": score})
        self._say(f"Validation score: {score:f}")
        if score > before:
            mlp.best_validation_score_, self.best = score, copy_out(state.network.parameters)
        return score >= before + mlp.tol

    def _should_stop(self) -> bool:
        mlp = self.mlp
        if mlp._no_improvement_count <= mlp.n_iter_no_change:
            return False
        watched = "Training loss" if self.validation is None else "Validation score"
        stalled = f"{watched} did not improve more than tol={mlp.tol:f} for {mlp.n_iter_no_change} consecutive epochs."
        if mlp._optimizer.slow_down():
            mlp._no_improvement_count = 0
            self._say(f"{stalled} Setting learning rate to {mlp._optimizer.learning_rate:f}")
            return False
        self._say(f"{stalled} Stopping.")
        return True

    def _say(self, line: str) -> None:
        if self.mlp.verbose:
            print(line)
