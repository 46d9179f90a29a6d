"""The parameters that both estimators take, and their checks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.checks import check_choice, check_count, check_number
from glassnet.errors import InputError
from glassnet.interop.scikit import ACTIVATIONS


class _Positional:
    """Each estimator declares these itself, as their places differ."""

    hidden_layer_sizes: Any
    activation: str


@dataclass(repr=False, eq=False, kw_only=True)
class Parameters(_Positional):
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    dropout: float = 0.0

    def _hidden_widths(self) -> list[int]:
        sizes = self.hidden_layer_sizes
        return list(sizes) if isinstance(sizes, Iterable) else [sizes]

    def _check_parameters(self) -> None:
        for width in self._hidden_widths():
            check_count("Each of hidden_layer_sizes", width)
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("solver", self.solver, ("adam", "sgd", "lbfgs"))
        check_choice("learning_rate", self.learning_rate, ("constant", "invscaling", "adaptive"))
        for name in ("alpha", "power_t", "tol", "momentum"):
            check_number(name, getattr(self, name))
        for name in ("learning_rate_init", "epsilon"):
            check_number(name, getattr(self, name), zero=False)
        for name in ("validation_fraction", "beta_1", "beta_2", "dropout"):
            check_number(name, getattr(self, name), below=1)
        for name in ("max_iter", "max_fun"):
            check_count(name, getattr(self, name))
        for name in ("shuffle", "warm_start", "nesterovs_momentum", "early_stopping"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if self.batch_size != "auto":
            check_count('batch_size, unless it is "auto",', self.batch_size)
        if self.n_iter_no_change != math.inf:
            check_count("n_iter_no_change, unless it is np.inf,", self.n_iter_no_change)
        if self.momentum > 1:
            raise InputError(f"momentum must be from 0 to 1, not {self.momentum!r}.")
        if self.dropout and self.solver == "lbfgs":
            raise InputError("L-BFGS needs a loss that is not random. With dropout, use solver='adam' or 'sgd'.")
