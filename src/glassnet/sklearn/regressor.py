"""MLPRegressor"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if

from glassnet.checks import as_numbers, check_choice
from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.sklearn import inputs
from glassnet.sklearn.base import BaseMLP, is_stochastic
from glassnet.sklearn.inputs import Samples
from glassnet.sklearn.losses import LOSSES

_OUT_ACTIVATIONS = {"squared_error": "identity", "poisson": "exp"}


@dataclass(repr=False, eq=False)
class MLPRegressor(RegressorMixin, BaseMLP):
    """Takes the place of `sklearn.neural_network.MLPRegressor`, with the same parameters and fitted attributes.

    It adds `dropout`, the share of each hidden layer's outputs that is silenced in training, and the activations
    "leaky_relu", "elu", "gelu", "silu" and "softplus".
    """

    loss: str = "squared_error"
    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"

    _measure = "r2"

    @available_if(is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains further, for one pass over these samples."""
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> Array:
        """A value for each sample, or with several outputs a row."""
        Z = self._logits(X)
        Y = LOSSES[self.out_activation_].prediction(Z)
        return Y[:, 0] if Y.shape[1] == 1 else Y

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("loss", self.loss, _OUT_ACTIVATIONS)

    def _samples(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Samples:
        X, y = inputs.for_training(self, X, y, reset, y_numeric=True)
        targets = as_numbers(y, "targets").reshape(X.shape[0], -1)
        if self.loss == "poisson" and targets.min() < 0:
            raise InputError(f"loss='poisson' needs targets of 0 or more, but y holds {targets.min()}.")
        return Samples.of(X, targets, inputs.sample_weights(sample_weight, len(targets)))

    def _output(self, targets: Array) -> tuple[int, str]:
        return targets.shape[1], _OUT_ACTIVATIONS[self.loss]

    def _score(self, Z: Array, targets: Array, weights: Array | None) -> float:
        Y = LOSSES[self.out_activation_].prediction(Z)
        return float(r2_score(targets, Y, sample_weight=weights)) if np.isfinite(Y).all() else math.nan
