"""Training by SciPy's L-BFGS, on the loss and gradient of all the samples."""

import math
import warnings
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import scipy.optimize
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from glassnet.compute import Array, Batch, SparseRows
from glassnet.nn.train_state import TrainState
from glassnet.sklearn.inputs import Samples, total_weight
from glassnet.sklearn.networks import copy_in
from glassnet.sklearn.rules import Accumulate

if TYPE_CHECKING:
    from glassnet.sklearn.base import BaseMLP

CHUNK_NUMBERS = 200_000  # In all the layers' outputs for one chunk of samples.
FEWEST_ROWS = 200
SPARSE_ROWS = 20_000  # Each chunk passes over all the weights, which is then most of its work.

_pools = cache(ThreadpoolController)


def _flat(arrays: list[Array]) -> Array:
    return np.concatenate([array.ravel() for array in arrays])


def _shaped(vector: Array, like: list[Array]) -> list[Array]:
    parts = np.split(vector, np.cumsum([array.size for array in like[:-1]]))
    return [part.reshape(array.shape) for part, array in zip(parts, like, strict=True)]


def _loss_and_gradient(vector: Array, state: TrainState, chunks: list[tuple[Batch, float]], l2: float) -> tuple:
    parameters, gradient = state.network.parameters, state.moments["total"]
    copy_in(parameters, _shaped(vector, list(parameters.values())))
    gradient.vector[:] = 0
    loss = 0.0
    for batch, share in chunks:
        loss += share * state.step(batch, share, l2=l2)[0]
    return loss, _flat(list(gradient.values()))


def minimise(mlp: "BaseMLP", samples: Samples) -> list[Array]:
    """Gives the weights, which SciPy keeps in float64."""
    architecture, start, count = mlp._architecture(samples.source.values), mlp._weights(), len(samples.targets)
    is_very_sparse = isinstance(samples.source, SparseRows) and samples.source.is_very_sparse
    size = SPARSE_ROWS if is_very_sparse else max(FEWEST_ROWS, CHUNK_NUMBERS // sum(architecture.widths))
    size = math.ceil(count / math.ceil(count / size))  # Equal chunks leave the least to fill up.
    batches = list(samples.batches(np.arange(count), size))
    total = sum(map(total_weight, batches))
    chunks = [(batch, total_weight(batch) / total) for batch in batches]
    state = TrainState(architecture.network(start), Accumulate())
    # BLAS's threads, which spin after SciPy's calls, would take the cores from glassnet's.
    with _pools().limit(limits=1, user_api="blas"):
        found = scipy.optimize.minimize(
            _loss_and_gradient,
            _flat(start),
            args=(state, chunks, mlp.alpha / total),
            method="L-BFGS-B",
            jac=True,
            callback=_print_loss if mlp.verbose else None,
            options={"maxiter": mlp.max_iter, "maxfun": mlp.max_fun, "gtol": mlp.tol},
        )
    mlp.n_iter_, mlp.loss_ = min(found.nit, mlp.max_iter), found.fun
    if not found.success:
        message = f"lbfgs failed to converge after {mlp.n_iter_} iterations: {found.message}"
        warnings.warn(f"{message}. Raise max_iter, or scale the inputs.", ConvergenceWarning, stacklevel=4)
    return _shaped(found.x, start)


def _print_loss(intermediate_result: scipy.optimize.OptimizeResult) -> None:
    print(f"loss = {intermediate_result.fun:.8f}")
