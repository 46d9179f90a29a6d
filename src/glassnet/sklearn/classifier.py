"""MLPClassifier"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target

from glassnet.checks import check_number
from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.sklearn import inputs
from glassnet.sklearn.base import BaseMLP, is_stochastic
from glassnet.sklearn.inputs import Samples
from glassnet.sklearn.losses import LOSSES
from glassnet.tasks.classification import class_numbers


def _classes_in(y: Any) -> Array:
    """In a multilabel y, each column is a class."""
    kind = type_of_target(y, input_name="y")
    if kind not in ("binary", "multiclass", "multilabel-indicator"):
        raise InputError(f"Unknown label type: {kind}. Give a class for each sample, or a row of 0s and 1s.")
    return np.arange(y.shape[1]) if y.ndim == 2 else np.unique(y)


@dataclass(repr=False, eq=False)
class MLPClassifier(ClassifierMixin, BaseMLP):
    """Takes the place of `sklearn.neural_network.MLPClassifier`, with the same parameters and fitted attributes.

    It adds `dropout`, the share of each hidden layer's outputs that is silenced in training; `class_weight`, which is
    "balanced" or a dict; and the activations "leaky_relu", "elu", "gelu", "silu" and "softplus".
    """

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    class_weight: str | Mapping[Any, float] | None = field(default=None, kw_only=True)

    loss = "log_loss"
    _measure = "accuracy"
    _sparse_type = None  # A multilabel y that was sparse gets sparse predictions.

    @available_if(is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Trains further, for one pass over these samples. The first call must list all the `classes`."""
        if self.class_weight == "balanced":
            raise InputError("partial_fit sees too little to balance the classes. Give class_weight as a dict.")
        if not hasattr(self, "classes_"):
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit.")
            self.classes_ = _classes_in(np.asarray(classes))
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes={classes!r} is not the same as at first: {self.classes_}.")
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> Any:
        """The likeliest class of each sample, or for multilabel targets a row of 0s and 1s."""
        answers = self._answers(self._logits(X))
        if self.out_activation_ == "softmax":
            return self.classes_[answers]
        if answers.shape[1] == 1:
            return self.classes_.take(answers[:, 0], mode="clip")  # y may have had only one class.
        return self._sparse_type(answers) if self._sparse_type else answers

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`."""
        Z = self._logits(X)
        Y = LOSSES[self.out_activation_].prediction(Z)
        return np.concatenate([1 - Y, Y], axis=1) if Y.shape[1] == 1 else Y

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _answers(self, Z: Array) -> Array:
        """In the form of the targets."""
        return Z.argmax(axis=1) if self.out_activation_ == "softmax" else (Z > 0).astype(int)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if isinstance(self.class_weight, Mapping):
            for weight in self.class_weight.values():
                check_number("Each class_weight", weight)
        elif self.class_weight not in (None, "balanced"):
            raise InputError(f"class_weight is None, 'balanced' or a dict, not {self.class_weight!r}.")

    def _training_samples(self, X: Any, y: Any, sample_weight: Any, is_new: bool) -> Samples:
        X, y = inputs.for_training(self, X, y, is_new, y_numeric=False)
        classes = _classes_in(y)
        if is_new:
            self.classes_, self._sparse_type = classes, type(y) if issparse(y) else None
        elif set(classes) != set(self.classes_):
            raise InputError(
                "warm_start can only be used where `y` has the same classes as in the previous call to fit. "
                f"Previously got {self.classes_}, `y` has {classes}. To go on with some classes, use partial_fit."
            )
        self._weigh_classes(y, inputs.sample_weights(sample_weight, X.shape[0]))
        return self._encoded(X, y, sample_weight)

    def _samples(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Samples:
        X, y = inputs.for_training(self, X, y, reset, y_numeric=False)
        if self.class_weight != "balanced":  # A validation set keeps the training set's balance.
            self._weigh_classes(y, None)
        return self._encoded(X, y, sample_weight)

    def _weigh_classes(self, y: Any, weights: Array | None) -> None:
        self._class_weights = None
        if self.class_weight is None:
            return
        if y.ndim == 2:
            raise InputError("class_weight needs one class for each sample. For multilabel targets, use sample_weight.")
        if isinstance(self.class_weight, Mapping):
            self._class_weights = compute_class_weight(dict(self.class_weight), classes=self.classes_, y=y)
            return
        # compute_class_weight balances weighted samples only from scikit-learn 1.7 on.
        totals = np.bincount(class_numbers(y, self.classes_), weights, len(self.classes_))
        self._class_weights = np.divide(totals.mean(), totals, out=np.zeros(len(totals)), where=totals != 0)

    def _encoded(self, X: Any, y: Any, sample_weight: Any) -> Samples:
        weights = inputs.sample_weights(sample_weight, X.shape[0])
        if y.ndim == 2:
            if len(_classes_in(y)) != len(self.classes_):
                raise InputError(f"y has {y.shape[1]} columns, but there are {len(self.classes_)} classes.")
            return Samples.of(X, (y.toarray() if issparse(y) else y) > 0, weights)
        numbers = class_numbers(y, self.classes_)
        if self._class_weights is not None:
            weights = self._class_weights[numbers] * (1 if weights is None else weights)
        if len(self.classes_) <= 2:
            return Samples.of(X, numbers[:, None], weights)
        return Samples.of(X, numbers, weights)

    def _output(self, targets: Array) -> tuple[int, str]:
        return (len(self.classes_), "softmax") if targets.ndim == 1 else (targets.shape[1], "logistic")

    def _strata(self, targets: Array) -> Array | None:
        return targets[:, 0] if targets.shape[1:] == (1,) else None

    def _score(self, Z: Array, targets: Array, weights: Array | None) -> float:
        is_right = (self._answers(Z) == targets).reshape(len(Z), -1).all(axis=1)
        return float(np.average(is_right, weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
