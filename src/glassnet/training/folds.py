"""Cross-validation inside an ensemble: each member leaves out one fold of the training samples, and is scored on it.

So every sample both teaches and validates, and none has to be set aside for early stopping or calibration.
"""

from functools import cache
from typing import Any

import numpy as np

from glassnet.analysis.calibration import tempered_loss
from glassnet.compute import Array, Samples
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.network import Network
from glassnet.tasks import Metrics

MOST_SCORED, MOST_LOGITS = 10_000, 2_000_000  # Of each fold.


def member_folds(train: Split, members: int, seed: int) -> list[Array]:
    """For each member, whether it leaves out each sample. With fewer groups than members, some share a fold."""
    if len(train) < 2:
        raise InputError("An ensemble needs at least 2 training samples. Set ensemble=0.")
    groups = len(np.unique(train.groups.keys)) if train.groups else len(train)
    if groups == 1:
        train, groups = Split(train.inputs, train.labels), len(train)
    count = min(members, groups)
    folds = train.folds(count, seed)
    return [folds == member % count for member in range(members)]


def is_scored(epoch: int) -> bool:
    """Every epoch at first, and ever fewer later, when each changes less."""
    return epoch % (1 + epoch // 15) == 0


@cache  # Compiled programs are found by their function, so each query must stay one function.
def _with_logits(metrics_query: inference.Query) -> inference.Query:
    def query(member: BoundNetwork, samples: Samples) -> list[Any]:
        return [*metrics_query(member, samples), inference.Pass(member, samples).Z]

    return query


class OutOfFold:
    """Scores each member of the model's ensemble on the samples that it left out."""

    def __init__(self, model: Model, train: Split, left_out: list[Array], weights: Array | None) -> None:
        network, (ensemble,) = model.network, model.network.layers
        assert isinstance(ensemble, Ensemble)
        most = min(MOST_SCORED, max(100, MOST_LOGITS // network.output_size))
        held = [np.flatnonzero(each)[:: 1 + each.sum() // most] for each in left_out]
        self._model = model
        self._folds = [(model.rows(train.inputs[rows]), model.targets(train.labels[rows])) for rows in held]
        self._weights = None if weights is None else weights[np.concatenate(held)]
        self.targets = np.concatenate([targets for _, targets in self._folds])
        self.logits = np.zeros(0)  # From the latest scoring.
        # One small network takes each member's weights in turn, so that a sample goes through one member only.
        self._member = Network(ensemble.layers, network.input_shape, network.loss_function, dtype=network.dtype)

    def score(self, calibrated: bool) -> Metrics:
        """With `calibrated`, the loss is that at the best temperature, as overconfidence will be mended anyway."""
        query, results = _with_logits(self._model.task.metrics_query), []
        for number, (rows, targets) in enumerate(self._folds):
            self._load(number)
            results.append(inference.predict(self._member, query, rows, targets).results)
        losses, found, self.logits = map(np.concatenate, zip(*results, strict=True))
        if calibrated:
            loss = tempered_loss(self.logits, self.targets)
        else:
            loss = float(np.average(losses.mean(axis=1, dtype=float), weights=self._weights))
        return self._model.task.metrics(self.targets, found, loss)

    def _load(self, number: int) -> None:
        network, member = self._model.network, self._member
        layers = network.bound_layers[number * len(member.bound_layers) :]
        for own, theirs in zip(member.bound_layers, layers, strict=False):
            for role, name in own.parameters.items():
                member.parameters[name] = network.parameters[theirs.parameters[role]]
            for role, name in own.statistics.items():
                member.statistics[name] = network.statistics[theirs.statistics[role]]
