"""Certified robustness: the samples for which interval bound propagation proves that no attack can succeed."""

from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import numpy as np

from glassnet import compute
from glassnet.compute import Array, Samples
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn import inference, user_code
from glassnet.nn.backpropagation import Tape
from glassnet.nn.bounds import BoundsContext, check_has_bounds, split_at_logits, worst_logits, worst_of
from glassnet.nn.intervals import Interval, within_reach
from glassnet.nn.losses import one_hot
from glassnet.perturb.attacker import reach_of
from glassnet.perturb.attacks import FGSM
from glassnet.perturb.compatibility import check_compatible

# The bounds are worked out in float64, but predictions round to float32. So each number may be off by this share of its
# size, which is 16 times the error of one rounding.
ROUNDING = 2.0**-20


def certify(model: Model, samples: Split, epsilon: float) -> Array:
    """For each sample, whether it is proved to be classified rightly however each pixel moves, by at most ε.

    The mean of that is the certified accuracy. False means that there is no proof, not that there is an attack.
    """
    if not isinstance(samples, Split):
        raise InputError("Give certify a split, such as dataset.test, or Split(images, labels).")
    check_compatible(FGSM(epsilon), model.encoder, model.sample_shape, model.task, "Certification")
    check_has_bounds(model.network)
    model.output(model.stored(samples.inputs)[:100], -1)  # This refuses pixels on a wrong scale.
    rows, true = model.examples(samples)
    # A user's `bounds` may be any NumPy code.
    is_built_in = all(user_code.is_built_in(bound.layer) for bound in model.network.bound_layers)
    with nullcontext() if is_built_in else compute.eager():
        query = _worst_case(**reach_of(epsilon, rows))
        (worst,) = inference.predict(model.network.copy(np.float64), query, rows, true).results
    return np.all((worst < 0) | (np.arange(worst.shape[1]) == true[:, None]), axis=1)  # A NaN proves nothing.


def _size(X: Interval) -> Array:
    return np.maximum(np.abs(X.lower), np.abs(X.upper))


def _with_rounding(X: Interval) -> Interval:
    return Interval(X.lower - ROUNDING * _size(X), X.upper + ROUNDING * _size(X))


class _RoundingContext(BoundsContext):
    def forward(self, X: Any) -> Any:
        return super().forward(_with_rounding(X))


@lru_cache(maxsize=16)  # The same query is then the same object, and finds its compiled program again.
def _worst_case(epsilon: float, black: float, white: float) -> inference.Query:
    def query(network: Any, samples: Samples) -> list[Any]:
        tape, (body, last) = Tape(network), split_at_logits(network)
        T = one_hot(samples.targets, np.zeros((1, network.output_size)))
        X = within_reach(samples.X, epsilon + ROUNDING * (white - black), black, white)
        for bound in body:
            X = _RoundingContext(bound, tape).forward(X)
        if last is None:
            return [worst_of(_with_rounding(X).map(lambda Z: Z.reshape(T.shape)), T)]
        X, (W, b) = X.map(last.as_taken), last.own_arrays(network).values()
        error = ROUNDING * (_size(X) @ np.abs(W) + np.abs(b)).max(axis=-1, keepdims=True)  # Of any one logit.
        return [worst_logits(X, T, W, b) + 2 * error]

    return query
