"""What the classifier and the regressor share: their weights, and the steps of `fit`."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from glassnet.compute import Array, Rows, map_rows
from glassnet.errors import DivergedError, InputError
from glassnet.interop.runs import save_run
from glassnet.interop.scikit import ACTIVATIONS, dataset_for, from_sklearn, weights_of
from glassnet.model.history import History
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.dense import Dense
from glassnet.sklearn import inputs, lbfgs
from glassnet.sklearn.epochs import Epochs
from glassnet.sklearn.inputs import Samples
from glassnet.sklearn.losses import LOSSES
from glassnet.sklearn.networks import Architecture
from glassnet.sklearn.parameters import Parameters
from glassnet.sklearn.solvers import Solver
from glassnet.training.run import Run

# Programs match this message, so it is worded as scikit-learn's.
NOT_FINITE = (
    "Solver produced non-finite parameter weights. The input data may contain large values and need to be "
    "preprocessed. Or lower learning_rate_init."
)
_DENSE = Dense()
MANY_ROWS, MANY_MULTIPLICATIONS = 2000, 3e8


def _is_worth_compiling(X: Any, matrices: list[Array]) -> bool:
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiu" and X.flags.c_contiguous
    return is_plain and len(X) >= max(MANY_ROWS, MANY_MULTIPLICATIONS / sum(W.size for W in matrices))


def is_stochastic(mlp: "BaseMLP") -> bool:
    if mlp.solver == "lbfgs":
        raise AttributeError("partial_fit needs solver='adam' or 'sgd'.")
    return True


class BaseMLP(Parameters, BaseEstimator, ABC):
    _measure: ClassVar[str]

    coefs_: list[Array]
    intercepts_: list[Array]
    out_activation_: str
    n_iter_: int
    loss_: float
    # Which of these are None depends on early_stopping.
    best_loss_: Any
    validation_scores_: Any
    best_validation_score_: Any

    @abstractmethod
    def _samples(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Samples:
        """Checks and encodes them. With `reset`, the estimator first learns their columns."""

    @abstractmethod
    def _output(self, targets: Array) -> tuple[int, str]:
        """The number of outputs, and their activation."""

    @abstractmethod
    def _score(self, Z: Array, targets: Array, weights: Array | None) -> float:
        """As `score`, from the logits."""

    def _strata(self, targets: Array) -> Array | None:
        """What a validation split keeps in proportion."""
        return None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Trains on X and y. Early stopping watches `X_val` and `y_val`, or without them a share of X and y."""
        self._check_parameters()
        is_new = not (self.warm_start and hasattr(self, "coefs_"))
        has_validation = any(each is not None for each in (X_val, y_val, sample_weight_val))
        if has_validation and (X_val is None or y_val is None or not self.early_stopping or self.solver == "lbfgs"):
            raise InputError("X_val and y_val go together, and need early_stopping=True and solver='adam' or 'sgd'.")
        samples = self._training_samples(X, y, sample_weight, is_new)
        validation = self._samples(X_val, y_val, sample_weight_val, reset=False) if has_validation else None
        self.__dict__.pop("_optimizer", None)
        return self._train(samples, validation, is_new, only_one_epoch=False)

    def _training_samples(self, X: Any, y: Any, sample_weight: Any, is_new: bool) -> Samples:
        return self._samples(X, y, sample_weight, reset=is_new)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        self._check_parameters()
        if self.early_stopping:
            raise InputError("partial_fit does not support early_stopping=True. Score the estimator between calls.")
        is_new = not hasattr(self, "coefs_")
        return self._train(self._samples(X, y, sample_weight, reset=is_new), None, is_new, only_one_epoch=True)

    def _train(self, samples: Samples, validation: Samples | None, is_new: bool, only_one_epoch: bool) -> Self:
        if samples.weights is not None and not samples.weights.sum():
            raise InputError("The sample weights add up to zero. Give some sample a weight above zero.")
        rng = check_random_state(self.random_state)
        outputs, activation = self._output(samples.targets)
        if is_new:
            self._begin(samples, outputs, activation, rng)
        elif outputs != len(self.intercepts_[-1]):
            raise InputError(f"y needs {outputs} outputs, but the network was fitted with {len(self.intercepts_[-1])}.")
        if self.solver == "lbfgs":
            weights = lbfgs.minimise(self, samples)
        else:
            self._prepare_record()
            try:
                weights = Epochs(self, samples, validation, rng).run(only_one_epoch)
            except DivergedError:
                raise InputError(NOT_FINITE) from None
            dtype = np.result_type(self._weights()[0], np.float32)
            weights = [array.astype(dtype, copy=False) for array in weights]
        if not all(np.isfinite(array).all() for array in weights):
            raise InputError(NOT_FINITE)
        self.coefs_, self.intercepts_ = weights[::2], weights[1::2]
        return self

    def _begin(self, samples: Samples, outputs: int, activation: str, rng: np.random.RandomState) -> None:
        """Draws Glorot's uniform weights in scikit-learn's order, so that a `random_state` gives the same ones."""
        values = samples.source.values
        widths = [values.shape[1], *self._hidden_widths(), outputs]
        self.n_layers_, self.n_outputs_, self.out_activation_ = len(widths), outputs, activation
        self.n_iter_ = self.t_ = 0
        self.coefs_, self.intercepts_ = [], []
        for shape in pairwise(widths):
            bound = math.sqrt((2 if self.activation == "logistic" else 6) / sum(shape))
            self.coefs_.append(rng.uniform(-bound, bound, shape).astype(values.dtype))
            self.intercepts_.append(rng.uniform(-bound, bound, shape[1]).astype(values.dtype))
        for name in ("loss_curve_", "best_loss_", "validation_scores_", "best_validation_score_", "_history"):
            self.__dict__.pop(name, None)

    def _prepare_record(self) -> None:
        """Starts whatever an earlier call has not left: the solver's memory, and the record of progress."""
        if not hasattr(self, "_optimizer"):
            self._optimizer = Solver.of(self)
        if not hasattr(self, "_history"):
            self._history = History(self._measure)
        if not hasattr(self, "loss_curve_"):
            self.loss_curve_: list[float] = []
            self.best_loss_ = self.validation_scores_ = self.best_validation_score_ = None
        if self.early_stopping and self.validation_scores_ is None:
            self.validation_scores_, self.best_validation_score_, self._no_improvement_count = [], -math.inf, 0
        if not self.early_stopping and self.best_loss_ is None:
            self.best_loss_, self._no_improvement_count = math.inf, 0

    def _weights(self) -> list[Array]:
        return list(weights_of(self).values())

    def _architecture(self, values: Any) -> Architecture:
        weights = self._weights()
        widths = (values.shape[1], *(len(b) for b in weights[1::2]))
        dtype = np.result_type(values.dtype, *weights)
        activation, loss = ACTIVATIONS[self.activation], LOSSES[self.out_activation_]
        return Architecture(widths, activation, self.dropout, loss, dtype)

    def _logits(self, X: Any) -> Array:
        """From `coefs_` as they are now. Unless the work is large, the equations run as NumPy and compile nothing."""
        if not hasattr(self, "coefs_"):
            check_is_fitted(self, "coefs_")
        if _is_worth_compiling(X, self.coefs_):
            validate_data(self, X, reset=False, ensure_all_finite=False)  # Loading the rows checks that for free.
            mapped = map_rows(inference.output(-1), self._architecture(X).network(self._weights()), Rows(X))
            if mapped.seems_finite and mapped.largest_input < math.inf:
                return mapped.results[0]
        X = _DENSE.forward(inputs.for_predicting(self, X), self.coefs_[0], self.intercepts_[0])
        activation = ACTIVATIONS[self.activation]
        for W, b in zip(self.coefs_[1:], self.intercepts_[1:], strict=True):
            X = _DENSE.forward(activation.forward(X), W, b)
        return X

    def to_model(self, data: Any = None, **options: Any) -> Model:
        """A glassnet model with a copy of the weights. The arguments are those of `interop.from_sklearn`."""
        return from_sklearn(self, data, **options)

    def save_run(self, out: str | Path, train: tuple[Any, Any], test: tuple[Any, Any], overwrite: bool = False) -> Run:
        """Writes a run folder for `glassnet report` and `glassnet lab`. `train` and `test` are (X, y), as for `fit`."""
        data = dataset_for(self, train, test)
        return save_run(from_sklearn(self, data, scale=1), data, out, overwrite)

    def __getstate__(self) -> dict[str, Any]:
        """Without each step's loss, which can take far more room than the weights."""
        return {name: value for name, value in super().__getstate__().items() if name != "_history"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
