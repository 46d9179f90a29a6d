"""How a model does on each test sample under each condition."""

import threading

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.perturb.corruptions import Corruption
from glassnet.studies.conditions import Conditions

MOST_KEPT_BYTES = 400_000_000


class _Kept(threading.local):
    """Corrupted test images are the same for every model, and cost more to make than to score."""

    def __init__(self) -> None:
        self.owner = ""
        self.splits: dict[int, Split] = {}


_kept = _Kept()


def outcomes(model: Model, dataset: Dataset, conditions: Conditions, owner: str) -> Array:
    """(conditions, samples) of `sample_scores`. Calls in a row with one `owner` must have the same tests and split."""
    if _kept.owner != owner:
        _kept.owner, _kept.splits = owner, {}
    true, found = model.targets(dataset.test.labels), []
    for number, stress in enumerate(conditions.values()):
        split = _kept.splits.get(number) or (dataset.test if stress is None else model.stressed(dataset.test, stress))
        has_room = (len(_kept.splits) + 1) * split.inputs.nbytes <= MOST_KEPT_BYTES
        if isinstance(stress, Corruption) and has_room:
            _kept.splits[number] = split
        found.append(model.score(model.rows(split.inputs), true).sample_scores)
    return np.array(found)


def forget() -> None:
    _kept.owner, _kept.splits = "", {}
